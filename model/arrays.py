"""Array types, and the few operations on groups of rows that numpy lacks."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop with numba, once: arrays go in read-only, as memory-mapped ones must."""
    import numba

    compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function)

    def frozen(value: object) -> object:
        if isinstance(value, np.ndarray):
            value = np.ascontiguousarray(value).view()
            value.flags.writeable = False
        return value

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        result: R = compiled(*map(frozen, args), **kwargs)
        return result

    return call


def filled(write: Callable[[int], tuple[int, Ints]], guess: int) -> Ints:
    """Run a kernel that writes at most `room` columns and counts all; again if they did not fit."""
    found, columns = write(guess + 1024)
    if found > columns.shape[1]:
        found, columns = write(found)
    return columns[:, :found]


def offsets(groups: Ints, count: int) -> Ints:
    """Where each of `count` groups starts in rows sorted by group, and where the last ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


def owners(starts: Ints) -> Ints:
    """The inverse of `offsets`: each row's group."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges `starts[i]:stops[i]`, as (i, position)."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def firsts(keys: Ints) -> Ints:
    """Where each run of equal keys starts."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys in order, and how often each occurs."""
    keys = np.sort(keys)
    starts = firsts(keys)
    return keys[starts], np.diff(starts, append=len(keys))


def totals(groups: Ints, values: NDArray[Any], count: int) -> Floats:
    """The sum of each group's values."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def maxima(groups: Ints, values: Floats, count: int) -> Floats:
    """The largest of each group's values, and at least 0."""
    best = np.zeros(count, values.dtype)
    np.maximum.at(best, groups, values)
    return best


def best_first(groups: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """The order by group and then by falling score, and each row's place in its group there."""
    bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
    falling = np.where(bits < 0, (bits & 0x7FFFFFFF) + 2**31, 2**31 - 1 - bits)
    order = np.argsort(groups.astype(np.int64) << 32 | falling, kind="stable")
    starts = firsts(groups[order])
    return order, np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))


def top(groups: Ints, scores: Floats, k: int) -> Ints:
    """The rows of each group's `k` best scores, by group and best first."""
    order, place = best_first(groups, scores)
    return order[place < k]


def find(sorted_keys: Ints, keys: Ints) -> Ints:
    """Each key's position in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    at = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[at] == keys, at, -1)


def unit(vectors: Floats) -> Floats:
    """Rows of length 1, as float32. Zero rows stay zero."""
    vectors = vectors.astype(np.float32, copy=False)
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled


def pack(left: Ints, right: Ints) -> Ints:
    """Two numbers as one key that sorts by the first, then by the second."""
    return left.astype(np.int64) << 32 | right.astype(np.int64)


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF
