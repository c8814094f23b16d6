import numpy as np
import pytest

from moalign.model.comparison.protocol import NO_CEILING
from moalign.model.graph.sides import Duplicates, Side
from moalign.model.resolution import overlap
from moalign.model.resolution.assignment import Assignment
from moalign.model.scoring import label_noise
from moalign.model.scoring.holdout import Holdout
from moalign.model.training.estimates import estimate

COUNT, PARTNERED = 2000, 600


@pytest.fixture
def scored():
    """Each entity has two candidates. The first 600 have their partner among them."""
    rng, entities = np.random.default_rng(0), np.arange(COUNT)
    left = np.repeat(entities, 2)
    right = np.stack([entities, (entities + 1) % COUNT], axis=1).ravel()
    log_odds = rng.normal(np.where((left == right) & (left < PARTNERED), 1, -7), 1)
    labels = np.stack([entities[:PARTNERED:2]] * 2, axis=1)
    assignment = Assignment.of(
        left, right, log_odds, np.ones(len(left), bool), Duplicates(left=True)
    )
    return Holdout(labels, (COUNT, COUNT), (Side.LEFT,)), (left, right), log_odds, assignment


def test_held_out_seeds_show_how_many_partners_the_probabilities_miss(scored):
    holdout, pairs, log_odds, assignment = scored
    claimed, questions = assignment.probability.sum(), holdout.questions(pairs, assignment.free)

    assert claimed < 0.75 * PARTNERED
    partnered, _ = holdout.overlap(questions, log_odds, claimed, [COUNT, COUNT])
    assert partnered == pytest.approx(PARTNERED, rel=0.05)


def test_a_shift_makes_timid_probabilities_add_up_to_the_partners(scored):
    _, pairs, log_odds, assignment = scored
    usable = np.ones(len(log_odds), bool)

    contest = overlap.Contest.of(
        pairs, log_odds, np.full(len(usable), NO_CEILING), usable, Duplicates()
    )
    shift = contest.shift_for(PARTNERED, assignment.links)

    total = Assignment.of(*pairs, log_odds + shift, usable, Duplicates()).probability.sum()
    assert total == pytest.approx(PARTNERED, rel=0.03)


@pytest.mark.parametrize("partnered", [0, 40, 600, COUNT])
def test_likelihood_ratios_alone_tell_the_overlap(partnered):
    rng, gap = np.random.default_rng(0), 6  # between the scores of links and of strangers
    scores = rng.normal(0, 1, (COUNT, COUNT)) + np.diag(gap * (np.arange(COUNT) < partnered))
    pairs = np.nonzero(scores > 2)
    ratios, usable = gap * scores[pairs] - gap**2 / 2, np.ones(len(pairs[0]), bool)
    contest = overlap.Contest.of(
        pairs, ratios, np.full(len(usable), NO_CEILING), usable, Duplicates()
    )

    _, found = overlap.by_ratios(contest, [COUNT, COUNT])

    assert found.mean == pytest.approx(partnered, rel=0.05, abs=6)


def test_a_range_is_wide_when_little_is_known():
    def width(links, held):
        found = estimate(links, 0.9 * links, 0.5, overlap.Count(links, 1), held)
        assert found.precision_range[0] < found.precision < found.precision_range[1]
        return found.precision_range[1] - found.precision_range[0]

    assert width(5, held=0) > 2 * width(5000, held=0) > 8 * width(5000, held=1500)


def test_a_held_out_seed_is_scored_by_the_fold_that_never_saw_it():
    holdout = Holdout(np.array([[5, 5], [6, 6]]), (9, 9), tuple(Side))
    scores = np.tile(np.array([0, 3, 9], np.float32), (3, 1))

    assert holdout.blind(scores, ([5, 0, 0], [0, 6, 0])) == pytest.approx([0, 3, 4])


def test_seeds_that_score_like_random_pairs_are_doubted_only_if_there_are_such():
    rng = np.random.default_rng(0)
    chance, right, wrong = rng.normal(0, 1, 4000), rng.normal(6, 1, 950), rng.normal(0, 1, 50)

    trust = label_noise.trust(np.r_[right, wrong], chance)

    assert trust[:950].min() > 0.9
    assert np.mean(trust[950:] < label_noise.DOUBTFUL) > 0.7
    assert label_noise.trust(right, chance).min() == 1
