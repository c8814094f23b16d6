"""The Reconciliation Service API, as a client meets it."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from moalign.app.service.factory import create_app
from moalign.app.service.settings import ServiceSettings

GADGET = {  # L99, whose partner is R210
    "query": "Kursun Hendezor",
    "properties": [
        {"pid": "mass_kg", "v": 4.69},
        {"pid": "height_cm", "v": ["36.8"]},
        {"pid": "has_part", "v": {"id": "catalogue/R154", "name": "Côte d'Émeraude"}},
    ],
}


def candidates(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["q0"]["result"]


def ids(found):
    return [each["id"].removeprefix("catalogue/") for each in found]


def suggested(client, kind, prefix, **more):
    return client.get(f"/reconcile/suggest/{kind}", params={"prefix": prefix, **more}).json()[
        "result"
    ]


def test_a_well_described_entity_is_the_one_match(ask):
    found = candidates(ask(GADGET | {"limit": 3}))
    assert ids(found)[0] == "R210"
    assert [each["match"] for each in found] == [True, False, False]
    assert found[0]["score"] >= 90 > found[1]["score"] >= found[2]["score"]
    assert {"id": "Device", "name": "Device"} in found[0]["type"]


def test_get_answers_as_post_does_and_a_batch_as_its_queries_do_alone(client, ask):
    batch = {"a": {"query": "Twin Lantern"}, "q0": GADGET}
    reply = client.get("/reconcile", params={"queries": json.dumps(batch)})
    alone = candidates(ask(GADGET))
    assert list(reply.json()) == ["a", "q0"]
    assert ids(candidates(reply))[0] == ids(alone)[0]
    assert candidates(reply)[0]["score"] == pytest.approx(alone[0]["score"], abs=0.02)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Côte d'Émeraude", "R154"),
        ("cote d'emeraude", "R154"),
        ("Atlas: The Northern Routes", "R110"),
        ("catalogue/R110", "R110"),
    ],
)
def test_accents_colons_and_slashes_are_plain_text(ask, client, query, expected):
    assert ids(candidates(ask({"query": query})))[0] == expected
    assert ids(suggested(client, "entity", query))[0] == expected


@pytest.mark.parametrize("query", ["COTE D'EMERAUDE ", "Atlas: The Northern Routes"])
def test_a_name_that_only_one_entity_has_is_a_match(ask, query):
    assert candidates(ask({"query": query}))[0]["match"]


def test_a_name_in_the_other_graph_leads_to_its_partner_while_they_are_linked(ask, client):
    query = {"query": client.get("/entities", params={"id": "L252"}).json()["label"]}
    pair = {"left": "L252", "right": "catalogue/R30"}
    client.post("/decisions", json=pair | {"verdict": "same"}).raise_for_status()
    best = candidates(ask(query))[0]
    assert (best["id"], best["name"], best["match"]) == ("catalogue/R30", "Twin Lantern", True)

    client.post("/decisions", json=pair | {"verdict": "different"}).raise_for_status()
    matches = [each["id"] for each in candidates(ask(query)) if each["match"]]
    client.delete("/decisions", params=pair).raise_for_status()
    assert "catalogue/R30" not in matches


@pytest.mark.parametrize("query", ["Twin Lantern", "Qwxz Vbnmk", "catalogue/R110"])
def test_namesakes_strangers_and_ids_are_no_match(ask, query):
    assert not any(each["match"] for each in candidates(ask({"query": query})))


@pytest.mark.parametrize("expected", ["R30", "R44"])
def test_properties_tell_namesakes_apart(ask, client, expected):
    left = {"R30": "L252", "R44": "L161"}[expected]
    entity = client.get("/entities", params={"id": left}).json()
    given = [{"pid": name, "v": v} for name, v in entity["attributes"].items() if name != "name"]
    assert ids(candidates(ask({"query": "Twin Lantern", "properties": given})))[0] == expected


def test_the_searched_graphs_name_for_a_property_stands_for_its_counterpart(ask):
    def using(pid):
        given = [{"pid": pid, "v": "Côte d'Émeraude"}] if pid else []
        return candidates(ask({"query": "Kursun Hendezo", "properties": given}))

    assert using("contains") == using("has_part") != using(None)


def test_a_neighbour_that_cannot_be_found_is_reported(ask):
    reply = ask({"query": "Kursun Hendezor", "properties": [{"pid": "has_part", "v": "nothing"}]})
    assert [each["value"] for each in reply.json()["q0"]["ignored"]] == ["nothing"]


def test_a_type_narrows_the_candidates(ask):
    found = candidates(ask(GADGET | {"type": "Component", "type_strict": "should"}))
    assert found and "R210" not in ids(found)
    assert all(each["type"][-1]["id"] == "Component" and not each["match"] for each in found)
    assert not candidates(ask(GADGET | {"type": ["Component", "Device"], "type_strict": "all"}))


def test_a_type_with_markup_is_defused_and_still_usable(ask, client):
    [place] = suggested(client, "type", "place")
    assert not {"<", ">"} & set(place["id"] + place["name"])
    title = client.get("/reconcile/suggest/entity", params={"prefix": "catalogue/R210"})
    assert ask({"query": title.json()["result"][0]["name"], "type": place["id"]}).is_success


def test_the_left_graph_has_an_endpoint_of_its_own(ask, client):
    assert ids(candidates(ask({"query": "Kursun Hendezor"}, "/reconcile/left")))[0] == "L99"
    preview = client.get("/reconcile/left").json()["preview"]["url"]
    assert "Kursun Hendezor" in client.get(preview.replace("{{id}}", "L99")).text


@pytest.mark.parametrize(
    ("queries", "cause"),
    [
        ("{not json", "Invalid JSON"),
        ("[]", "queries"),
        ('{"q0": {"query": "a", "limit": 0}}', "queries.q0.limit"),
        ('{"q0": {"query": "a", "type": "Unicorn"}}', "Unicorn"),
        ('{"q0": {"query": "a", "properties": [{"pid": "horn", "v": 1}]}}', "horn"),
        pytest.param(json.dumps({n: {"query": "a"} for n in range(257)}), "256", id="too many"),
        pytest.param(
            json.dumps({"q0": {"properties": [{"pid": "has_part", "v": ["a"] * 100}] * 26}}),
            "2560",
            id="too many values",
        ),
    ],
)
def test_a_failure_is_an_error_that_names_its_cause(client, queries, cause):
    reply = client.post("/reconcile", data={"queries": queries})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_a_cell_with_nothing_to_go_by_gets_no_candidates_and_fails_no_other(client):
    empty = [{"query": text} for text in ("N/A", "null", "", " ", None)]
    empty += [{}, *({"properties": [{"pid": "has_part", "v": v}]} for v in ("nothing", None))]
    queries = {"good": GADGET} | {f"q{n}": query for n, query in enumerate(empty)}
    results = client.post("/reconcile", data={"queries": json.dumps(queries)}).json()
    assert results.pop("good")["result"]
    assert [each["result"] for each in results.values()] == [[]] * len(empty)
    assert results["q6"]["ignored"][0]["value"] == "nothing"


def test_another_openrefine_is_told_of_the_setting_that_opens_reconcile_alone(client):
    reply = client.get("/reconcile", headers={"Origin": "http://localhost:3334"})
    assert reply.status_code == 403
    assert "MOALIGN_RECONCILE_ORIGINS" in reply.json()["detail"]


def test_suggestions_go_on_from_a_cursor_and_find_a_property_by_either_name(client):
    first, later = suggested(client, "entity", "k"), suggested(client, "entity", "k", cursor=2)
    assert later[:3] == first[2:5] != []
    assert ids(suggested(client, "property", "mass")) == ["mass_kg"]
    assert "has_part" in ids(suggested(client, "property", "contains"))


def test_the_preview_takes_an_id_with_a_slash_and_only_openrefine_may_frame_it(client):
    template = client.get("/reconcile").json()["preview"]["url"]
    reply = client.get(template.replace("{{id}}", quote("catalogue/R110", safe="")))
    assert "<h2>Atlas: The Northern Routes</h2>" in reply.text
    framers = reply.headers["content-security-policy"].split("frame-ancestors")[1].split()
    assert set(framers) == {"http://127.0.0.1:3333", "http://localhost:3333"}
    assert client.get(template.replace("{{id}}", "nowhere")).status_code == 404


def test_every_url_of_the_manifest_works_with_the_read_key_alone(awkward_bundle):
    settings = ServiceSettings(api_key="full-access-key-for-tests", read_key="read-only-test-key")
    with TestClient(create_app(awkward_bundle, settings), base_url="http://localhost") as client:
        assert client.get("/reconcile").status_code == 401
        manifest = client.get("/reconcile/key/read-only-test-key/left").json()
        urls = [each["service_url"] + each["service_path"] for each in manifest["suggest"].values()]
        urls.append(manifest["preview"]["url"].replace("{{id}}", "L99"))
        assert [client.get(url).status_code for url in urls] == [200] * 4
        assert "read-only-test-key" not in manifest["identifierSpace"] + manifest["view"]["url"]


SCHEMAS = os.environ.get("RECONCILIATION_SCHEMAS")


@pytest.mark.skipif(not SCHEMAS, reason="RECONCILIATION_SCHEMAS names no copy of 0.2/schemas")
@pytest.mark.parametrize(
    ("schema", "path", "params"),
    [
        ("manifest", "", {}),
        ("reconciliation-result-batch", "", {"queries": json.dumps({"q0": GADGET})}),
        ("suggest-entities-response", "/suggest/entity", {"prefix": "k"}),
        ("suggest-properties-response", "/suggest/property", {"prefix": "m"}),
        ("suggest-types-response", "/suggest/type", {"prefix": "d"}),
    ],
)
def test_replies_fit_the_schemas_of_the_specification(client, schema, path, params):
    schemas = {f.stem: json.loads(f.read_bytes()) for f in Path(SCHEMAS).glob("*.json")}
    types = schemas["type"]
    registry = Registry().with_resource(types["$id"], DRAFT7.create_resource(types))
    reply = client.get("/reconcile" + path, params=params).raise_for_status().json()
    Draft7Validator(schemas[schema], registry=registry).validate(reply)
    assert reply.get("result") != []
