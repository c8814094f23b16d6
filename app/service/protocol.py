"""uvicorn's faster HTTP parser, made to pass over an offer to change protocol.

Java's client and `curl --http2` offer `Upgrade: h2c`, at which httptools stops reading, so the body
is lost. uvicorn's other parser reads on, at half the rate: docs/operations.md has the figures.
"""

import sys

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Http(HttpToolsProtocol):
    def data_received(self, data: bytes) -> None:
        self._received = data
        super().data_received(data)

    def _should_upgrade(self) -> bool:
        return any(name == b"upgrade" for name, _ in self.headers)

    def handle_websocket_upgrade(self) -> None:
        """Reads the request again, without the offer."""
        stop = sys.exception()
        assert isinstance(stop, httptools.HttpParserUpgrade)
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", self._received[stop.args[0] :]]))
