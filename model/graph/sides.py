"""The left and the right graph."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Side(IntEnum):
    """Which graph. It indexes a (left, right) tuple, or a column of an array of pairs."""

    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> "Side":
        return Side.LEFT if self else Side.RIGHT

    def __str__(self) -> str:
        return self.name.lower()


class Duplicates(NamedTuple):
    """By side: whether that graph holds some entities more than once."""

    left: bool = False
    right: bool = False

    @property
    def single(self) -> tuple[Side, ...]:
        """The sides whose entities have at most one partner."""
        return tuple(side for side in Side if not self[side.other])


ONE_TO_ONE = Duplicates()


def oriented(side: Side, mine: T, theirs: T) -> tuple[T, T]:
    """As (left, right)."""
    return (theirs, mine) if side else (mine, theirs)


def both(work: Callable[[Side], T]) -> tuple[T, T]:
    """`work` for the left and for the right graph, at once."""
    with ThreadPoolExecutor(1) as pool:
        right = pool.submit(work, Side.RIGHT)
        return work(Side.LEFT), right.result()


def each_graph(graphs: Sequence[object], work: Callable[[Side], T]) -> tuple[T, T]:
    """As `both`, but only once for a graph that is aligned with itself."""
    if graphs[0] is graphs[1]:
        return (found := work(Side.LEFT)), found
    return both(work)
