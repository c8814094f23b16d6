"""The queue and the overview."""

import polars as pl
import pytest

import moalign
from moalign.model.graph.sides import Side
from moalign.model.live import review
from moalign.model.live.aligner import Aligner
from moalign.model.live.errors import ConflictError
from moalign.model.live.queue import queue, usefulness
from moalign.model.live.results import Author


@pytest.fixture
def aligner(bundle):
    return Aligner.open(bundle)


def ids(pairs):
    return [(pair.left, pair.right) for pair in pairs]


def test_usefulness_is_the_chance_of_being_wrong_and_54_neighbours_double_it():
    use = usefulness(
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

    pairs = ids(pair for pair in queue(aligner, 1000).pairs if pair.reason == "informative")
    quarter = len(pairs) // 4
    assert mistakes(pairs[:quarter]) > mistakes(pairs[quarter:])


def test_the_queue_holds_no_trusted_seed_and_no_entity_twice(aligner):
    pairs = ids(queue(aligner, 1000).pairs)
    assert ("L4", "R255") not in pairs
    assert len({left for left, _ in pairs}) == len({right for _, right in pairs}) == len(pairs)


@pytest.mark.parametrize("verdict", ["same", "different"])
def test_a_judged_pair_leaves_the_queue_until_the_verdict_is_undone(aligner, verdict):
    [pair] = ids(queue(aligner, 1).pairs)
    aligner.decide(*pair, verdict)
    assert pair not in ids(queue(aligner, 1000).pairs)
    assert review.standing(aligner, *pair) == verdict
    aligner.undo(*pair)
    assert ids(queue(aligner, 1).pairs) == [pair]


def test_a_pair_judged_different_stays_in_reach_from_both_entities(aligner):
    aligner.decide("L99", "R210", "different")
    for id, side in (("L99", Side.LEFT), ("R210", Side.RIGHT)):
        last = review.candidates(aligner, id, side, 3)[-1]
        assert (last.left, last.right, last.status) == ("L99", "R210", "different")


def test_the_overview_follows_decisions_and_removals(aligner):
    before = review.overview(aligner)
    assert (before.left.entities, before.left.linked) == (300, sum(before.links.values()))
    assert sum(before.spread.accepted) == before.links["model"]

    aligner.decide("L164", "R154", "same")
    aligner.remove("L99", Side.LEFT)
    after = review.overview(aligner)
    assert (after.left.entities, after.right.entities) == (299, 300)
    assert (after.same, after.different) == (1, 0)
    assert sum(after.spread.accepted) == after.links["model"]


def test_rivals_are_the_links_that_a_verdict_of_same_would_replace(aligner):
    aligner.decide("L99", "R210", "same")
    assert review.rivals(aligner, "L99", "R210") == []
    found = [(each.graph, each.id, each.linked) for each in review.rivals(aligner, "L99", "R255")]
    assert found == [("right", "R210", True), ("left", "L4", True)]


def test_a_random_sample_of_the_links_measures_their_precision(aligner, gold_links):
    sampled = [each for each in queue(aligner, 100).pairs if each.reason == "sample"]
    assert len(sampled) == 20 and queue(aligner, 1).audit.precision is None
    for place, pair in enumerate(ids(sampled)):
        aligner.decide(*pair, "different" if place < 2 else "same")
    found = queue(aligner, 1).audit
    assert (found.judged, found.precision) == (20, 0.9)
    assert found.precision_range == pytest.approx((0.738, 0.966), abs=0.001)


def test_of_two_workers_only_one_overrides_what_neither_has_seen(aligner, bundle):
    other = Aligner.open(bundle)
    aligner.decide("L99", "R210", "same", author=Author("first"))
    for pair, verdict in ((("L99", "R210"), "different"), (("L99", "R1"), "same")):
        with pytest.raises(ConflictError, match="first has decided") as refusal:
            other.decide(*pair, verdict, author=Author("second"))
    seen = refusal.value.decisions[0].revision
    other.decide("L99", "R1", "same", author=Author("second", seen))
    assert [(each.by, each.replaced) for each in other.decisions()] == [
        ("second", False),
        ("first", True),
    ]


@pytest.mark.parametrize(
    ("query", "id"),
    [
        ("Trinadad", "tt"),
        ("Deutschland", "de"),
        ("lodz", "pl"),
        ("dong", "vn"),
        ("tromso", "no"),
        ("diyarbakir", "tr"),
    ],
)
def test_search_finds_any_name_however_plainly_it_is_typed(places, query, id):
    assert places.search(query, Side.LEFT)[0].id == id


@pytest.fixture(scope="module")
def places():
    names = {
        "tt": "Trinidad and Tobago",
        "de": "Germany",
        "pl": "Łódź",
        "vn": "Đồng Hới",
        "no": "Tromsø",
        "tr": "Diyarbak\u0131r",
    }
    table = pl.DataFrame(
        {
            "id": [*names],
            "name": [*names.values()],
            "native_name": [None, "Deutschland", *[None] * 4],
        }
    )
    return moalign.link(table, table.drop("native_name"), settings={"text_model": "none"})._aligner


def test_weighing_only_the_most_doubtful_gives_the_same_first_pairs(aligner, monkeypatch):
    whole = queue(aligner, 4)
    monkeypatch.setattr("moalign.model.live.queue.WEIGHED", 25)
    assert ids(queue(aligner, 4).pairs) == ids(whole.pairs)

    monkeypatch.setattr("moalign.model.live.queue.WEIGHED", 1)
    assert 1 < queue(aligner, 4).remaining <= whole.remaining
