"""Every error as the same JSON, and the one place where errors get their HTTP status."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from moalign.index.errors import MoAlignError
from moalign.index.journal import DiskFullError
from moalign.model.errors import InputError
from moalign.model.live.errors import ConflictError, NotFoundError
from moalign.model.live.results import Decision

_STATUS = {
    NotFoundError: 404,
    ConflictError: 409,
    InputError: 422,
    DiskFullError: 507,
    MoAlignError: 503,
}


@dataclass(frozen=True)
class Problem:
    """What is wrong, the part of the request that it is in, and ids that may have been meant."""

    detail: str
    field: str | None = None
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conflict(Problem):
    """With the `decisions` that a write would have overridden."""

    decisions: tuple[Decision, ...] = ()


RESPONSES: dict[int | str, dict[str, Any]] = {
    409: {"model": Conflict, "description": "It would override a verdict that you have not seen."},
    "4XX": {"model": Problem, "description": "The request is refused, and `detail` says why."},
    "5XX": {
        "model": Problem,
        "description": "Overload (503, with Retry-After) or a full disk (507).",
    },
}


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, "application/json")


def problem_of(error: MoAlignError) -> Problem:
    if isinstance(error, ConflictError):
        return Conflict(str(error), error.field, decisions=error.decisions)
    return Problem(str(error), getattr(error, "field", None), getattr(error, "suggestions", ()))


def invalid(location: Sequence[int | str], message: str) -> InputError:
    """A validation failure, naming its field as in `neighbors.0.id`."""
    field = ".".join(map(str, location)) or "body"
    return InputError(f"{field}: {message.removeprefix('Value error, ').rstrip('.')}.", field)


def refusal(error: MoAlignError | HTTPException | RequestValidationError) -> Response:
    if isinstance(error, HTTPException):
        return json_response(Problem(error.detail), error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = invalid(first["loc"][1:], first["msg"])
    status = next(code for kind, code in _STATUS.items() if isinstance(error, kind))
    return json_response(problem_of(error), status)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(MoAlignError)
    @app.exception_handler(HTTPException)
    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: Any) -> Response:
        return refusal(error)
