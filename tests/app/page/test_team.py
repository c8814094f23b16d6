"""Two reviewers at once, and a service that is slow or changes under them."""

import pytest
from playwright.sync_api import expect

from tests.app.page.steps import expect_pair, in_sight, press, verdicts

PAIR, VIEW = ("L99", "R210"), "/#/entity?graph=left&id=L99"


@pytest.fixture
def team(new_browser):
    tabs = new_browser(), new_browser()
    for tab, name in zip(tabs, ("first", "second"), strict=True):
        tab.goto("/")
        tab.get_by_label("Your name").fill(name)
        tab.get_by_role("heading", name="Overview").click()
    return tabs


def test_two_reviewers_get_separate_work_and_sign_it(team, api):
    for tab in team:
        tab.goto("/#/queue")
        in_sight(tab)
    first, second = (set(tab.locator(".choices .names").all_inner_texts()) for tab in team)
    assert len(first) > 20 and first.isdisjoint(second)
    for tab in team:
        press(tab, "s")
    assert [each["by"] for each in api.get("/decisions").json()["results"]] == ["second", "first"]


def test_a_verdict_that_was_not_seen_is_shown_and_not_overridden(team, api):
    for tab in team:
        tab.goto(VIEW)
        expect_pair(tab, *PAIR)
    press(team[0], "s")
    press(team[1], "d")
    expect(team[1].get_by_role("alert")).to_contain_text("first has decided")
    expect(team[1].locator(".score")).to_contain_text("By first")
    assert verdicts(api) == {PAIR: "same"}

    press(team[1], "d")
    press(team[0], "u")
    expect(team[0].get_by_role("alert")).to_contain_text("Not undone")
    assert verdicts(api) == {PAIR: "different"}
    press(team[1], "u")
    assert [(d["verdict"], d["by"]) for d in api.get("/decisions").json()["results"]] == [
        ("same", "first")
    ]


def test_a_displaced_same_shows_as_replaced_and_can_be_given_again(tab, api):
    for right in ("R210", "R1"):
        api.post("/decisions", json={"left": "L99", "right": right, "verdict": "same"})
    tab.goto("/#/decisions?status=replaced")
    expect_pair(tab, *PAIR)
    expect(tab.locator(".score .badge")).to_contain_text("replaced")
    press(tab, "s")
    assert api.post("/align", json={"id": "L99"}).json()["match"] == "R210"


def test_a_double_press_judges_one_pair(tab, api):
    tab.goto("/#/queue")
    in_sight(tab)
    tab.keyboard.press("s")
    tab.wait_for_timeout(150)
    tab.keyboard.press("s")
    in_sight(tab)
    assert len(verdicts(api)) == 1


def test_a_removed_entity_does_not_block_the_queue(tab, api):
    tab.goto("/#/queue")
    left, _ = in_sight(tab)
    api.delete("/entities", params={"id": left, "graph": "left"}).raise_for_status()
    press(tab, "s")
    assert in_sight(tab)[0] != left and not verdicts(api)
    expect(tab.locator(".choices .badge")).to_have_text("removed")


def test_a_slow_save_shows_and_one_whose_reply_is_lost_counts(tab, api):
    tab.goto(VIEW)
    expect_pair(tab, *PAIR)
    held = []
    tab.route("**/decisions", lambda route: held.append(route))
    tab.keyboard.press("s")
    expect(tab.get_by_role("status")).to_have_text("Saving…")
    held[0].fetch()
    held[0].abort()
    expect(tab.get_by_role("status")).to_contain_text("saved as same")
    expect(tab.get_by_role("alert")).to_have_count(0)
    assert verdicts(api) == {PAIR: "same"}


def test_a_save_is_not_blamed_when_the_next_pair_cannot_be_shown(tab, api):
    tab.goto("/#/queue")
    pair = in_sight(tab)
    tab.route("**/review/pair?*", lambda route: route.abort())
    press(tab, "d")
    expect(tab.get_by_role("alert")).to_contain_text("Saved.")
    assert verdicts(api) == {pair: "different"}


def test_after_different_the_queue_offers_the_entitys_next_rival(tab):
    tab.goto("/#/queue")
    rival = tab.locator(".score .hint", has_text="could also be")
    while in_sight(tab) and not rival.count():
        press(tab, "ArrowRight")
    before = in_sight(tab)
    press(tab, "d")
    assert len(set(before) & set(in_sight(tab))) == 1


def test_decisions_and_search_are_paged_and_filtered(tab, api):
    for n in range(100, 205):
        decision = {"left": "L2", "right": f"R{n}", "verdict": "different", "by": f"by {n}"}
        api.post("/decisions", json=decision)
    tab.goto("/#/decisions")
    expect(tab.locator("aside")).to_contain_text("1 to 100 of 105")
    tab.get_by_role("link", name="More").click()
    expect(tab.locator(".choices li")).to_have_count(5)
    tab.get_by_label("Label, id or reviewer").fill("by 150")
    tab.keyboard.press("Enter")
    expect_pair(tab, "L2", "R150")

    tab.goto("/#/search?q=L1")
    expect(tab.locator(".left .hits li")).to_have_count(15)
    first = tab.locator(".left .hits code").all_inner_texts()
    tab.get_by_role("link", name="More").click()
    expect(tab.locator(".left .hits code").first).not_to_have_text(first[0])
    tab.get_by_role("link", name="Not linked").click()
    alone = api.get("/search", params={"q": "L1", "graph": "left", "linked": False}).json()[
        "results"
    ]
    assert alone and not any(hit["match"] for hit in alone)
    expect(tab.locator(".left .hits code").first).to_have_text(alone[0]["id"])


def test_the_form_picks_a_neighbour_by_name_and_survives_a_look_at_another_view(tab):
    tab.goto("/#/encode")
    tab.get_by_label("Neighbour's name or id").fill("kursun hendez")
    tab.locator(".picks button", has_text="L99").click()
    tab.get_by_role("link", name="Overview").click()
    tab.go_back()
    expect(tab.get_by_label("Neighbour's name or id").first).to_have_value("Kursun Hendezor")
    with tab.expect_request("**/encode") as sent:
        tab.get_by_role("button", name="Find matches").click()
    assert sent.value.post_data_json["neighbors"] == [{"id": "L99"}]


def test_a_phone_shows_whole_words_and_the_evidence_on_its_first_screen(tab):
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.goto(VIEW)
    in_sight(tab)
    lines = """link => {
        const range = new Range();
        range.selectNodeContents(link);
        return range.getClientRects().length;
    }"""
    assert {link.evaluate(lines) for link in tab.locator("nav a").all()} == {1}
    assert tab.get_by_role("heading", name="Evidence").bounding_box()["y"] < 600
