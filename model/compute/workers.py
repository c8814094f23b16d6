"""Who does the work that comes in independent parts: this machine's threads, or a Ray cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Protocol, TypeVar

import faiss
import numpy as np
import torch

Shared = TypeVar("Shared")
Part = TypeVar("Part")
Result = TypeVar("Result")


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many parts can be worked on at once."""

    def name_of(self, device: str) -> str:
        """What a worker calls the device that stands for ours."""

    def share(self, value: Shared) -> Callable[[], Shared]:
        """For what several parts need: it travels only to the workers that call for it."""

    def map(
        self, work: Callable[[Shared, Part], Result], shared: Shared, parts: Iterable[Part]
    ) -> Iterator[Result]:
        """`work(shared, part)` for each part, in order. `work` is a module-level function."""


class Threads:
    """numpy, torch, FAISS and the kernels all release the interpreter."""

    @property
    def count(self) -> int:
        return torch.get_num_threads()

    def name_of(self, device: str) -> str:
        return device

    def share(self, value: Shared) -> Callable[[], Shared]:
        return lambda: value

    def map(
        self, work: Callable[[Shared, Part], Result], shared: Shared, parts: Iterable[Part]
    ) -> Iterator[Result]:
        count = self.count
        try:  # each has one core, so threads of its own would only wait for each other
            with ThreadPoolExecutor(count, initializer=_use_one_thread) as pool:
                jobs = (pool.submit(work, shared, part) for part in parts)
                yield from (job.result() for job in ahead(jobs, count))
        finally:
            torch.set_num_threads(count)  # threads that start later take the last number set


def _use_one_thread() -> None:
    torch.get_num_threads()  # a thread's first call would overwrite the setting
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)


def ahead(jobs: Iterable[Part], workers: int) -> Iterator[Part]:
    """Start jobs early enough to keep the workers busy, but not so early as to hold all parts."""
    started: deque[Part] = deque()
    for job in jobs:
        started.append(job)
        if len(started) > 2 * workers:
            yield started.popleft()
    yield from started


def blocks(rows: int, most: int, workers: Workers) -> list[slice]:
    """Equal slices of at most `most` rows, so many that no worker idles at the end."""
    count = min(-(-rows // (most * workers.count)) * workers.count, rows) or 1
    return [slice(*span) for span in pairwise(np.linspace(0, rows, count + 1, dtype=int).tolist())]
