"""Array types, and the few operations on sorted groups that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def offsets(groups: Ints, count: int) -> Ints:
    """Where each of `count` groups starts once rows are sorted by group, and where the last ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges `starts[i]:stops[i]`, as (i, position)."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]
