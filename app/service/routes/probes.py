"""For whatever runs the service."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from moalign.app.service.middleware.monitoring import exposition
from moalign.app.service.runtime import CurrentAligner

router = APIRouter(tags=["Operation"])


@dataclass(frozen=True)
class Health:
    status: str = "ok"


@dataclass(frozen=True)
class Readiness:
    """`swap_refused`: the bundle names another version, which failed its checks. See the log."""

    status: str
    version: str
    swap_refused: bool


@router.get("/healthz")
async def healthz() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
async def readyz(request: Request, aligner: CurrentAligner) -> Readiness:
    """The bundle is loaded and warm, and the journal is read to its end."""
    return Readiness("ready", aligner.version.id, request.app.state.runtime.refused is not None)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics() -> Response:
    """Counts and times for Prometheus, over all workers."""
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
