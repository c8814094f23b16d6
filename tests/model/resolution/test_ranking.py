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


def test_in_a_large_graph_near_ranks_are_exact_and_far_ones_close():
    right = np.linspace(1, 0, 300_000, dtype=np.float32)[:, None]
    pairs, one, vectors = (np.array([0]), np.array([0])), np.ones(1), (np.ones((1, 1)), right)
    ranking, everyone = Ranking.of(pairs, one, one, one > 0, vectors), np.ones(len(right), bool)
    wanted = np.array([3, 200, 20_000, 250_000])

    ranks = ranking.ranks(np.c_[0 * wanted, wanted - 1], vectors, everyone, ~everyone)

    assert ranks[:2].tolist() == [3, 200]
    assert ranks[2:] == pytest.approx(wanted[2:], rel=0.1)


def test_in_doubt_are_unsure_pairs_and_the_sure_links_that_they_contest():
    pairs = np.array([0, 1, 2, 3]), np.array([0, 0, 1, 2])
    probability = np.array([0.999, 0.2, 0.9999, 0.998])
    ranking = Ranking.of(pairs, probability, probability, probability > 0.5, [np.ones((4, 1))] * 2)

    assert ranking.doubts() == pytest.approx([0.2, 0.2, 0.0001, 0.002], abs=1e-6)
