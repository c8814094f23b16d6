"""A real server that wants a key, and headless Chromium in front of it."""

import shutil
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from moalign.app.service.factory import create_app
from moalign.app.service.settings import ServiceSettings

API_KEY, READ_KEY = "full-access-key-for-tests", "read-only-key-for-tests"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        # Playwright has been seen to wait for ever on a frame that has a process of its own.
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-site-isolation-trials"]
        )


@pytest.fixture(scope="module")
def served(copy_bundle):
    return copy_bundle()


@pytest.fixture(scope="module")
def settings():
    return {}


@pytest.fixture(scope="module")
def api(served, settings):
    """A client with the key. Its `base_url` is the server's."""
    app = create_app(served, ServiceSettings(api_key=API_KEY, read_key=READ_KEY, **settings))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=600))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {"Authorization": f"Bearer {API_KEY}"}
        with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture
def keys():
    return API_KEY, READ_KEY


@pytest.fixture
def new_browser(browser, api):
    """Opens separate browsers. A script error, a dialog or a foreign request fails the test."""
    api.get("/readyz").raise_for_status()
    url, problems = str(api.base_url), []
    with ExitStack() as stack:

        def opened(key=API_KEY):
            context = browser.new_context(base_url=url, viewport={"width": 1360, "height": 860})
            tab = stack.enter_context(context).new_page()
            tab.on("pageerror", problems.append)
            tab.on("dialog", problems.append)
            tab.on("console", lambda note: "Security Policy" in note.text and problems.append(note))
            tab.on("request", lambda sent: url in sent.url or problems.append(sent))
            if key:
                tab.add_init_script(f"sessionStorage.setItem('moalign-api-key', '{key}')")
            return tab

        yield opened
    for each in api.get("/decisions", params={"limit": 1000}).json()["results"]:
        pair = {"left": each["left"], "right": each["right"], "seen": each["revision"]}
        api.delete("/decisions", params=pair).raise_for_status()
    assert not problems


@pytest.fixture
def stranger(new_browser):
    """A tab without the key."""
    return new_browser(key=None)


@pytest.fixture
def tab(new_browser):
    return new_browser()
