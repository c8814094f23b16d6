"""HTTP with fewer system calls and timers, each of which costs as much as `/align`'s own work."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

ARRIVED = "body_arrived"  # in a request's state: none of it is left to wait for


class Joined:
    """What is written in one turn of the event loop goes out together, right after that turn."""

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self._send = send
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> None:
        if not self._parts:
            asyncio.get_running_loop().call_soon(self.flush)
        self._parts.append(data)

    def flush(self) -> None:
        if parts := self._parts:
            self._parts = []
            self._send(b"".join(parts))


class _JoinedTransport(Joined):
    def __init__(self, transport: asyncio.Transport) -> None:
        super().__init__(lambda data: None if transport.is_closing() else transport.write(data))
        self._transport, self.is_closing = transport, transport.is_closing

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Http(HttpToolsProtocol):
    """uvicorn's protocol, which by itself sends a reply's head and its body as two packets."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _JoinedTransport(transport))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self.scope["state"][ARRIVED] = True
