import math

import numpy as np
import pytest

from moalign.model.scoring.softmax import Softmax


def test_each_entitys_candidates_share_their_probability_with_no_match():
    similarity = 0.5 + np.log([6, 3, 1]) / 10  # odds of 6 and 3 for one entity, 1 for another
    probability = Softmax(10, 0.5).probability(np.array([0, 0, 7]), similarity)
    assert probability == pytest.approx([0.6, 0.3, 0.5])


def test_fitting_finds_the_softmax_that_chose_the_partners():
    rng = np.random.default_rng(0)
    similarity = rng.uniform(0.2, 0.65, (2000, 5))
    merit = np.c_[30 * (similarity - 0.55), np.zeros(2000)] + rng.gumbel(size=(2000, 6))
    is_partner = merit.argmax(1)[:, None] == np.arange(5)
    found = Softmax.fitted(np.arange(2000).repeat(5), similarity.ravel(), is_partner.ravel())
    assert math.log(found.sharpness / 30) == pytest.approx(0, abs=0.17)  # a step of the grid
    assert found.none == pytest.approx(0.55)
