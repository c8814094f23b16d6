"""The review page, as a user works it."""

import base64
import csv
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.app.page.steps import expect_pair, in_sight, press, verdicts

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def test_the_page_asks_for_the_key_until_it_is_right_and_then_keeps_it(stranger, keys):
    stranger.goto("/")
    stranger.get_by_label("API key").fill("wrong")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_text("That key was not accepted.")).to_be_visible()
    expect(stranger.locator(".tile")).to_have_count(0)

    stranger.get_by_label("API key").fill(keys[0])
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("heading", name="Overview")).to_be_visible()
    stranger.reload()
    expect(stranger.get_by_role("heading", name="Overview")).to_be_visible()


def test_the_overview_counts_the_links_that_it_downloads(tab):
    tab.goto("/")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download links").click()
    with download.value.path().open(encoding="utf-8", newline="") as file:
        links = list(csv.DictReader(file, delimiter="\t"))

    assert download.value.suggested_filename == "links.tsv"
    expect(tab.locator(".tile .big").first).to_have_text(str(len(links)))
    assert ("L99", "R210") in {(link["left_id"], link["right_id"]) for link in links}
    expect(tab.get_by_role("row").filter(has_text="has_part").first).to_contain_text("contains")
    expect(tab.locator(".plot")).to_have_count(2)


def test_the_overview_downloads_both_tables_side_by_side(tab):
    tab.goto("/")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download joined table").click()
    with download.value.path().open(encoding="utf-8", newline="") as file:
        rows = {row["left_id"]: row for row in csv.DictReader(file, delimiter="\t")}

    assert (rows["L99"]["left_mass_kg"], rows["L99"]["right_weight_lb"]) == ("4.69", "10.4")


def test_a_search_leads_to_two_entities_with_pictures_values_and_evidence(tab):
    tab.goto("/")
    tab.keyboard.press("/")
    tab.keyboard.type("kursun hendezor")
    tab.locator(".left").get_by_role("link", name="Kursun Hendezor L99").click()

    expect_pair(tab, "L99", "R210")
    expect(tab.locator(".pair")).to_contain_text("green and clay gadget")
    expect(tab.locator(".evidence .for").first).to_be_visible()
    expect(tab.locator(".neighbour.shared").first).to_be_visible()
    assert tab.locator(".pictures img").first.evaluate("img => img.naturalWidth") > 0


def test_the_chart_holds_every_reason_and_points_each_the_way_of_its_sign(tab, api):
    evidence = api.get("/review/pair", params={"left": "L99", "right": "R210"}).json()["evidence"]
    tab.goto("/#/entity?graph=left&id=L99")
    expect_pair(tab, "L99", "R210")
    expect(tab.locator(".evidence .for")).to_have_count(sum(e["weight"] >= 0 for e in evidence))
    expect(tab.locator(".evidence .against")).to_have_count(sum(e["weight"] < 0 for e in evidence))


def test_a_pair_names_the_link_that_it_would_replace(tab):
    tab.goto("/#/entity?graph=left&id=L99")
    expect_pair(tab, "L99", "R210")
    press(tab, "ArrowRight")
    expect(tab.locator(".score .hint", has_text="The left entity is linked to")).to_be_visible()
    press(tab, "r")
    expect_pair(tab, "L99", "R210")


def test_the_threshold_slider_reads_out_the_estimates(tab, api):
    strictest = api.get("/review/overview").json()["summary"]["by_threshold"][-1]
    tab.goto("/")
    tab.get_by_label("Threshold", exact=True).press("End")
    expect(tab.locator(".legend .rule")).to_contain_text(f"{strictest['links']} links from")
    expect(tab.get_by_label("Least probability")).to_have_value("99")


def test_the_queue_is_worked_from_the_keyboard_and_keeps_its_place(tab, api):
    tab.goto("/#/queue")
    pairs = []
    for key in "sdk":
        pairs.append(in_sight(tab))
        press(tab, key)
    assert verdicts(api) == {pairs[0]: "same", pairs[1]: "different"}
    fourth = in_sight(tab)
    assert fourth not in pairs
    tab.reload()
    expect_pair(tab, *fourth)
    expect(tab.locator("aside")).to_contain_text("in doubt remain")

    press(tab, "u")
    press(tab, "u")
    expect_pair(tab, *pairs[1])
    assert verdicts(api) == {pairs[0]: "same"}


def test_skipping_runs_on_past_the_first_batch(tab):
    tab.goto("/#/queue")
    tab.locator(".choices button").nth(24).click()
    last = in_sight(tab)
    press(tab, "k")
    assert in_sight(tab) != last
    expect(tab.locator(".choices button").nth(25)).to_have_attribute("aria-current", "true")


def test_typing_in_the_search_box_judges_nothing(tab, api):
    tab.goto("/#/queue")
    press(tab, "/")
    tab.keyboard.type("sd")
    expect(tab.get_by_role("heading", name="left graph")).to_be_visible()
    assert not verdicts(api)


def test_undo_brings_back_the_verdict_that_was_replaced_and_goes_no_further(tab, api):
    api.post("/decisions", json={"left": "L99", "right": "R210", "verdict": "different"})
    tab.goto("/#/decisions")
    expect(tab.locator(".score")).to_contain_text("Judged different")
    steps = [("s", ["same"]), ("u", ["different"]), ("u", ["different"])]
    for key, expected in (*steps, ("c", []), ("u", ["different"])):
        press(tab, key)
        assert list(verdicts(api).values()) == expected


def test_a_verdict_that_is_not_saved_is_reported_and_the_pair_stays(tab, api):
    tab.goto("/#/queue")
    first = in_sight(tab)
    tab.context.set_offline(True)
    press(tab, "s")

    expect(tab.get_by_role("alert")).to_contain_text("cannot be reached")
    expect_pair(tab, *first)
    expect(tab.locator(".choices .badge")).to_have_count(0)


def test_a_dropped_picture_is_matched_as_encode_matches_it(tab, api, sample_folder):
    image = base64.b64encode((sample_folder / "left/images/L99.png").read_bytes()).decode()
    expected = api.post("/encode", json={"image": image}).json()["candidates"]
    tab.goto("/#/encode")
    dragged = tab.evaluate_handle(
        """(image) => {
            const dragged = new DataTransfer();
            const bytes = Uint8Array.from(atob(image), (letter) => letter.charCodeAt(0));
            dragged.items.add(new File([bytes], "gadget.png", { type: "image/png" }));
            return dragged;
        }""",
        image,
    )
    tab.locator(".drop").dispatch_event("drop", {"dataTransfer": dragged})
    expect(tab.locator(".drop")).to_contain_text("gadget.png")
    tab.get_by_role("button", name="Find matches").click()
    expect(tab.locator(".choices small")).to_have_text([each["id"] for each in expected])


def test_the_form_says_what_is_missing_and_what_it_could_not_use(tab):
    tab.goto("/#/encode")
    tab.get_by_role("button", name="Find matches").click()
    expect(tab.locator(".outcome").get_by_role("alert")).to_be_visible()

    tab.get_by_label("Name or description").fill("Kursun Hendezor")
    tab.get_by_label("Attribute").fill("shoe size")
    tab.get_by_label("Value", exact=True).first.fill("44")
    tab.get_by_label("Neighbour's name or id").fill("L164")
    tab.get_by_role("button", name="Find matches").click()
    expect(tab.locator(".heading code")).to_have_text("R210")
    expect(tab.locator(".notice")).to_contain_text("shoe size")


def test_an_unknown_entity_is_named(tab):
    tab.goto("/#/entity?graph=left&id=nowhere")
    expect(tab.locator(".empty")).to_contain_text("nowhere")


def test_markup_in_an_entity_shows_as_text_on_the_page_and_in_the_preview(tab, api, keys):
    id = f"a/b?c=d&e#{MARKUP}"
    entity = {"graph": "right", "id": id, "text": MARKUP, "type": MARKUP}
    api.post("/entities", json=entity | {"attributes": {MARKUP: MARKUP}}).raise_for_status()
    manifest = api.get(f"/reconcile/key/{keys[1]}").json()
    for kind in ("view", "preview"):
        tab.goto(manifest[kind]["url"].replace("{{id}}", quote(id, safe="")))
        expect(tab.locator(".heading.right h2")).to_have_text(MARKUP)
        expect(tab.locator(".heading.right code")).to_have_text(id)
        expect(tab.locator("dt", has_text=MARKUP)).to_be_visible()
        expect(tab.locator("body script, img[src=x]")).to_have_count(0)

    tab.goto(f"/#/search?q={quote(MARKUP)}")
    expect(tab.locator(".right .hits strong").first).to_have_text(MARKUP)
    api.delete("/entities", params={"graph": "right", "id": id})


@pytest.mark.parametrize(
    ("view", "content"), [("overview", ".plot"), ("queue", ".pair"), ("encode", ".drop")]
)
def test_no_view_scrolls_sideways_on_a_phone(tab, view, content):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto(f"/#/{view}")
    tab.locator(content).first.wait_for()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
