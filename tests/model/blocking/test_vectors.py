import numpy as np
import pytest

from moalign.model.blocking.vectors import VectorSearch
from moalign.model.compute.arrays import unit


@pytest.mark.parametrize("effort", ["exact", "scan"])
def test_the_nearest_members_come_in_their_true_order_and_zero_vectors_take_no_part(effort):
    vectors = unit(np.random.default_rng(0).standard_normal((300, 64))).astype(np.float16)
    vectors[[4, 7]] = 0
    among = np.arange(300) % 2 == 0
    members = np.setdiff1d(np.flatnonzero(among), [4])

    mine, theirs = VectorSearch.of(vectors, among, effort=effort).search(
        vectors, np.array([9, 7, 2]), 5
    )

    scores = vectors[[9, 2]].astype(float) @ vectors[members].astype(float).T
    assert mine.tolist() == [9] * 5 + [2] * 5
    assert theirs.tolist() == members[np.argsort(-scores)[:, :5]].ravel().tolist()
