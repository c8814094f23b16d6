"""Sparse rows, and products that cost only as much as the pairs asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from moalign.index.disk import Pile, on_disk
from moalign.model.compute.arrays import (
    Bools,
    Floats,
    Ints,
    Rows,
    firsts,
    gathered,
    kernel,
    narrow,
    offsets,
    owners,
    pack,
    slices_of_groups,
    totals,
    unpack,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK = 2**20  # entries at a time
SLOTS = 2**13  # a row's entries are spread over so few that they stay in the cache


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

    def take(self, rows: Rows) -> "Sparse":
        entries, starts = gathered(self.starts, rows)
        return Sparse(starts, self.columns[entries], self.weights[entries], self.width)

    def blocks(self) -> Iterator["Sparse"]:
        return map(self.take, slices_of_groups(self.starts, BLOCK))

    def sizes(self, rows: Ints) -> Ints:
        return self.starts[rows + 1] - self.starts[rows]

    def unit(self) -> Self:
        rows = self.rows
        length = np.sqrt(totals(rows, self.weights**2, len(self)))
        weights = self.weights / np.maximum(length, 1e-12)[rows]
        return replace(self, weights=weights.astype(np.float32))

    def scipy(self) -> "csr_array":
        from scipy.sparse import csr_array  # slow to import

        shape = (len(self), self.width)
        return csr_array((self.weights, self.columns, self.starts), shape)

    def transposed(self) -> "Sparse":
        other = self.scipy().tocsc()
        starts, columns = other.indptr.astype(np.int64), other.indices.astype(np.int32)
        return Sparse(starts, columns, other.data, len(self))

    def dots(self, other: "Sparse", mine: Ints, theirs: Ints) -> Floats:
        """Row `mine[i]` times `other`'s row `theirs[i]`. Fastest when `mine` is sorted."""
        return _dots(*self._arrays, *other._arrays, *narrow(mine, theirs))

    def overlaps(self, other: "Sparse", mine: Ints, theirs: Ints) -> Floats:
        """[2, pair]: each row's squared weights, summed over the columns that both rows have."""
        return _overlaps(*self._arrays, *other._arrays, *narrow(mine, theirs))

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


class SparsePile:
    """One Sparse from blocks of rows, on disk if it is large."""

    def __init__(self, width: int) -> None:
        self._width, self._sizes = width, [np.zeros(1, np.int64)]
        self._columns, self._weights = Pile(), Pile()

    def add(self, block: Sparse) -> None:
        self._sizes.append(np.diff(block.starts))
        self._columns.add(block.columns)
        self._weights.add(block.weights)

    def sparse(self) -> Sparse:
        starts = on_disk(np.concatenate(self._sizes).cumsum())
        return Sparse(starts, self._columns.array(), self._weights.array(), self._width)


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
) -> Floats:
    holder, spread = np.full(SLOTS, -1, np.int32), np.zeros(SLOTS, np.float32)
    crowded_out = [0][:0]  # entries whose slot another holds
    products = np.zeros(len(mine), np.float32)
    for pair in range(len(mine)):
        row = mine[pair]
        if pair == 0 or mine[pair - 1] != row:
            crowded_out.clear()
            for i in range(starts[row], starts[row + 1]):
                slot = columns[i] & SLOTS - 1
                if holder[slot] < 0:
                    holder[slot], spread[slot] = columns[i], weights[i]
                else:
                    crowded_out.append(i)
        first, last, total = their_starts[theirs[pair]], their_starts[theirs[pair] + 1], 0.0
        for j in range(first, last):
            slot = their_columns[j] & SLOTS - 1
            total += spread[slot] * their_weights[j] * (holder[slot] == their_columns[j])
        for i in crowded_out:
            j = first + np.searchsorted(their_columns[first:last], columns[i])
            if j < last and their_columns[j] == columns[i]:
                total += weights[i] * their_weights[j]
        products[pair] = total
        if pair + 1 == len(mine) or mine[pair + 1] != row:
            for i in range(starts[row], starts[row + 1]):
                holder[columns[i] & SLOTS - 1] = -1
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
    touched = np.empty(len(free), np.int32)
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
