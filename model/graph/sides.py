"""The left and the right graph."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from typing import TypeVar

T = TypeVar("T")


class Side(IntEnum):
    """Which graph. It indexes a (left, right) tuple, or a column of an array of pairs."""

    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> "Side":
        return Side(1 - self)

    def __str__(self) -> str:
        return self.name.lower()


def oriented(side: Side, mine: T, theirs: T) -> tuple[T, T]:
    """As (left, right)."""
    return (theirs, mine) if side else (mine, theirs)


def both(work: Callable[[Side], T]) -> tuple[T, T]:
    """`work` for the left and for the right graph, at once."""
    with ThreadPoolExecutor(1) as pool:
        right = pool.submit(work, Side.RIGHT)
        return work(Side.LEFT), right.result()
