from itertools import product

import numpy as np
import pytest

from moalign.model.graph.sides import Duplicates
from moalign.model.resolution.assignment import accept, propagate


def enumerated(left, right, odds):
    """Each pair's probability over all one-to-one matchings."""
    total, sums = 0, np.zeros(len(odds))
    for choice in map(np.array, product([False, True], repeat=len(odds))):
        if len(set(left[choice])) == len(set(right[choice])) == choice.sum():
            total += odds[choice].prod()
            sums += odds[choice].prod() * choice
    return sums / total


def test_without_cycles_the_probabilities_are_exact():
    left, right = np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 2, 2, 7])
    odds = np.array([2, 30, 10, 0.5, 4, 0.25])

    found = propagate(left, right, np.log(odds))

    np.testing.assert_allclose(found, enumerated(left, right, odds), atol=1e-6)


def test_rivals_share_one_partner_unless_many_may_have_it():
    left, right, log_odds = np.array([0, 1]), np.array([0, 0]), np.log([9, 9])

    assert propagate(left, right, log_odds) == pytest.approx([9 / 19, 9 / 19])
    assert propagate(left, right, log_odds, Duplicates(left=True)) == pytest.approx([0.9, 0.9])


def test_extreme_evidence_still_gives_probabilities():
    left, right = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])

    found = propagate(left, right, np.array([1e4, -1e4, -1e4, 1e4]))

    assert found == pytest.approx([1, 0, 0, 1])


def test_accepted_links_are_likelier_than_not_and_one_to_one():
    left, right, probability = np.arange(3), np.array([0, 0, 1]), np.array([0.6, 0.7, 0.5])

    assert accept(left, right, probability, Duplicates()).tolist() == [False, True, False]
    assert accept(left, right, probability, Duplicates(left=True)).tolist() == [True, True, False]
