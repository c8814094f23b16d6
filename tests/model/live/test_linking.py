import random
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from moalign.model.errors import InputError
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.live.aligner import Aligner
from moalign.model.live.errors import NotFoundError
from moalign.model.live.model import Model
from moalign.model.live.overlay import NEGLIGIBLE
from moalign.model.readers.read import read_graphs
from moalign.model.training.trainer import train

LEFT, RIGHT = Side


@pytest.fixture(scope="module")
def sharing(sample_folder, trained_bundle, quick_settings):
    """A version that lets many left entities share a right one."""
    version = Model.open(trained_bundle, device="cpu").version
    settings = quick_settings.model_copy(update={"many_to_one": True, "steps": 5})
    return train(read_graphs([sample_folder]).graphs, version.seeds, settings, device="cpu")


def matches(aligner, *ids):
    return [aligner.align(id).match for id in ids]


def candidates(aligner, id):
    return {c.id: c for c in aligner.align(id, top_k=1000).candidates}


def ranking(aligner):
    return aligner.links(top=1000).sort("left_id", maintain_order=True)


def by_pair(aligner):
    return ranking(aligner).sort("left_id", "right_id")


def test_a_removal_frees_the_partner_for_a_new_entity(aligner, sure):
    left, right = sure[0]
    record = aligner.record(left)
    aligner.remove(left)
    assert not aligner.has(left)
    assert left not in candidates(aligner, right)
    assert left not in ranking(aligner)["left_id"]
    assert aligner.add(LEFT, "new", record).match == right
    assert matches(aligner, right) == ["new"]


def test_a_duplicate_waits_until_the_partner_is_freed(aligner, sure):
    left, right = sure[0]
    added = aligner.add(LEFT, "copy", aligner.record(left))
    assert (added.match, added.candidates[0].id, added.candidates[0].linked_to) == (
        None,
        right,
        left,
    )
    assert list(candidates(aligner, right))[:2] == [left, "copy"]
    aligner.decide(left, right, "different")
    assert matches(aligner, right, "copy") == ["copy", right]
    aligner.undo(left, right)
    assert matches(aligner, right, "copy") == [left, None]


def test_an_edit_does_not_lose_the_link_to_a_waiting_duplicate(aligner, sure):
    left, right = sure[0]
    record = aligner.record(left)
    aligner.add(LEFT, "copy", record)
    assert aligner.add(LEFT, left, replace(record, types=())).match == right


def test_two_added_entities_find_each_other(aligner, sure):
    # Without pictures: in the sample, a free stranger may have a picture that is much the same.
    records = [replace(aligner.record(id), pictures=()) for id in sure[0]]
    for id in sure[0]:
        aligner.remove(id)
    aligner.add(LEFT, "new left", records[LEFT])
    assert aligner.add(RIGHT, "new right", records[RIGHT], explain=True).candidates[0].evidence
    assert matches(aligner, "new left", "new right") == ["new right", "new left"]


def test_new_content_ends_a_models_link_but_not_a_seed(aligner, sure, seed):
    other = aligner.record(sure[1][0])
    assert aligner.add(LEFT, sure[0][0], other).match is None
    assert aligner.align(sure[0][1]).match != sure[0][0]
    kept = aligner.add(LEFT, seed[0], other)
    assert (kept.match, kept.source, kept.candidates[0].probability) == (seed[1], "seed", 1)


def test_same_overrules_the_model_and_a_seed(aligner, sure, seed):
    left, right = sure[0]
    aligner.decide(left, seed[1], "same")
    decided = aligner.align(left)
    assert (decided.match, decided.source) == (seed[1], "decision")
    assert [(c.id, c.probability) for c in decided.candidates[:2]] == [(seed[1], 1), (right, 0)]
    assert matches(aligner, seed[1]) == [left]
    assert left not in matches(aligner, right)
    assert seed[1] not in matches(aligner, seed[0])


def test_a_later_same_stands_in_for_an_earlier_one_until_it_is_undone(aligner):
    aligner.decide("L1", "R1", "same")
    aligner.decide("L1", "R2", "same")
    assert matches(aligner, "L1", "R2") == ["R2", "L1"]
    assert matches(aligner, "R1") != ["L1"]
    aligner.undo("L1", "R2")
    assert matches(aligner, "L1", "R1") == ["R1", "L1"]
    assert [(d.left, d.right) for d in aligner.decisions()] == [("L1", "R1")]
    with pytest.raises(NotFoundError, match="no decision"):
        aligner.undo("L1", "R2")


def test_undo_restores_every_link_and_probability(aligner, sure, seed):
    before = ranking(aligner)
    doubtful = aligner.links(top=2).filter(accepted=False).sort("probability").tail(4)
    for pair in [
        sure[0],
        sure[-1],
        seed,
        ("L1", "R1"),
        *doubtful.select("left_id", "right_id").rows(),
    ]:
        for verdict in "same", "different":
            aligner.decide(*pair, verdict)
            assert (aligner.align(pair[0]).match == pair[1]) == (verdict == "same")
            aligner.undo(*pair)
    assert_frame_equal(ranking(aligner), before)


def test_a_decision_disturbs_only_the_rankings_that_it_visibly_moves(aligner, sure):
    aligner.decide(*sure[0], "same")
    assert {id for _, id in aligner._live.touched} >= set(sure[0])
    assert len(aligner._live.touched) < len(candidates(aligner, sure[0][0]))


def test_a_refused_entity_is_not_kept(aligner, bundle):
    with pytest.raises(InputError):
        aligner.add(LEFT, "L1", Record())
    assert not aligner.entity("L1").added
    assert not (bundle / "journal.sqlite").exists()


@pytest.mark.parametrize("many_to_one", [False, True])
def test_any_run_of_changes_leaves_every_view_and_worker_in_agreement(
    bundle, sure, sharing, many_to_one, monkeypatch
):
    monkeypatch.setattr("moalign.model.live.aligner.CHECKPOINT_CHANGES", 25)  # a restart uses one
    if many_to_one:
        save(sharing, bundle)
    writer, follower = Aligner.open(bundle, "cpu"), Aligner.open(bundle, "cpu")
    rng = random.Random(0)
    pools = [
        [*ids, f"new {side}", f"newer {side}"]
        for side, ids in zip(Side, zip(*sure[:2], *sure[-2:], strict=True), strict=True)
    ]
    records = [[writer.record(id) for id in pool[:4]] for pool in pools]
    for _ in range(60):
        side, pair, luck = (
            rng.choice(list(Side)),
            [rng.choice(pool) for pool in pools],
            rng.random(),
        )
        if luck < 0.35:
            writer.add(side, pair[side], rng.choice(records[side]))
        elif luck < 0.45 and writer.has(pair[side]):
            writer.remove(pair[side])
        elif luck < 0.7 and all(map(writer.has, pair)):
            writer.decide(*pair, rng.choice(["same", "different"]))
        elif decisions := writer.decisions():
            decision = rng.choice(decisions)
            writer.undo(decision.left, decision.right)
        check_agreement(writer, pools, many_to_one)

    assert follower.is_stale and (bundle / "checkpoint.json").exists()
    with closing(Aligner.open(bundle, "cpu")) as restarted:
        follower.refresh()
        for other in follower, restarted:
            # Copies of one record tie, and rounding in another batch may order them otherwise.
            assert_frame_equal(by_pair(other), by_pair(writer), abs_tol=1e-3)

    # Rankings that were left as trained must be what working them out in full would give.
    as_trained = ranking(follower)
    follower._live.touched.update((LEFT, id) for id in follower.embeddings(LEFT)[0]["id"])
    assert_frame_equal(ranking(follower), as_trained, abs_tol=1e-3)


def check_agreement(aligner, pools, many_to_one):
    links = aligner.links().select("left_id", "right_id").rows()
    assert all(aligner.has(id) for link in links for id in link)
    assert max(Counter(left for left, _ in links).values()) == 1
    assert many_to_one or max(Counter(right for _, right in links).values()) == 1
    forbidden = {(d.left, d.right) for d in aligner.decisions() if d.verdict == "different"}
    assert not forbidden & set(links)
    for side in Side:
        for id in filter(aligner.has, pools[side]):
            partners = [pair[side.other] for pair in links if pair[side] == id]
            assert aligner.align(id).match in (partners or [None])
            for other in aligner.align(id).candidates:
                back = candidates(aligner, other.id)[id]
                assert back.probability == pytest.approx(other.probability, abs=NEGLIGIBLE)
                assert other.id not in partners or other.probability > 0.5


def test_many_to_one_lets_a_duplicate_share_the_partner(bundle, sure, sharing):
    save(sharing, bundle)
    (left, right), shared = sure[0], Aligner.open(bundle, "cpu")
    assert shared.add(LEFT, "copy", shared.record(left)).match == right
    shared.decide("L1", right, "same")
    assert matches(shared, left, "copy", "L1") == [right] * 3
