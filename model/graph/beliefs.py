"""The links so far, each with its probability."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, top, totals
from moalign.model.compute.sparse import Sparse
from moalign.model.graph.sides import Side

FAINTEST = 0.03  # a weaker belief costs time and changes nothing
MOST_PARTNERS = 6  # bounds the cost of a neighbour; further ones are nearly always fainter
LIKELY = 0.5  # more likely than not: above it, a pair is a link
CONFIDENT = 0.8  # right often enough to learn from


@dataclass(frozen=True)
class Beliefs:
    """Soft links: a left entity may share its probability among several right ones."""

    partners: Sparse  # left by right
    reflexive: bool = False  # the two graphs are one, and each entity is its own partner too

    @classmethod
    def of(cls, left: Ints, right: Ints, probability: Floats, sizes: tuple[int, int]) -> Self:
        rows = np.flatnonzero(probability >= FAINTEST)
        rows = rows[top(left[rows], probability[rows], MOST_PARTNERS)]
        return cls(Sparse.of(left[rows], right[rows], probability[rows], sizes))

    @cached_property
    def by_side(self) -> tuple[Sparse, Sparse]:
        return self.partners, self.partners.transposed()

    @cached_property
    def linked(self) -> tuple[Floats, ...]:
        """By side and entity: the probability that its partner is known."""
        sums = (totals(side.rows, side.weights, len(side)) for side in self.by_side)
        return tuple(np.minimum(total, 1).astype(np.float32) for total in sums)

    @property
    def between_two(self) -> Bools:
        """By belief: it is not of an entity and itself."""
        differ: Bools = self.partners.rows != self.partners.columns
        return differ | (not self.reflexive)

    def confident(self, least: float = CONFIDENT) -> Ints:
        """One-to-one pairs, as [links, 2]."""
        pairs = np.stack([self.partners.rows, self.partners.columns], axis=1)
        rows = np.flatnonzero((self.partners.weights >= least) & self.between_two)
        for side in Side:
            rows = rows[top(pairs[rows, side], self.partners.weights[rows], 1)]
        return pairs[np.sort(rows)]
