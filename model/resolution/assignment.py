"""One-to-one probabilities over sparse candidates, with room for "no match"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, kernel, narrow, top
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.sides import ONE_TO_ONE, Duplicates, oriented
from moalign.model.scoring.odds import odds_of

SWEEPS, LAST_SWEEPS = 38, 2  # close rivals settle slowly, and faint pairs at once
NEGLIGIBLE = 2e-3  # odds that sway no rival: such pairs join only the last sweeps


@dataclass(frozen=True)
class Assignment:
    """By pair: its probability, and how far rivals leave each of its two entities free."""

    probability: Floats
    free: tuple[Floats, Floats]  # by side

    @classmethod
    def of(
        cls, left: Ints, right: Ints, log_odds: Floats, usable: Bools, duplicates: Duplicates
    ) -> Self:
        """No entity may have two partners in a graph without `duplicates`, and any may have none.

        `log_odds` is a pair's own evidence against leaving both entities unmatched. At most one
        graph has duplicates.
        """
        odds = odds_of(log_odds, np.float32)
        odds *= usable
        single, shared = duplicates.single[0], any(duplicates)
        ends, others_free = oriented(single, *narrow(left, right)), np.full(len(odds), shared, "f4")
        if not shared:
            rows = np.flatnonzero(odds > NEGLIGIBLE)
            contenders = ends[0][rows], ends[1][rows], odds[rows]
            others_free[rows] = _sweep(*contenders, np.ones(len(rows), np.float32), SWEEPS)[2]
        probability, *free = _sweep(*ends, odds, others_free, 0 if shared else LAST_SWEEPS)
        for side in free:
            side *= usable
        return cls(probability, oriented(single, *free))

    @property
    def links(self) -> float:
        """How many it expects to be right."""
        return float(self.probability.sum(dtype=np.float64))


def propagate(
    left: Ints, right: Ints, log_odds: Floats, duplicates: Duplicates = ONE_TO_ONE
) -> Floats:
    """The Assignment's probabilities, for a few pairs with any entity numbers."""
    left, right = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    return Assignment.of(left, right, log_odds, np.ones(len(left), bool), duplicates).probability


@kernel
def _sweep(
    left: Ints, right: Ints, odds: Floats, start: Floats, sweeps: int
) -> tuple[Floats, Floats, Floats]:
    """Belief propagation: each end of a pair tells the other how free it is."""
    pairs, size = len(odds), 0
    left_free, right_free = np.empty(pairs, np.float32), start.copy()
    for n in range(pairs):
        size = max(size, left[n] + 1, right[n] + 1)
    row, column = np.zeros(size), np.zeros(size)
    for n in range(pairs):
        row[left[n]] += np.float64(odds[n]) * right_free[n]
    for sweep in range(sweeps + 1):
        column[:] = 0
        for n in range(pairs):
            own = np.float64(odds[n])
            left_free[n] = 1 / (1 + max(row[left[n]] - own * right_free[n], 0))
            column[right[n]] += own * left_free[n]
        if sweep < sweeps:
            row[:] = 0
            for n in range(pairs):
                own = np.float64(odds[n])
                right_free[n] = 1 / (1 + max(column[right[n]] - own * left_free[n], 0))
                row[left[n]] += own * right_free[n]
    probability = np.empty(pairs, np.float32)
    for n in range(pairs):
        probability[n] = np.float64(odds[n]) * right_free[n] / (1 + row[left[n]])
    return probability, left_free, right_free


def accept(left: Ints, right: Ints, probability: Floats, duplicates: Duplicates) -> Bools:
    """The pairs that are more likely than not, and no more than an entity may have."""
    rows = np.flatnonzero(probability > LIKELY)
    for side in reversed(duplicates.single):
        rows = rows[top((left, right)[side][rows], probability[rows], 1)]
    accepted = np.zeros(len(left), bool)
    accepted[rows] = True
    return accepted
