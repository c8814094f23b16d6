"""One-to-one probabilities over sparse candidates, with room for "no match"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Bools, Floats, Ints, kernel, top

SWEEPS = 40
NEGLIGIBLE = 2e-3  # odds that sway no rival: such pairs join only the last sweeps
LOG_ODDS_LIMIT = 25.0  # keeps sums of odds exact enough in float64


def odds_of(log_odds: Floats) -> Floats:
    return np.exp(np.clip(log_odds, -2 * LOG_ODDS_LIMIT, LOG_ODDS_LIMIT), dtype=np.float64)


@dataclass(frozen=True)
class Assignment:
    """By pair: its probability, and how far rivals leave each of its two entities free."""

    probability: Floats
    free: tuple[Floats, Floats]  # by side

    @classmethod
    def of(
        cls, left: Ints, right: Ints, log_odds: Floats, usable: Bools, many_to_one: bool
    ) -> Self:
        """No entity may have two partners, and any may have none.

        `log_odds` is a pair's own evidence against leaving both entities unmatched. With
        `many_to_one`, a right entity may have several partners.
        """
        ends = left.astype(np.int32, copy=False), right.astype(np.int32, copy=False)
        odds = odds_of(log_odds)
        odds *= usable
        probability, *free = _sweep(*ends, odds, 0 if many_to_one else SWEEPS)
        for side in free:
            side *= usable
        return cls(probability, (free[0], free[1]))


def propagate(left: Ints, right: Ints, log_odds: Floats, many_to_one: bool = False) -> Floats:
    """The Assignment's probabilities, for a few pairs with any entity numbers."""
    left, right = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    return Assignment.of(left, right, log_odds, np.ones(len(left), bool), many_to_one).probability


@kernel
def _sweep(left: Ints, right: Ints, odds: Floats, sweeps: int) -> tuple[Floats, Floats, Floats]:
    """Belief propagation: each end of a pair tells the other how free it is."""
    pairs, size = len(odds), 0
    left_free, right_free = np.ones(pairs, np.float32), np.ones(pairs, np.float32)
    probability = np.zeros(pairs, np.float32)
    for i in range(pairs):
        size = max(size, left[i] + 1, right[i] + 1)
    everyone = np.arange(pairs, dtype=np.int32)
    contenders = everyone[odds > NEGLIGIBLE]
    for i in range(pairs if sweeps else 0):
        if odds[i] <= NEGLIGIBLE:
            right_free[i] = 0
    for sweep in range(sweeps + 1):
        row, column = np.zeros(size), np.zeros(size)
        active = contenders if sweep < sweeps - 2 else everyone
        for n in active:
            row[left[n]] += odds[n] * right_free[n]
        for n in active:
            left_free[n] = 1 / (1 + max(row[left[n]] - odds[n] * right_free[n], 0))
            column[right[n]] += odds[n] * left_free[n]
        for n in active:
            if sweep == sweeps:
                probability[n] = odds[n] * right_free[n] / (1 + row[left[n]])
            else:
                right_free[n] = 1 / (1 + max(column[right[n]] - odds[n] * left_free[n], 0))
    return probability, left_free, right_free


def accept(left: Ints, right: Ints, probability: Floats, many_to_one: bool) -> Bools:
    """The pairs that are more likely than not, at most one for each entity."""
    rows = np.flatnonzero(probability > 0.5)
    if not many_to_one:
        rows = rows[top(right[rows], probability[rows], 1)]
    accepted = np.zeros(len(left), bool)
    accepted[rows[top(left[rows], probability[rows], 1)]] = True
    return accepted
