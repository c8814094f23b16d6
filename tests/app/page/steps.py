"""What a reviewer does on the page, and sees."""

from playwright.sync_api import expect


def verdicts(api):
    return {(d["left"], d["right"]): d["verdict"] for d in api.get("/decisions").json()["results"]}


def press(tab, key):
    """Presses a key once the workbench is ready for it, and waits for what it does."""
    ready = tab.locator(".bench[aria-busy=false]")
    ready.wait_for()
    tab.keyboard.press(key)
    ready.wait_for()


def expect_pair(tab, left, right):
    expect(tab.locator(".pair .heading code")).to_have_text([left, right])


def in_sight(tab):
    tab.locator(".bench[aria-busy=false] .pair").wait_for()
    return tuple(tab.locator(".pair .heading code").all_inner_texts())
