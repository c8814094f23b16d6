import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from moalign.app.cli.inputs import read_options
from moalign.model.readers.read import read_sources
from moalign.model.readers.records import record_of

REDIRECTS = {"/moved": "/a.png", "/loop": "/loop"}


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(302 if self.path in REDIRECTS else 404 if self.path == "/gone" else 200)
        if self.path in REDIRECTS:
            self.send_header("Location", REDIRECTS[self.path])
        self.send_header("Content-Type", "text/html" if self.path == "/page" else "image/png")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(b"picture")
            while self.path == "/endless":
                self.wfile.write(bytes(2**20))

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_pictures_are_fetched_only_on_request_once_and_within_limits(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MOALIGN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names = ("a.png", "moved", "gone", "page", "loop", "endless")
    rows = (f"{name},http://127.0.0.1:{server.server_port}/{name}\n" for name in names)
    (table := tmp_path / "t.csv").write_text("id,image\n" + "".join(rows))

    assert read_sources([table], read_options())[0].graph.pictures.is_empty()
    assert server.asked == []

    source = read_sources([table], read_options(download=True))[0]
    found = [record_of(source.graph, source.graph.number(name)).pictures for name in names]
    assert found == [(b"picture",)] * 2 + [()] * 4
    for reason in ("HTTP 404", "gives text", "over 5 redirects", "over 64 MiB"):
        assert sum(reason in note for note in source.notes) == 1

    server.asked.clear()
    assert read_sources([table], read_options(download=True))[0].graph.pictures.height == 2
    assert "/a.png" not in server.asked
