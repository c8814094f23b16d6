"""Nearest neighbours by inner product, through FAISS.

A large index on the CPU holds only 4-bit product codes, so its order is rough, and the caller
scores a shortlist afresh. A `scan` reads every code, and finds almost all. A `bounded` search reads
a few inverted lists, so a query's cost does not grow with the index; it misses more, and suits one
source of candidates among several. A GPU compares with every vector, at any size.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import faiss
import numpy as np
from numpy.typing import NDArray

# docs/bundle.md has the measurements behind these.
EXACT_UP_TO = 20_000
_MOST_CODES = 256  # FAISS adds up their 8-bit scores in 16 bits
_SAMPLE = 1024  # plenty to place 16 centroids in a plane
_BATCH = 32_768  # rows held in single precision at a time
_ITERATIONS = 6  # of k-means: more cost time, and find no more
_POINTS = 40  # for each list's centroid: FAISS warns below 39
_LIST, _PROBES = 1024, 20  # the vectors in an inverted list, and the lists that a query reads

Effort = Literal["exact", "scan", "bounded"]

# FAISS's GPU resources serve one thread at a time, even to read or to free an index. The garbage
# collector may free one in a thread that holds the lock.
_GPU_LOCK = threading.RLock()


@dataclass(frozen=True)
class VectorIndex:
    """An unchanging set of vectors, safe to search from many threads."""

    _index: faiss.Index
    _turn: AbstractContextManager[Any] = field(default_factory=nullcontext)

    @classmethod
    def build(
        cls, vectors: NDArray[Any], rows: NDArray[Any], device: str, effort: Effort | None = None
    ) -> Self:
        """Index `vectors[rows]`. Without an `effort`, their number decides it.

        `device` is spelled as in torch. An index on a GPU cannot be saved.
        """
        flat = faiss.IndexFlatIP(vectors.shape[1])
        effort = effort or ("exact" if len(rows) <= EXACT_UP_TO else "scan")
        if has_gpu(device):
            number = int(device.partition(":")[2] or 0)
            with _GPU_LOCK:
                built = cls(faiss.index_cpu_to_gpu(_gpu_resources(), number, flat), _GPU_LOCK)
        elif effort == "exact" or flat.d % 2 or flat.d > 2 * _MOST_CODES:
            built = cls(flat)
        else:
            built = cls(_coded(vectors, rows, len(rows) // _LIST if effort == "bounded" else 0))
        with built._turn:
            for start in range(0, len(rows), _BATCH):
                built._index.add(vectors[rows[start : start + _BATCH]].astype(np.float32))
        return built

    @classmethod
    def load(cls, path: Path) -> Self:
        """An exact index is mapped, so processes share it. FAISS copies a rough one's codes."""
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC))

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]

    def __del__(self) -> None:
        with self._turn:
            vars(self).pop("_index", None)

    def __len__(self) -> int:
        return self._index.ntotal

    @property
    def is_rough(self) -> bool:
        return isinstance(self._index, faiss.IndexFastScan | faiss.IndexIVFFastScan)

    def search(self, queries: NDArray[Any], k: int) -> NDArray[np.int64]:
        """Each query's best `min(k, len(self))` places in `rows`, best first; -1 for none.

        A GPU finds at most 2,048.
        """
        k = min(k, len(self))
        if not (k and len(queries)):
            return np.empty((len(queries), k), np.int64)
        with self._turn:
            return self._index.search(np.ascontiguousarray(queries, np.float32), k)[1]


def _coded(vectors: NDArray[Any], rows: NDArray[Any], lists: int) -> faiss.Index:
    """One code for two dimensions: coarser ones miss too much."""
    width = vectors.shape[1]
    inverted = f"IVF{lists}," if lists > _PROBES else ""
    recipe = f"{inverted}PQ{width // 2}x4fs"
    index: Any = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    if lists:
        index.pq.cp.niter = _ITERATIONS
    if inverted:
        index.nprobe, index.cp.niter = _PROBES, _ITERATIONS
    sample = rows[np.linspace(0, len(rows) - 1, max(_SAMPLE, _POINTS * lists), dtype=int)]
    index.train(vectors[sample].astype(np.float32))
    trained: faiss.Index = index
    return trained


def has_gpu(device: str) -> bool:
    """Whether FAISS can search on `device`, which takes faiss-gpu."""
    return device.startswith("cuda") and faiss.get_num_gpus() > 0


@cache
def _gpu_resources() -> "faiss.StandardGpuResources":
    """One for all indexes, since each reserves scratch memory on the device."""
    return faiss.StandardGpuResources()
