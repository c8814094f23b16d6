"""Probabilities without the matcher: a softmax of the similarities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, totals
from moalign.model.scoring.odds import normalised

# The grid spans what encoders reach, from barely trained to sure.
SHARPNESSES, NONES = np.geomspace(8, 96, 16), np.linspace(0, 0.9, 19)
WITHOUT_SEEDS = 20.0, 0.4  # its middle, for when no seed could be held out


@dataclass(frozen=True)
class Softmax:
    """Over an entity's candidates and "none of them", which stands at the similarity `none`."""

    sharpness: float
    none: float

    @classmethod
    def fitted(cls, entity: Ints, similarity: Floats, is_partner: Bools) -> Self:
        """The likeliest on a grid, for the candidates of held-out seeds."""
        entity = np.unique(entity, return_inverse=True)[1]
        count = int(entity.max(initial=-1)) + 1
        missed = totals(entity, is_partner, count) == 0

        def cost(option: Self) -> float:
            probability = option.probability(entity, similarity)
            left_over = 1 - totals(entity, probability, count)[missed]
            return float(-np.log(np.r_[probability[is_partner], left_over] + 1e-9).sum())

        grid = [cls(s, n) for s in SHARPNESSES for n in NONES]
        return min([cls(*WITHOUT_SEEDS), *grid], key=cost)

    def log_odds(self, similarity: Floats) -> Floats:
        return self.sharpness * (similarity.astype(np.float64) - self.none)

    def probability(self, entity: Ints, similarity: Floats) -> Floats:
        return normalised(entity, np.exp(self.log_odds(similarity)))
