"""How a route reads its JSON body."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from moalign.app.service.errors import invalid
from moalign.app.service.runtime import offload

SMALL_BODY = 64 * 2**10  # bytes that the event loop parses itself

Model = TypeVar("Model", bound=BaseModel)


class JsonRoute(APIRoute):
    """Its `query` is JSON whatever the Content-Type, and a large one is parsed in a thread."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, model = super().get_route_handler(), get_type_hints(self.endpoint).get("query")
        if model is None:
            return handle

        async def parsed_first(request: Request) -> Response:
            return await handle(_Parsed(request, await parsed(model, request)))

        return parsed_first


class _Parsed(Request):
    """FastAPI takes a body that is already its model as it is."""

    def __init__(self, request: Request, query: BaseModel) -> None:
        super().__init__(request.scope, request.receive)
        self._query = query

    async def body(self) -> Any:
        return self._query

    async def json(self) -> BaseModel:
        return self._query


async def parsed(model: type[Model], request: Request) -> Model:
    body = await request.body()
    return _parse(model, body) if len(body) <= SMALL_BODY else await offload(_parse, model, body)


def _parse(model: type[Model], body: bytes) -> Model:
    try:
        return model.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        location, message = first["loc"], first["msg"]
        if first["type"] == "extra_forbidden":
            known = f"The fields are {', '.join(model.model_fields)}"
            message = "No such field. " + known if len(location) == 1 else "No such field"
        raise invalid(location, message) from None
