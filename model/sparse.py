"""Sparse rows, and products that cost only as much as the pairs asked for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse

from model.arrays import (
    Bools,
    Floats,
    Ints,
    firsts,
    gathered,
    kernel,
    offsets,
    owners,
    pack,
    totals,
    unpack,
    wide,
)

_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@dataclass(frozen=True)
class Sparse:
    """Compressed rows with sorted columns. Plain arrays, so they can be memory-mapped."""

    starts: Ints
    columns: Ints
    weights: Floats
    width: int

    @classmethod
    def of(cls, rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> Self:
        """From entries in any order. Repeated ones add up."""
        keys = pack(rows, columns)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        runs = firsts(keys)
        rows, columns = unpack(keys[runs])
        summed = np.add.reduceat(weights[order].astype(np.float32), runs)
        return cls(offsets(rows, shape[0]), columns.astype(np.int32), summed, shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> Ints:
        return owners(self.starts)

    def row(self, number: int) -> tuple[Ints, Floats]:
        span = slice(self.starts[number], self.starts[number + 1])
        return self.columns[span], self.weights[span]

    def take(self, rows: Ints) -> "Sparse":
        entries, starts = gathered(self.starts, rows)
        return Sparse(starts, self.columns[entries], self.weights[entries], self.width)

    def sizes(self, rows: Ints) -> Ints:
        return self.starts[rows + 1] - self.starts[rows]

    def unit(self) -> Self:
        rows = self.rows
        length = np.sqrt(totals(rows, self.weights**2, len(self)))
        weights = self.weights / np.maximum(length, 1e-12)[rows]
        return replace(self, weights=weights.astype(np.float32))

    def scipy(self) -> scipy.sparse.csr_array:
        shape = (len(self), self.width)
        return scipy.sparse.csr_array((self.weights, self.columns, self.starts), shape)

    def transposed(self) -> "Sparse":
        other = self.scipy().tocsc()
        starts, columns = other.indptr.astype(np.int64), other.indices.astype(np.int32)
        return Sparse(starts, columns, other.data, len(self))

    def dots(self, other: "Sparse", mine: Ints, theirs: Ints) -> Floats:
        """Row `mine[i]` times `other`'s row `theirs[i]`. Fastest when `mine` is sorted."""
        return _dots(*self._arrays, *other._arrays, *wide(mine, theirs), self.width)

    def overlaps(self, other: "Sparse", mine: Ints, theirs: Ints) -> Floats:
        """[2, pair]: each row's squared weights, summed over the columns that both rows have."""
        return _overlaps(*self._arrays, *other._arrays, *wide(mine, theirs))

    def nearest(
        self, postings: "Sparse", queries: Ints, free: Bools, k: int, longest: int
    ) -> tuple[Ints, Ints, Floats]:
        """The `k` largest entries, among `free` columns, in the rows `queries` of self @ postings.

        Postings of more than `longest` entries are passed over, which keeps the cost linear.
        """
        return _nearest(*self._arrays, *postings._arrays, queries, free, k, longest)

    @property
    def _arrays(self) -> tuple[Ints, Ints, Floats]:
        return self.starts, self.columns, self.weights


@kernel
def _dots(
    starts: Ints,
    columns: Ints,
    weights: Floats,
    their_starts: Ints,
    their_columns: Ints,
    their_weights: Floats,
    mine: Ints,
    theirs: Ints,
    width: int,
) -> Floats:
    spread = np.zeros(width, np.float32)
    products = np.zeros(len(mine), np.float32)
    for pair in range(len(mine)):
        row = mine[pair]
        if pair == 0 or mine[pair - 1] != row:
            for i in range(starts[row], starts[row + 1]):
                spread[columns[i]] = weights[i]
        total = 0.0
        for j in range(their_starts[theirs[pair]], their_starts[theirs[pair] + 1]):
            total += spread[their_columns[j]] * their_weights[j]
        products[pair] = total
        if pair + 1 == len(mine) or mine[pair + 1] != row:
            for i in range(starts[row], starts[row + 1]):
                spread[columns[i]] = 0.0
    return products


@kernel
def _overlaps(
    starts: Ints,
    columns: Ints,
    weights: Floats,
    their_starts: Ints,
    their_columns: Ints,
    their_weights: Floats,
    mine: Ints,
    theirs: Ints,
) -> Floats:
    sums = np.zeros((2, len(mine)), np.float32)
    for pair in range(len(mine)):
        i, j = starts[mine[pair]], their_starts[theirs[pair]]
        while i < starts[mine[pair] + 1] and j < their_starts[theirs[pair] + 1]:
            a, b = columns[i], their_columns[j]
            if a == b:
                sums[0, pair] += weights[i] ** 2
                sums[1, pair] += their_weights[j] ** 2
            i, j = i + (a <= b), j + (b <= a)
    return sums


@kernel
def _nearest(
    starts: Ints,
    keys: Ints,
    weights: Floats,
    posting_starts: Ints,
    holders: Ints,
    holder_weights: Floats,
    queries: Ints,
    free: Bools,
    k: int,
    longest: int,
) -> tuple[Ints, Ints, Floats]:
    rows = np.zeros(len(queries) * k, np.int64)
    best = np.zeros(len(queries) * k, np.int64)
    scores = np.zeros(len(queries) * k, np.float32)
    sums = np.zeros(len(free), np.float32)
    touched = np.zeros(len(free), np.int64)
    end = 0
    for row in queries:
        count = 0
        for i in range(starts[row], starts[row + 1]):
            first, last = posting_starts[keys[i]], posting_starts[keys[i] + 1]
            if last - first <= longest:
                for j in range(first, last):
                    if free[holders[j]]:
                        if sums[holders[j]] == 0:
                            touched[count] = holders[j]
                            count += 1
                        sums[holders[j]] += max(weights[i] * holder_weights[j], 1e-12)
        begin = end
        for i in range(count):  # insertion into the k best
            score, sums[touched[i]] = sums[touched[i]], 0
            if end - begin < k:
                end += 1
            elif score <= scores[end - 1]:
                continue
            at = end - 1
            while at > begin and scores[at - 1] < score:
                best[at], scores[at] = best[at - 1], scores[at - 1]
                at -= 1
            rows[end - 1], best[at], scores[at] = row, touched[i], score
    return rows[:end], best[:end], scores[:end]


def dense_dots(left: Floats, right: Floats, mine: Ints, theirs: Ints) -> Floats:
    """The product of `left[mine[i]]` with `right[theirs[i]]`, without gathering the rows."""
    if np.float16 in (left.dtype, right.dtype):
        bits = [side.astype(np.float16, copy=False).view(np.uint16) for side in (left, right)]
        return _half_dots(bits[0], bits[1], _HALVES, *wide(mine, theirs))
    return _dense_dots(left, right, *wide(mine, theirs))


@kernel
def _half_dots(left: Ints, right: Ints, values: Floats, mine: Ints, theirs: Ints) -> Floats:
    """numba has no float16, so the bits are looked up."""
    products, x = np.zeros(len(mine), np.float32), np.zeros(left.shape[1], np.float32)
    for pair in range(len(mine)):
        if pair == 0 or mine[pair - 1] != mine[pair]:
            for i in range(len(x)):
                x[i] = values[left[mine[pair], i]]
        y, total = right[theirs[pair]], np.float32(0)
        for i in range(len(x)):
            total += x[i] * values[y[i]]
        products[pair] = total
    return products


@kernel
def _dense_dots(left: Floats, right: Floats, mine: Ints, theirs: Ints) -> Floats:
    products = np.zeros(len(mine), np.float32)
    for pair in range(len(mine)):
        x, y = left[mine[pair]], right[theirs[pair]]
        total = np.float32(0)
        for i in range(len(x)):
            total += x[i] * y[i]
        products[pair] = total
    return products
