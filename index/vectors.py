"""Nearest neighbours by inner product, through FAISS.

A large index on the CPU shortlists by 4-bit product codes, then scores them in half precision. A
`scan` reads every code, and finds almost all. A `bounded` search reads a few inverted lists, so a
query's cost does not grow with the index; it misses more, and suits one source of candidates among
several. A GPU compares with every vector, at any size.
"""

import threading
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import faiss
import numpy as np
from numpy.typing import ArrayLike, NDArray

# docs/bundle.md has the measurements behind these.
EXACT_UP_TO = 20_000
_SHORTLIST = 4  # times k
_LEAST_SHORTLIST = 64
_MOST_CODES = 256  # FAISS adds up their 8-bit scores in 16 bits
_SAMPLE = 1024  # plenty to place 16 centroids in a plane
_BATCH = 65_536  # rows held in single precision at a time
_ITERATIONS = 6
_LIST, _PROBES = 1024, 20  # the vectors in an inverted list, and the lists that a query reads

Effort = Literal["exact", "scan", "bounded"]

_GPU_MAX_K = 2048
_GPU_LOCK = threading.Lock()  # FAISS's GPU resources serve one thread at a time, even to read


class VectorIndex:
    """An unchanging set of vectors, safe to search from many threads.

    `device` is spelled as in torch. `cuda` falls back on the CPU unless faiss-gpu is installed.
    """

    def __init__(self, index: faiss.Index, device: str = "cpu") -> None:
        self._index = index
        self._on_gpu = _copy_to_gpu(self._flat, device)

    @classmethod
    def build(cls, vectors: ArrayLike, device: str = "cpu", effort: Effort | None = None) -> Self:
        """Index the rows of `vectors`. Without an `effort`, their number decides it."""
        rows = np.asarray(vectors)
        effort = effort or ("exact" if len(rows) <= EXACT_UP_TO else "scan")
        if effort == "exact" or (effort == "bounded" and _has_gpu(device)):
            index: faiss.Index = faiss.IndexFlatIP(rows.shape[1])
        else:
            index = _shortlisting_index(rows, len(rows) // _LIST if effort == "bounded" else 0)
        for start in range(0, len(rows), _BATCH):
            index.add(np.ascontiguousarray(rows[start : start + _BATCH], np.float32))
        return cls(index, device)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        """Map a saved index into memory, where other processes share it."""
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), device)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]

    def __len__(self) -> int:
        return self._index.ntotal

    def vectors(self) -> NDArray[np.float32]:
        """A copy of the rows, as precise as they are kept."""
        return np.asarray(self._flat.reconstruct_n(0, len(self)))

    def search(self, queries: ArrayLike, k: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Each query's best `min(k, len(self))` scores and rows, best first; -1 for no row."""
        rows = np.ascontiguousarray(queries, np.float32)
        k = min(k, len(self))
        if not (k and len(rows)):
            return np.empty((len(rows), k), np.float32), np.empty((len(rows), k), np.int64)
        if self._on_gpu is not None and k <= _GPU_MAX_K:
            with _GPU_LOCK:
                return self._on_gpu.search(rows, k)
        if isinstance(self._index, faiss.IndexRefine):
            shortlist = faiss.IndexRefineSearchParameters()
            shortlist.k_factor = max(_SHORTLIST, _LEAST_SHORTLIST / k)
            return self._index.search(rows, k, params=shortlist)
        return self._index.search(rows, k)

    @property
    def _flat(self) -> faiss.Index:
        if isinstance(self._index, faiss.IndexRefine):
            return self._index.refine_index
        return self._index


def _shortlisting_index(rows: NDArray[Any], lists: int) -> faiss.Index:
    count, width = rows.shape
    codes, odd = divmod(width, 2)  # coarser codes than one for two dimensions miss too much
    if odd or codes > _MOST_CODES:
        return faiss.IndexFlatIP(width)
    inverted = f"IVF{lists}," if lists > _PROBES else ""
    recipe = f"{inverted}PQ{codes}x4fs,Refine(SQfp16)"
    index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    assert isinstance(index, faiss.IndexRefine)
    base: Any = faiss.downcast_index(index.base_index)
    if lists:
        base.pq.cp.niter = _ITERATIONS
    if inverted:
        base.nprobe, base.cp.niter = _PROBES, _ITERATIONS
    index.train(
        rows[np.linspace(0, count - 1, max(_SAMPLE, 40 * lists), dtype=int)].astype(np.float32)
    )
    return index


def _has_gpu(device: str) -> bool:
    return device.startswith("cuda") and faiss.get_num_gpus() > 0


def _copy_to_gpu(flat: faiss.Index, device: str) -> faiss.Index | None:
    if not (flat.ntotal and _has_gpu(device)):
        return None
    number = device.partition(":")[2]
    with _GPU_LOCK:
        return faiss.index_cpu_to_gpu(_gpu_resources(), int(number or 0), flat)


@cache
def _gpu_resources() -> "faiss.StandardGpuResources":
    """One for all indexes, since each reserves scratch memory on the device."""
    return faiss.StandardGpuResources()
