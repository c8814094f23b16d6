"""A deduplicated list, in the browser and through the routes."""

import json

import pytest
from playwright.sync_api import expect

import moalign
from benchmarks.generated.tables import Recipe, lists


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    (table,), _ = lists(Recipe("people", mistyped=0.1), 50, 0.5, 1, seed=1)
    bundle, settings = tmp_path_factory.mktemp("list") / "bundle", {"text_model": "none"}
    moalign.dedupe(table, settings=settings, out=bundle, progress=False)
    return bundle


def test_a_member_is_split_off_and_merged_in_again(tab, api):
    largest = api.get("/review/clusters").json()[0]
    tab.goto("/")
    tab.get_by_role("link", name="Clusters").click()
    tab.locator(".hits a").first.click()
    expect(tab.locator(".member")).to_have_count(largest["size"])
    id = tab.locator(".member code").last.inner_text()

    tab.get_by_role("button", name="Split off").last.click()
    expect(tab.locator(".member")).to_have_count(largest["size"] - 1)
    assert api.post("/align", json={"id": id}).json()["cluster"]["size"] == 1

    tab.get_by_label("Find by label or id").fill(id)
    tab.locator(".merges li", has=tab.get_by_text(id, exact=True)).get_by_role("button").click()
    expect(tab.locator(".member")).to_have_count(largest["size"])
    assert [each["verdict"] for each in api.get("/decisions").json()["results"]] == ["same"]


def test_the_other_views_work_on_one_list(tab, api):
    id = api.get("/review/clusters").json()[0]["id"]
    tab.goto(f"/#/entity?graph=left&id={id}")
    expect(tab.locator(".pair .heading .side")).to_have_text(["table1", "table1"])
    tab.get_by_role("button", name="Different").click()
    expect(tab.locator(".choices .badge")).to_have_text("different")
    for view, shown in ("decisions", ".pair"), ("queue", ".pair"), (f"search?q={id}", ".hits"):
        tab.goto(f"/#/{view}")
        expect(tab.locator(shown)).to_have_count(1)


def test_reconcile_offers_a_cluster_once(api):
    id = api.get("/review/clusters").json()[0]["id"]
    entity = api.get("/entities", params={"id": id}).json()
    members = {
        each["id"] for each in api.post("/align", json={"id": id}).json()["cluster"]["members"]
    }
    query = {
        "query": entity["label"],
        "properties": [{"pid": "dob", "v": entity["attributes"]["dob"]}],
    }
    found = api.post("/reconcile", data={"queries": json.dumps({"q": query})}).json()["q"]["result"]
    assert [each["match"] for each in found if each["id"] in members] == [True]
