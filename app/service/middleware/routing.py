"""A leaner way in for routes that take a JSON body."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import get_type_hints

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from moalign.app.service.errors import invalid, json_response, refusal
from moalign.app.service.runtime import Runtime, offload
from moalign.index.errors import MoAlignError

SMALL_BODY = 64 * 2**10  # bytes that the event loop parses itself


class JsonRoutes:
    """Calls the endpoints of the form `(query: Model, aligner)`, and leaves the rest to FastAPI.

    FastAPI still documents them. Its general handling would cost several times `/align` itself,
    and would parse even the largest body on the event loop.
    """

    def __init__(self, app: ASGIApp, runtime: Runtime, routers: Iterable[APIRouter]) -> None:
        self._app, self._runtime = app, runtime
        self._routes = {
            route.path: (route, model)
            for router in routers
            for route in router.routes
            if isinstance(route, APIRoute)
            and (model := get_type_hints(route.endpoint).get("query"))
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in self._routes:
            await self._app(scope, receive, send)
            return
        route, model = self._routes[scope["path"]]
        scope.update(route=route, path_params={})
        try:
            body = await _body(receive)
            is_small = len(body) <= SMALL_BODY
            query = _parse(model, body) if is_small else await offload(_parse, model, body)
            response = json_response(await route.endpoint(query, await self._runtime.current()))
        except (MoAlignError, HTTPException) as error:
            response = refusal(error)
        await response(scope, receive, send)


async def _body(receive: Receive) -> bytes:
    """As `Request.body`, without its generator."""
    parts = []
    while (message := await receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
    raise ClientDisconnect


def _parse(model: type[BaseModel], body: bytes) -> BaseModel:
    try:
        return model.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        location, message = first["loc"], first["msg"]
        if first["type"] == "extra_forbidden":
            known = f"The fields are {', '.join(model.model_fields)}"
            message = "No such field. " + known if len(location) == 1 else "No such field"
        raise invalid(location, message) from None
