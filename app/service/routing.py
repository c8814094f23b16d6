"""A leaner way in for routes that take a JSON body."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from app.service.errors import invalid, json_response
from app.service.runtime import current_aligner, offload

SMALL_BODY = 64 * 2**10  # bytes that the event loop parses itself


class JsonRoute(APIRoute):
    """For an endpoint `(query: Model, aligner)`. Any other is served as FastAPI serves it.

    FastAPI still documents the route. Its general handling would cost more than `/align` itself,
    and would parse even the largest body on the event loop.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        model: type[BaseModel] | None = get_type_hints(endpoint).get("query")
        if model is None:
            return super().get_route_handler()

        def parse(body: bytes) -> BaseModel:
            try:
                return model.model_validate_json(body.removeprefix(BOM_UTF8))
            except ValidationError as error:
                first = error.errors(include_url=False, include_input=False)[0]
                location, message = first["loc"], first["msg"]
                if first["type"] == "extra_forbidden":
                    known = f"The fields are {', '.join(model.model_fields)}"
                    message = "No such field. " + known if len(location) == 1 else "No such field"
                raise invalid(location, message) from None

        async def handle(request: Request) -> Response:
            body = await request.body()
            query = parse(body) if len(body) <= SMALL_BODY else await offload(parse, body)
            return json_response(await endpoint(query, await current_aligner(request)))

        return handle
