"""From log-odds to odds, and from the odds of an entity's candidates to their probabilities."""

import numpy as np

from moalign.model.compute.arrays import Floats, Ints

LOG_ODDS_LIMIT = 25.0  # keeps sums of odds exact enough in float64


def odds_of(log_odds: Floats, dtype: type = np.float64) -> Floats:
    return np.exp(np.clip(log_odds, -2 * LOG_ODDS_LIMIT, LOG_ODDS_LIMIT), dtype=dtype)


def chance_of(odds: Floats) -> Floats:
    return odds / (1 + odds)


def normalised(entity: Ints, odds: Floats) -> Floats:
    """Each candidate against its entity's others, and against "no match" at odds of 1."""
    return odds / (1 + np.bincount(entity, odds))[entity]
