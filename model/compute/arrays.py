"""Array types, and the few operations on groups of rows that numpy lacks."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = Ints | slice  # a slice has both its ends, and what is taken by one shares its memory

P = ParamSpec("P")
R = TypeVar("R")

_helpers: list[Callable[..., Any]] = []
_registering = threading.Lock()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a function that kernels call. It may neither make nor return an array.

    That spares counting references to its arguments, which would cost more than its work.
    """
    _helpers.append(function)
    return function


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop with numba, once: arrays go in read-only, as memory-mapped ones must."""

    @cache
    def compiled() -> Callable[..., R]:
        import numba  # slow to import, and the readers use this module too

        with _registering:
            while _helpers:
                numba.extending.register_jitable(_nrt=False, forceinline=True)(_helpers.pop())
        return numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function)

    def frozen(value: object) -> object:
        if isinstance(value, tuple):  # a named one
            return cast(Any, type(value))(*map(frozen, value))
        if isinstance(value, np.ndarray) and (value.flags.writeable or not value.flags.contiguous):
            value = np.ascontiguousarray(value).view()
            value.flags.writeable = False
        return value

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return compiled()(*map(frozen, args), **kwargs)

    return call


def narrow(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """As int32, so that a kernel is compiled for one type."""
    return left.astype(np.int32, copy=False), right.astype(np.int32, copy=False)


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
    return np.repeat(np.arange(len(starts) - 1), starts[1:] - starts[:-1])


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges `starts[i]:stops[i]`, as (i, position)."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def rows_of(groups: Ints, chosen: Rows) -> tuple[Ints, Rows]:
    """Every row of the sorted `groups` that belongs to `chosen[i]`, as (i, row)."""
    if isinstance(chosen, slice):
        rows = slice(*np.searchsorted(groups, [chosen.start, chosen.stop]).tolist())
        return groups[rows] - chosen.start, rows
    chosen = chosen.astype(groups.dtype)  # or numpy would convert all the groups
    return spans(np.searchsorted(groups, chosen), np.searchsorted(groups, chosen, "right"))


def slices(count: int, size: int) -> list[slice]:
    """Of at most `size` rows, that cover `count`. There is always one."""
    return [slice(start, min(start + size, count)) for start in range(0, count or 1, size)]


def slices_of_groups(starts: Ints, size: int) -> list[slice]:
    """Of the groups, so that each slice's have about `size` rows. There is always one."""
    cuts = np.searchsorted(starts, np.arange(size, starts[-1], size)).tolist()
    bounds = [0, *sorted({*cuts, len(starts) - 1})]
    return [slice(*ends) for ends in pairwise(bounds)]


def gathered(starts: Ints, groups: Rows) -> tuple[Rows, Ints]:
    """The rows of some groups, and where each group starts among those."""
    if isinstance(groups, slice):
        own = starts[groups.start : groups.stop + 1]
        return slice(int(own[0]), int(own[-1])), own - own[0]
    first, last = starts[groups], starts[groups + 1]
    return spans(first, last)[1], np.concatenate([[0], np.cumsum(last - first)])


def firsts(keys: Ints) -> Ints:
    """Where each run of equal keys starts."""
    return np.flatnonzero(_starts_run(keys))


def _starts_run(keys: Ints) -> Bools:
    return np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys in order, and how often each occurs."""
    keys = np.sort(keys)
    starts = firsts(keys)
    return keys[starts], np.diff(starts, append=len(keys))


def union(parts: list[Ints]) -> Ints:
    """The different keys of all `parts`, in order. Empties the list, to free their memory."""
    keys = np.concatenate([np.zeros(0, np.int64), *parts])
    parts.clear()
    keys.sort()
    return keys[_starts_run(keys)]


def totals(groups: Ints, values: NDArray[Any], count: int) -> Floats:
    """The sum of each group's values."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def maxima(groups: Ints, values: Floats, count: int) -> Floats:
    """The largest of each group's values, and at least 0."""
    best = np.zeros(count, values.dtype)
    np.maximum.at(best, groups, values)
    return best


def sorted_by(groups: Ints, scores: Floats) -> Ints:
    """The order by group and then by falling score."""
    bits = scores.astype(np.float32, copy=False).view(np.uint32)
    keys = groups.astype(np.int64)
    keys <<= 32
    keys |= np.where(bits >> 31, bits, 0x7FFFFFFF - bits)  # a float's bits, in falling order
    return np.argsort(keys, kind="stable")


def best_first(groups: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """That order, and each row's place in its group there."""
    order = sorted_by(groups, scores)
    starts = firsts(groups[order])
    return order, np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))


def top(groups: Ints, scores: Floats, k: int) -> Ints:
    """The rows of each group's `k` best scores, by group and best first."""
    starts = np.zeros(groups.max(initial=0) + 2, np.int64)
    np.cumsum(np.minimum(np.bincount(groups, minlength=1), k), out=starts[1:])
    return _top(groups.astype(np.int32, copy=False), scores.astype(np.float32, copy=False), starts)


@kernel
def _top(groups: Ints, scores: Floats, starts: Ints) -> Ints:
    """Insertion into each group's few places. Of equal scores, the earlier row wins."""
    rows, best = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32)
    ends = starts[:-1].copy()
    for row in range(len(groups)):
        group, score = groups[row], scores[row]
        if ends[group] < starts[group + 1]:
            ends[group] += 1
        elif ends[group] == starts[group] or score <= best[ends[group] - 1]:
            continue
        at = ends[group] - 1
        while at > starts[group] and best[at - 1] < score:
            rows[at], best[at] = rows[at - 1], best[at - 1]
            at -= 1
        rows[at], best[at] = row, score
    return rows


def components(pairs: Ints, count: int) -> Ints:
    """By node: the first of the nodes that `pairs` connect it with."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    joined = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    labels = csgraph.connected_components(joined, directed=False)[1]
    first: Ints = np.unique(labels, return_index=True)[1][labels]
    return first


def find(sorted_keys: Ints, keys: Ints) -> Ints:
    """Each key's position in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    at = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    found: Ints = np.where(sorted_keys[at] == keys, at, -1)
    return found


def unit(vectors: Floats) -> Floats:
    """Rows of length 1, as float32. Zero rows stay zero."""
    vectors = vectors.astype(np.float32, copy=False)
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled


def pack(left: Ints, right: Ints) -> Ints:
    """Two numbers as one key that sorts by the first, then by the second."""
    keys: Ints = left.astype(np.int64) << 32 | right.astype(np.int64)
    return keys


def unpack(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF
