"""How much may be asked: the size of a body, and the number of requests in progress."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moalign.app.service.errors import Problem, json_response
from moalign.app.service.protocol import ARRIVED
from moalign.app.service.settings import PREFIX, ServiceSettings

STALL_SECONDS = 30  # a client that stops in the middle of a body loses its place

_PROBES = ("/healthz", "/readyz", "/metrics")


class Admission:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._queue, self._max_body = app, settings.queue, settings.max_body
        self._in_progress = 0
        self._too_large = f"A body may hold {settings.max_body:,} bytes at most ({PREFIX}MAX_BODY)."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            await self._app(scope, receive, send)
            return
        # /align has room of its own, so lookups go on while model work is turned away.
        if self._in_progress >= self._queue * (2 if scope["path"] == "/align" else 1):
            busy = Problem("Too many requests are in progress. Try again shortly.")
            await json_response(busy, 503, {"Retry-After": "1"})(scope, receive, send)
            return
        length = int(dict(scope["headers"]).get(b"content-length", 0))
        if length > self._max_body:
            await json_response(Problem(self._too_large, "body"), 413)(scope, receive, send)
            return
        if not (length and ARRIVED in scope.get("state", ())):
            receive = self._limited(receive)
        self._in_progress += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_progress -= 1

    def _limited(self, receive: Receive) -> Receive:
        """A body may come in chunks, with no stated length."""
        size = 0

        async def limited() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body stopped coming.") from None
            size += len(message.get("body", b""))
            if size > self._max_body:
                raise HTTPException(413, self._too_large)
            return message

        return limited
