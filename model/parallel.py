"""Work on both graphs at once. numpy, FAISS and the kernels all release the interpreter."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from model.graph.graph import Side

T = TypeVar("T")


def both(work: Callable[[Side], T]) -> tuple[T, T]:
    """`work` for the left and for the right."""
    with ThreadPoolExecutor(1) as pool:
        right = pool.submit(work, Side.RIGHT)
        return work(Side.LEFT), right.result()
