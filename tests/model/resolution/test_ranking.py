import numpy as np
import pytest

from moalign.model.graph.sides import Side
from moalign.model.resolution.ranking import Ranking


@pytest.fixture
def ranking():
    pairs = np.array([0, 0, 0, 1]), np.array([0, 1, 2, 1])
    probability, log_odds = np.array([0, 0.3, 0, 0.6]), np.array([-9.0, 1, -3, 2])
    return Ranking.of(
        pairs, probability, log_odds, probability > 0.5, (np.ones((3, 1)), np.ones((5, 1)))
    )


def test_candidates_run_by_probability_and_then_by_evidence(ranking):
    assert ranking.right[ranking.rows(Side.LEFT, 0)].tolist() == [1, 2, 0]
    assert ranking.left[ranking.rows(Side.RIGHT, 1)].tolist() == [1, 0]
    assert ranking.partners(Side.LEFT).tolist() == [-1, 1, -1]
    assert ranking.partners(Side.RIGHT).tolist() == [-1, 1, -1, -1, -1]


def test_entities_that_are_no_candidates_rank_after_them_by_vector(ranking):
    vectors = np.ones((3, 1), np.float32), np.array([[0.1], [0.2], [0.3], [0.4], [0.9]], np.float32)
    pairs = np.array([[0, 2], [0, 4], [0, 3]])
    everyone, nobody = np.ones(5, bool), np.zeros(5, bool)

    assert ranking.ranks(pairs, vectors, everyone, nobody).tolist() == [2, 4, 5]
    assert ranking.ranks(pairs, vectors, np.arange(5) > 1, nobody).tolist() == [1, 2, 3]
    assert ranking.ranks(pairs, vectors, everyone, np.arange(5) == 4).tolist() == [2, 5, 4]


def test_ranks_by_vector_count_across_blocks_and_a_twin_ranks_ahead():
    right = np.linspace(0, 1, 5000, dtype=np.float32)[:, None]
    right[0] = right[10]
    pairs, one, vectors = (np.array([0]), np.array([4000])), np.ones(1), (np.ones((1, 1)), right)
    ranking = Ranking.of(pairs, one, one, one > 0, vectors)
    asked, everyone = np.array([[0, 10], [0, 4998]]), np.ones(5000, bool)

    ranks = ranking.ranks(asked, vectors, everyone, ~everyone)

    assert ranks.tolist() == [4990 + 1, 2 + 1]  # the twin, and the candidate
