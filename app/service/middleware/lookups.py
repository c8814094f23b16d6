"""A shorter way to `POST /align`, whose own work is a fraction of FastAPI's for it.

docs/operations.md has what it is worth. Every other route takes FastAPI's way.
"""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from moalign.app.service.bodies import parsed
from moalign.app.service.errors import json_response, refusal
from moalign.app.service.routes import alignment
from moalign.app.service.runtime import Runtime
from moalign.app.service.schemas import AlignQuery
from moalign.index.errors import MoAlignError

ROUTE = next(each for each in alignment.router.routes if getattr(each, "path", "") == "/align")


class Lookups:
    """It runs no `Depends`. A test fails if the route gains one."""

    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._runtime = app, runtime

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != "/align":
            await self._app(scope, receive, send)
            return
        scope["route"] = ROUTE  # for the log
        try:
            query = await parsed(AlignQuery, Request(scope, receive))
            response = json_response(await alignment.align(query, await self._runtime.current()))
        except MoAlignError as error:
            response = refusal(error)
        await response(scope, receive, send)
