"""The Aligner in use, its replacement by a retrained one, and the threads that do model work."""

import asyncio
import gc
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar, TypeVarTuple

from fastapi import Depends, Request

from moalign.app.service.middleware.monitoring import SWAPS, describe, log
from moalign.app.service.threads import pool
from moalign.index.bundle import current_version
from moalign.index.errors import BundleError
from moalign.model.compute.devices import release_memory
from moalign.model.live.aligner import Aligner
from moalign.model.live.model import Model

RETRY_SECONDS = 30  # a version that was refused may only have been half copied

# Enough that one long job does not hold up the short ones; more would only crowd the event loop.
_THREADS = pool(4, "work")
# These have threads of their own, so that they do not queue behind questions.
_REPLAY, _WRITES = pool(1, "replay"), pool(2, "write")

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


async def offload(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Run anything slower than a lookup off the event loop."""
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)


async def write(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """As `offload`, for a change to the journal."""
    return await asyncio.get_running_loop().run_in_executor(_WRITES, work, *arguments)


class Runtime:
    """A request takes the Aligner once, so it never sees two versions."""

    def __init__(self, bundle: Path, device: str) -> None:
        self._bundle, self._device = bundle, device
        self.aligner = Aligner.open(bundle, device)
        self.aligner.warm()
        self.refused: str | None = None  # why the bundle's current version is not the one in use
        self._retired: weakref.ref[Aligner] | None = None

    async def current(self) -> Aligner:
        """With every write that any worker has acknowledged."""
        aligner = self.aligner
        if aligner.is_stale:
            await asyncio.wrap_future(_REPLAY.submit(aligner.refresh))
        return aligner

    async def watch(self, poll_seconds: float) -> None:
        """Swap to each new version of the bundle, once it is loaded, checked and warm."""
        clock = asyncio.get_running_loop().time
        tried, retry_at = None, 0.0
        while True:
            await asyncio.sleep(poll_seconds)
            if self._retired and self._retired() is None:  # its last request has ended
                self._retired = None
                await asyncio.to_thread(_hand_back_memory)
            try:
                wanted = current_version(self._bundle)
            except BundleError as error:
                self._refuse(error)
                continue
            if wanted == self.aligner.version.id:
                self.refused = None
            elif wanted != tried or clock() > retry_at:
                try:
                    await self._swap(wanted)
                except Exception as error:  # whatever is wrong with it, the old one serves on
                    self._refuse(error)
                    tried, retry_at = wanted, clock() + RETRY_SECONDS

    async def _swap(self, version: str) -> None:
        def prepared() -> Aligner:
            loaded = Model.open(self._bundle, version, self._device)
            aligner = Aligner(loaded, self.aligner.journal)
            aligner.warm()
            aligner.refresh()
            return aligner

        fresh = await asyncio.to_thread(prepared)
        self._retired, self.aligner, self.refused = weakref.ref(self.aligner), fresh, None
        SWAPS.labels("swapped").inc()
        log.info("Swapped to version %s", version)

    def _refuse(self, error: Exception) -> None:
        if (reason := describe(error)) != self.refused:
            self.refused = reason
            SWAPS.labels("refused").inc()
            log.error("Still serving version %s. %s", self.aligner.version.id, reason)


def _hand_back_memory() -> None:
    gc.collect()
    release_memory()


async def current_aligner(request: Request) -> Aligner:
    runtime: Runtime = request.app.state.runtime
    return await runtime.current()


CurrentAligner = Annotated[Aligner, Depends(current_aligner)]
