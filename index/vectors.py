"""Nearest neighbours by inner product, through FAISS."""

import math
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import ArrayLike, NDArray

Hits = tuple[NDArray[np.float32], NDArray[np.int64]]

EXACT_UP_TO = 50_000


class VectorIndex:
    """An unchanging set of vectors: exact when small, approximate when large."""

    def __init__(self, index: faiss.Index, device: str = "cpu") -> None:
        self._index = index

    @classmethod
    def build(cls, vectors: ArrayLike, device: str = "cpu") -> Self:
        rows = np.ascontiguousarray(vectors, np.float32)
        count, width = rows.shape
        index: Any = faiss.IndexFlatIP(width)
        if count > EXACT_UP_TO:
            index = faiss.IndexIVFFlat(index, width, math.isqrt(count), faiss.METRIC_INNER_PRODUCT)
            index.nprobe = 32
            index.train(rows)
        index.add(rows)
        return cls(index, device)

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> Self:
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), device)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def __len__(self) -> int:
        return self._index.ntotal

    def search(self, queries: ArrayLike, k: int) -> Hits:
        rows = np.ascontiguousarray(queries, np.float32)
        k = min(k, len(self))
        if not (k and len(rows)):
            return np.empty((len(rows), k), np.float32), np.empty((len(rows), k), np.int64)
        return self._index.search(rows, k)
