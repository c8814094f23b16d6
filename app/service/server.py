"""Runs the application on uvicorn, in this process or in several."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from moalign.app.service.protocol import Http
from moalign.app.service.settings import SHARED_METRICS, ServiceSettings
from moalign.index.bundle import read_version
from moalign.index.errors import MoAlignError

SWITCH_INTERVAL = 0.001  # seconds for which model work can keep the event loop waiting, each time
SILENCE_SECONDS = 60  # after which a worker counts as hung

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "format": "%(asctime)s.%(msecs)03d %(levelname)s %(message)s",
            "datefmt": "%Y-%m-%d %H:%M:%S",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "loggers": {
        "moalign": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}

log = logging.getLogger("moalign")


def serve(
    bundle: Path,
    host: str | None = None,
    port: int | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C, and finish the requests in progress.

    None leaves a setting to the environment. Raises MoAlignError if the service cannot start.
    """
    settings = ServiceSettings.of(host=host, port=port, workers=workers, device=device)
    with bound(settings.host, settings.port) as listener:
        name = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
        url = f"http://{name}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            partial(_load if settings.workers == 1 else _load_worker, bundle, settings, url),
            factory=True,
            workers=settings.workers,
            log_config=_LOGGING,
            access_log=False,  # it would print URLs
            server_header=False,
            http=Http,
            ws="none",
            forwarded_allow_ips=list(settings.trusted_proxies),
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=SILENCE_SECONDS,
        )
        if settings.workers == 1:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn raises it after draining
            config.load()
            uvicorn.Server(config).run([listener])
        else:
            read_version(bundle)  # one line for a bad bundle, not one from each worker
            _supervise(config, listener)


def bound(host: str, port: int) -> socket.socket:
    """Claim the address before the slow start. Nothing is accepted until the service is ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise MoAlignError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another address."
        ) from error
    return listener


def _supervise(config: uvicorn.Config, listener: socket.socket) -> None:
    with TemporaryDirectory(prefix="moalign-metrics-") as folder:
        os.environ.setdefault(SHARED_METRICS, folder)
        supervisor = Multiprocess(config, sockets=[listener])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise MoAlignError("A worker could not start, for the reason above.")


def _load(bundle: Path, settings: ServiceSettings, url: str) -> FastAPI:
    """Late imports let a bad setting be refused at once, and keep a supervisor small."""
    from moalign.app.service.factory import create_app
    from moalign.app.service.threads import limit_cores

    limit_cores(settings.threads)
    app = create_app(bundle, settings)
    gc.freeze()  # or each full collection stalls requests while it walks torch's objects
    sys.setswitchinterval(SWITCH_INTERVAL)
    version = app.state.runtime.aligner.version.id
    log.info("Serving version %s at %s (API at %s/docs)", version, url, url)
    return app


def _load_worker(bundle: Path, settings: ServiceSettings, url: str) -> FastAPI:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        return _load(bundle, settings, url)
    except MoAlignError as error:
        log.error("%s", error)
        sys.exit(STARTUP_FAILURE)


def _stop_with_parent() -> None:
    """A supervisor that is killed outright would leave its workers holding the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
