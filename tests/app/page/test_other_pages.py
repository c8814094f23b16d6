"""The API's own page, and the preview that OpenRefine frames."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect


def test_once_the_key_is_entered_the_apis_examples_run(stranger, keys):
    stranger.goto("/docs")
    stranger.locator("button.authorize").click()
    stranger.locator(".auth-container input").fill(keys[0])
    with stranger.expect_response("**/openapi.json"):
        stranger.locator("button.modal-btn.authorize").click()
    stranger.locator("button.btn-done").click()
    stranger.locator('[data-path="/align"]').click()
    stranger.get_by_role("button", name="Try it out").click()
    expect(stranger.locator("textarea.body-param__text")).to_contain_text('"id": "L')
    with stranger.expect_response("**/align") as reply:
        stranger.get_by_role("button", name="Execute").click()
    assert reply.value.json()["match"]


@pytest.fixture(scope="module")
def openrefine():
    """A site that frames whatever address follows its `?`."""

    class Framing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe sandbox src="{self.path[2:]}"></iframe>'.encode())

    with HTTPServer(("127.0.0.1", 0), Framing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def settings(openrefine):
    return {"reconcile_origins": [openrefine]}


def test_a_preview_has_its_styles_in_a_sandboxed_frame(browser, api, keys, openrefine):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto(f"{openrefine}/?{api.base_url}/reconcile/key/{keys[1]}/preview?id=R1")
        expect(tab.frame_locator("iframe").locator("header")).to_have_css("display", "flex")
