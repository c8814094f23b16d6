"""A small exact index whose vectors come and go, for the entities added since training."""

import threading

import numpy as np
from numpy.typing import NDArray


class FlatIndex:
    """Inner product. Thread-safe."""

    def __init__(self, width: int) -> None:
        self._vectors = np.empty((16, width), np.float32)
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._lock = threading.Lock()

    def put(self, id: str, vector: NDArray[np.floating]) -> None:
        with self._lock:
            row = self._rows.setdefault(id, len(self._ids))
            if row == len(self._ids):
                self._ids.append(id)
            if row == len(self._vectors):
                self._vectors = np.concatenate([self._vectors, np.empty_like(self._vectors)])
            self._vectors[row] = vector

    def discard(self, id: str) -> None:
        with self._lock:
            if (row := self._rows.pop(id, None)) is None:
                return
            last = self._ids.pop()
            if last != id:  # the last row fills the hole
                self._ids[row], self._rows[last] = last, row
                self._vectors[row] = self._vectors[len(self._ids)]

    def nearest(self, vector: NDArray[np.floating], k: int) -> list[str]:
        with self._lock:
            scores = self._vectors[: len(self._ids)] @ vector
            return [self._ids[row] for row in np.argsort(-scores, kind="stable")[:k]]
