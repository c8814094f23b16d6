"""HTTP with fewer system calls and timers, each of which costs as much as `/align`'s own work."""

import asyncio
from collections.abc import Callable
from typing import Any, AnyStr, Generic, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

ARRIVED = "body_arrived"  # in a request's state: none of it is left to wait for


class Joined(Generic[AnyStr]):
    """What is written in one turn of the event loop goes out together, right after that turn."""

    def __init__(self, send: Callable[[list[AnyStr]], None]) -> None:
        self._send: Callable[[list[AnyStr]], None] = send
        self._parts: list[AnyStr] = []

    def write(self, data: AnyStr) -> None:
        if not self._parts:
            asyncio.get_running_loop().call_soon(self.flush)
        self._parts.append(data)

    def flush(self) -> None:
        if parts := self._parts:
            self._parts = []
            self._send(parts)


class _JoinedTransport(Joined[bytes]):
    def __init__(self, transport: asyncio.Transport) -> None:
        def send(parts: list[bytes]) -> None:
            if not transport.is_closing():
                transport.write(b"".join(parts))

        super().__init__(send)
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
