from dataclasses import astuple

import numpy as np
import pytest

from moalign.model.evaluation.metrics import calibration_error, link_scores, rank_scores


def test_ranks_give_hits_and_the_mean_reciprocal():
    scores = rank_scores(np.array([1, 2, 10, 20]))
    assert astuple(scores) == pytest.approx((4, 0.25, 0.75, (1 + 0.5 + 0.1 + 0.05) / 4))
    assert rank_scores(np.array([], int)) is None


def test_errors_cancel_within_a_bin_but_not_between_bins():
    probability, correct = np.array([0.55, 0.55, 0.2, 1.0]), np.array([True, False, True, False])
    assert calibration_error(probability, correct) == pytest.approx((0.1 + 0.8 + 1.0) / 4)


def test_only_accepted_candidates_count_as_links():
    accepted, correct = np.array([True, True, True, False]), np.array([True, True, False, True])
    scores = link_scores(np.full(4, 0.75), accepted, correct, truths=5)
    assert astuple(scores) == pytest.approx((2 / 3, 2 / 5, 0.5, 0.0))
