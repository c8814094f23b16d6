"""The queue and the overview."""

import polars as pl
import pytest

from moalign.model.graph.sides import Side
from moalign.model.live import review
from moalign.model.live.aligner import Aligner


@pytest.fixture
def aligner(bundle):
    return Aligner.open(bundle)


def ids(pairs):
    return [(pair.left, pair.right) for pair in pairs]


def test_usefulness_is_the_chance_of_being_wrong_and_54_neighbours_double_it():
    use = review.usefulness(
        probability=pl.Series([0.9, 0.3, 0.3]),
        accepted=pl.Series([True, False, False]),
        degree=pl.Series([0, 0, 54]),
    )
    assert use.to_list() == pytest.approx([0.1, 0.3, 0.6], abs=0.001)


def test_the_queue_starts_where_the_model_errs(aligner, gold_links):
    def mistakes(pairs):
        linked = [review.standing(aligner, *pair) == "linked" for pair in pairs]
        return sum(
            is_linked != (pair in gold_links) for pair, is_linked in zip(pairs, linked, strict=True)
        )

    pairs = ids(pair for pair in review.queue(aligner, 1000) if not pair.note)
    quarter = len(pairs) // 4
    assert mistakes(pairs[:quarter]) > mistakes(pairs[quarter:])


def test_the_queue_holds_no_trusted_seed_and_no_entity_twice(aligner):
    pairs = ids(review.queue(aligner, 1000))
    assert ("L4", "R255") not in pairs
    assert len({left for left, _ in pairs}) == len({right for _, right in pairs}) == len(pairs)


@pytest.mark.parametrize("verdict", ["same", "different"])
def test_a_judged_pair_leaves_the_queue_until_the_verdict_is_undone(aligner, verdict):
    [pair] = ids(review.queue(aligner, 1))
    aligner.decide(*pair, verdict)
    assert pair not in ids(review.queue(aligner, 1000))
    assert review.standing(aligner, *pair) == verdict
    aligner.undo(*pair)
    assert ids(review.queue(aligner, 1)) == [pair]


def test_a_pair_judged_different_stays_in_reach_from_both_entities(aligner):
    aligner.decide("L99", "R210", "different")
    for id, side in (("L99", Side.LEFT), ("R210", Side.RIGHT)):
        last = review.candidates(aligner, id, side, 3)[-1]
        assert (last.left, last.right, last.verdict) == ("L99", "R210", "different")


def test_the_overview_follows_decisions_and_removals(aligner):
    before = review.overview(aligner)
    assert (before.left.entities, before.left.linked) == (300, before.links)
    assert sum(before.spread.accepted) == before.links - before.summary.seeds

    aligner.decide("L164", "R154", "same")
    aligner.remove("L99", Side.LEFT)
    after = review.overview(aligner)
    assert (after.left.entities, after.right.entities) == (299, 300)
    assert (after.same, after.different) == (1, 0)
    assert sum(after.spread.accepted) == after.links - before.summary.seeds - 1


def test_rivals_are_the_links_that_a_verdict_of_same_would_replace(aligner):
    aligner.decide("L99", "R210", "same")
    assert review.rivals(aligner, "L99", "R210") == []
    found = [(each.graph, each.id, each.linked) for each in review.rivals(aligner, "L99", "R255")]
    assert found == [("right", "R210", True), ("left", "L4", True)]
