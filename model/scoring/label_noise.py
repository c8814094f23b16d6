"""Which seeds are wrong? A wrong one scores like a random pair."""

import numpy as np

from moalign.model.compute.arrays import Floats, Ints

CHANCE_PAIRS = 4000  # forty of them lie above the last step
STEPS = np.array([0, 0.5, 0.8, 0.95, 0.99])  # quantiles of the random pairs' scores
DOUBTFUL = 0.5  # a seed that is more likely wrong than right
WRONG_AT_BOTTOM = 0.8  # of the seeds that score like the lower half: a few are only hard
NOISE = 2  # standard deviations by which a step's count may exceed the bottom's by chance


def shuffled(seeds: Ints, seed: int) -> Ints:
    """Pairs of one seed's left entity and another's right, sorted."""
    if len(seeds) < 2:
        return seeds[:0]
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.integers(len(seeds), size=CHANCE_PAIRS))
    others = (rows + rng.integers(1, len(seeds), size=CHANCE_PAIRS)) % len(seeds)
    return np.stack([seeds[rows, 0], seeds[others, 1]], axis=1)


def trust(scores: Floats, chance: Floats) -> Floats:
    """The probability that each seed is right, from how its score ranks among random pairs'.

    Wrong seeds spread evenly over those ranks and right ones crowd at the top, so the bottom half
    tells how many are wrong, and each step's surplus over that is right.
    """
    if not len(chance):
        return np.ones(len(scores))
    step = (
        np.searchsorted(STEPS, np.searchsorted(np.sort(chance), scores) / len(chance), "right") - 1
    )
    counts, widths = np.bincount(step, minlength=len(STEPS)), np.diff(STEPS, append=1)
    even = counts[0] / widths[0]
    density = np.maximum((counts - NOISE * np.sqrt(even * widths)) / widths, even)
    wrong: Floats = WRONG_AT_BOTTOM * even / np.maximum(np.maximum.accumulate(density), 1e-9)
    return (1 - wrong).take(step)
