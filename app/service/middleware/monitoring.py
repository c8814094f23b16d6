"""A log line and a measurement for each request.

Neither holds a URL or a body, where keys and entities' content are: only the route's pattern.
"""

import logging
import os
import random
import re
import sys
import time
import traceback
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    multiprocess,
)
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moalign.app.service.errors import Problem, json_response
from moalign.app.service.settings import SHARED_METRICS
from moalign.index.errors import MoAlignError

log = logging.getLogger("moalign")

SECONDS = Histogram(
    "moalign_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
_series = cache(SECONDS.labels)
SWAPS = Counter("moalign_swaps", "Versions that a worker swapped to, or refused.", ["outcome"])
BATCHES = Histogram(
    "moalign_encode_batch_size", "/encode requests that ran together.", buckets=(1, 2, 4, 8, 16, 32)
)

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")


class Monitor:
    """The outermost middleware. It also answers for an error that nothing else handled."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, failure = time.perf_counter(), 0, ""
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        id = given.decode() if _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = (b"x-request-id", id.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            status = 499  # nginx's number for it
        except Exception as error:
            failure = describe(error)
        if failure:  # out here, or a log that fails would quote the error in its own traceback
            log.error("request=%s failed. %s", id, failure)
            if not status:
                problem = Problem(f"Something broke. The log has more, under request={id}.")
                await json_response(problem, 500)(scope, receive, send_marked)
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        labels, seconds = (method, _route(scope), status), time.perf_counter() - started
        _series(*labels).observe(seconds)
        with suppress(OSError):  # the log may be on the disk that is full
            sys.stderr.write(_line(id, *labels, seconds))


def _line(id: str, method: str, route: str, status: int, seconds: float) -> str:
    """In the format of `logging`, which would cost more than `/align` does."""
    second, part = divmod(time.time_ns() // 10**6, 1000)
    request = f"request={id} {method} {route} {status} {1000 * seconds:.1f}ms"
    return f"{_clock(second)}.{part:03} INFO {request}\n"


@lru_cache(1)
def _clock(second: int) -> str:
    return str(datetime.fromtimestamp(second))


def describe(error: Exception) -> str:
    """Our own message; of any other error its kind and place, since it may quote an entity."""
    if isinstance(error, MoAlignError):
        return str(error)
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"


def exposition() -> bytes:
    """The metrics of all workers, in Prometheus' text format."""
    if SHARED_METRICS not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _route(scope: Scope) -> str:
    if "route" not in scope:
        return "-"
    # A route knows its pattern only within its router. Without parameters, the path is that.
    return str(
        scope["route"].path if scope.get("path_params") or scope["root_path"] else scope["path"]
    )
