import numpy as np
from rapidfuzz.distance import OSA

from moalign.model.comparison.levels import _distance
from moalign.model.features.fields.tokens import LONGEST_TOKEN


def test_the_distance_by_bits_is_that_of_the_table():
    rng, places = np.random.default_rng(0), [0] * 256
    for _ in range(3000):
        x, y = (
            bytes(rng.choice([*b"abc"], rng.integers(LONGEST_TOKEN + 1)).tolist()) for _ in "xy"
        )
        assert _distance(x, y, LONGEST_TOKEN, places) == OSA.distance(x, y)
    assert not any(places)
