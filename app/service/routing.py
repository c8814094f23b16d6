"""A leaner way in for routes that take a JSON body."""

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
                return model.model_validate_json(body)
            except ValidationError as error:
                first = error.errors(include_url=False, include_input=False)[0]
                raise invalid(first["loc"], first["msg"]) from None

        async def handle(request: Request) -> Response:
            body = await request.body()
            query = parse(body) if len(body) <= SMALL_BODY else await offload(parse, body)
            return json_response(await endpoint(query, await current_aligner(request)))

        return handle
