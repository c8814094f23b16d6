"""Runs concurrent /encode requests through the model together."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from moalign.app.service.middleware.monitoring import BATCHES
from moalign.app.service.schemas import EncodeQuery
from moalign.app.service.threads import pool
from moalign.model.errors import InputError
from moalign.model.inference.prediction import Prediction
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import SIDES, Encoding

MAX_BATCH = 32

Outcome = Encoding | InputError


def encode_all(aligner: Aligner, descriptions: Sequence[EncodeQuery]) -> list[Outcome]:
    """One pass of the model for each graph. A description that cannot be used fails alone."""
    placed = {
        name: iter(aligner.place(side, [d.record() for d in descriptions if d.graph == name]))
        for name, side in SIDES.items()
    }
    found = ((next(placed[each.graph]), each) for each in descriptions)
    return [p if isinstance(p, InputError) else _encoding(aligner, p, each) for p, each in found]


def _encoding(aligner: Aligner, placed: Prediction, query: EncodeQuery) -> Encoding:
    whole = aligner.encoding(placed, query.top_k, query.explain)
    return (
        whole if query.embeddings else replace(whole, entity_embedding=None, context_embedding=None)
    )


class Batcher:
    """Nothing waits for company: a batch is whatever came while the one before was running."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Aligner, EncodeQuery, Future[Outcome]]] = deque()
        self._thread = pool(1, "encode")

    async def encode(self, aligner: Aligner, description: EncodeQuery) -> Encoding:
        future: Future[Outcome] = Future()
        self._waiting.append((aligner, description, future))
        self._thread.submit(self._run_next)
        if isinstance(outcome := await asyncio.wrap_future(future), InputError):
            raise outcome
        return outcome

    def _run_next(self) -> None:
        batches = defaultdict(list)  # more than one only as the bundle is swapped
        for _ in range(min(len(self._waiting), MAX_BATCH)):
            aligner, description, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batches[aligner].append((description, future))
        for aligner, jobs in batches.items():
            BATCHES.observe(len(jobs))
            try:
                outcomes = encode_all(aligner, [description for description, _ in jobs])
            except Exception as error:
                for _, future in jobs:
                    future.set_exception(error)
            else:
                for (_, future), outcome in zip(jobs, outcomes, strict=True):
                    future.set_result(outcome)
