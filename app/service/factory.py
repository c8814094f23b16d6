"""Puts the application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from moalign.app.service import documentation
from moalign.app.service.errors import RESPONSES, handle_errors
from moalign.app.service.middleware.admission import Admission
from moalign.app.service.middleware.guard import Guard
from moalign.app.service.middleware.lookups import Lookups
from moalign.app.service.middleware.monitoring import Monitor
from moalign.app.service.routes import alignment, exports, live, probes, review
from moalign.app.service.routes.reconcile import routes as reconcile
from moalign.app.service.runtime import Runtime
from moalign.app.service.settings import ServiceSettings


def create_app(bundle: Path, settings: ServiceSettings | None = None) -> FastAPI:
    """Load and warm the bundle. Raises MoAlignError if it cannot be served."""
    chosen = settings or ServiceSettings.of()
    runtime = Runtime(bundle, chosen.device)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        watcher = asyncio.create_task(runtime.watch(chosen.poll_seconds))
        yield
        watcher.cancel()
        runtime.aligner.close()

    app = FastAPIOffline(
        title="MoAlign",
        summary="Find the entities that two knowledge graphs or tables share.",
        version=version("moalign"),
        lifespan=lifespan,
        responses=RESPONSES,
        openapi_url="",  # `documentation` has both
        docs_url=None,
        redoc_url=None,
        static_url=documentation.ASSETS,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # URLs can hold the read key
    )
    app.state.runtime, app.state.settings = runtime, chosen
    for module in probes, alignment, live, exports, reconcile, review, documentation:
        app.include_router(module.router)
    app.include_router(review.page)
    handle_errors(app)
    app.add_middleware(Lookups, runtime)
    app.add_middleware(Admission, chosen)
    app.add_middleware(Guard, chosen)
    app.add_middleware(Monitor)  # the last one added is the outermost
    return app
