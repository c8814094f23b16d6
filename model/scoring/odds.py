"""From log-odds to odds, and from the odds of an entity's candidates to their probabilities."""

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, pack, unpack

LOG_ODDS_LIMIT = 25.0  # keeps sums of odds exact enough in float64
SLIGHTEST = 1e-7  # as near as single precision comes to 1


def odds_of(log_odds: Floats, dtype: type = np.float64) -> Floats:
    return np.exp(np.clip(log_odds, -2 * LOG_ODDS_LIMIT, LOG_ODDS_LIMIT), dtype=dtype)


def chance_of(odds: Floats) -> Floats:
    return odds / (1 + odds)


def log_odds_of(probability: Floats) -> Floats:
    bounded = np.clip(probability.astype(np.float64), SLIGHTEST, 1 - SLIGHTEST)
    return np.log(bounded / (1 - bounded), dtype=np.float32)


def normalised(entity: Ints, odds: Floats, cluster: Ints | None = None) -> Floats:
    """Each candidate against its entity's others, and against "no match" at odds of 1.

    The candidates of one `cluster` are no rivals: each has the cluster's probability.
    """
    if cluster is None:
        return odds / (1 + np.bincount(entity, odds))[entity]
    keys = pack(entity, np.unique(cluster, return_inverse=True)[1])
    keys, place, members = np.unique(keys, return_inverse=True, return_counts=True)
    return normalised(unpack(keys)[0], np.bincount(place, odds) / members)[place]
