"""How much may be asked: the size of a body, its time to arrive, and the requests in progress."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moalign.app.service.errors import Problem, json_response
from moalign.app.service.settings import PREFIX, ServiceSettings

BODY_SECONDS = 30  # for a whole body,
SLOWEST = 64 * 2**10  # and a second more for each so many bytes that have come

_PROBES = ("/healthz", "/readyz", "/metrics")
_BUSY = "Too many requests are in progress. Try again shortly."


class Admission:
    """A request takes its place only once its body is here, so slow senders keep nobody out."""

    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._queue, self._max_body = app, settings.queue, settings.max_body
        self._in_progress = self._arriving = 0  # requests; bytes
        self._too_large = f"A body may hold {settings.max_body:,} bytes at most ({PREFIX}MAX_BODY)."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            await self._app(scope, receive, send)
            return
        # /align has room of its own, so lookups go on while model work is turned away.
        is_lookup = scope["path"] == "/align"
        try:
            body = [await self._body(scope, receive)]
            if self._in_progress >= self._queue * (1 + is_lookup):
                raise HTTPException(503, _BUSY, {"Retry-After": "1"})
        except HTTPException as error:
            problem = Problem(error.detail, "body" if error.status_code == 413 else None)
            await json_response(problem, error.status_code, error.headers)(scope, receive, send)
            return

        async def replay() -> Message:
            return {"type": "http.request", "body": body.pop()} if body else await receive()

        self._in_progress += 1
        try:
            async with nullcontext() if is_lookup else _while_connected(receive):
                await self._app(scope, replay, send)
        finally:
            self._in_progress -= 1

    async def _body(self, scope: Scope, receive: Receive) -> bytes:
        """It may come in chunks, with no stated length."""
        if int(dict(scope["headers"]).get(b"content-length", 0)) > self._max_body:
            raise HTTPException(413, self._too_large)
        parts, size, more = [], 0, True
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS
        try:
            while more:
                async with asyncio.timeout_at(deadline + size / SLOWEST):
                    message = await receive()
                if message["type"] != "http.request":
                    raise ClientDisconnect
                parts.append(message.get("body", b""))
                size, more = size + len(parts[-1]), message.get("more_body", False)
                self._arriving += len(parts[-1])
                if size > self._max_body:
                    raise HTTPException(413, self._too_large)
                if more and self._arriving > self._queue * self._max_body:
                    raise HTTPException(503, _BUSY, {"Retry-After": "1"})
        except TimeoutError:
            raise HTTPException(408, "The body came too slowly.", {"Connection": "close"}) from None
        finally:
            self._arriving -= size
        return b"".join(parts)


@asynccontextmanager
async def _while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancels the block when its caller hangs up, so that work which is still queued is dropped."""
    limit = asyncio.timeout(None)

    async def watch() -> None:
        await receive()
        limit.reschedule(0)

    try:
        async with limit:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if not limit.expired():
            raise
        raise ClientDisconnect from None
