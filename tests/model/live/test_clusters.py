"""Decisions and added entities, in bundles that have duplicates."""

import random
import shutil
from contextlib import closing

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import moalign
from benchmarks.generated.tables import Recipe, lists
from moalign.model.graph.sides import Side
from moalign.model.inference import saving
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import SIDES

QUICK = {"text_model": "none", "width": 32, "steps": 4, "rounds": 3}


def train(frames, bundle):
    return moalign.dedupe(*frames, settings=QUICK, out=bundle, progress=False)


@pytest.fixture(scope="module", params=[1, 2, 3], ids="{} sources".format)
def trained(request, tmp_path_factory):
    frames, true = lists(Recipe("people", mistyped=0.05), 60, 0.6, request.param, seed=1)
    train(frames, bundle := tmp_path_factory.mktemp("list") / "bundle")
    return frames, true, bundle


@pytest.fixture
def bundle(trained, tmp_path):
    return shutil.copytree(trained[2], tmp_path / "bundle")


@pytest.fixture
def aligner(bundle):
    with closing(Aligner.open(bundle, "cpu")) as aligner:
        yield aligner


def largest(aligner, count=2):
    """The ids in each of the largest clusters."""
    groups = aligner.clusters().group_by("cluster_id", maintain_order=True).agg("id")
    return groups["id"].head(count).to_list()


def ids(cluster):
    return {member.id for member in cluster.members}


def decide(aligner, one, other, verdict):
    """Whichever graphs they are of. Gives what undoes it."""
    ends = sorted((aligner.entity(id).graph, id) for id in (one, other))
    within = SIDES[ends[0][0]] if ends[0][0] == ends[1][0] else None
    aligner.decide(ends[0][1], ends[1][1], verdict, within)
    return lambda: aligner.undo(ends[0][1], ends[1][1], within)


def test_align_and_encode_give_the_cluster(aligner):
    (members,) = largest(aligner, 1)
    found = aligner.align(members[0])
    assert ids(found.cluster) == set(members) and found.match in members[1:]
    assert found.cluster.id == aligner.clusters()["cluster_id"][0]
    assert aligner.align(members[0], explain=True).candidates[0].evidence

    (new,) = aligner.encode(SIDES[found.graph], [aligner.record(members[0])])
    assert new.match in members and new.cluster == found.cluster
    assert new.candidates[0].probability > 0.9


def test_a_split_and_a_merge_hold_at_once_and_after_training(aligner, trained, bundle):
    first, second, third = largest(aligner, 3)
    id = aligner.cluster(first[0]).id
    assert ids(aligner.split(first[0])) == {first[0]}
    assert (aligner.cluster(first[1]).id, ids(aligner.cluster(first[1]))) == (id, set(first[1:]))
    assert ids(aligner.merge(second[0], third[0])) == {*second, *third}

    live = aligner.clusters().select("cluster_id", "id").sort("id")
    result = train(trained[0], bundle)
    assert ids(result.align(first[0]).cluster) == {first[0]}
    assert result.align(second[0]).cluster.id == result.align(third[0]).cluster.id
    again = result.clusters().join(live, on="id")
    is_kept = again["cluster_id"] == again["cluster_id_right"]
    assert is_kept.filter(again["id"].is_in(first)).all() and is_kept.mean() > 0.95

    changes = result.diff()
    assert changes.filter(kind="cluster", change="split", cluster_id=id).height == 1
    assert changes.filter(kind="cluster", change="merged").height == 1
    removed = changes.filter(kind="link", change="removed")
    assert first[0] in [*removed["left_id"], *removed["right_id"]]

    assert ids(result.merge(first[0], first[1])) == set(first)


def test_different_holds_through_the_other_members_until_it_is_undone(aligner):
    before, (members,) = (aligner.clusters(), aligner.links()), largest(aligner, 1)
    undo = decide(aligner, members[0], members[1], "different")
    assert members[1] not in ids(aligner.cluster(members[0]))
    undo()
    assert_frame_equal(aligner.clusters(), before[0])
    assert_frame_equal(aligner.links(), before[1], abs_tol=1e-6)


def test_an_added_copy_joins_and_a_removed_one_leaves(aligner):
    (members,) = largest(aligner, 1)
    old, side = aligner.cluster(members[0]), SIDES[aligner.entity(members[0]).graph]
    added = aligner.add(side, "copy", aligner.record(members[0]))
    assert (added.cluster.id, ids(added.cluster)) == (old.id, {*members, "copy"})
    aligner.remove(members[0])
    assert ids(aligner.cluster("copy")) == {*members[1:], "copy"}
    assert aligner.clusters().filter(cluster_id=old.id).height == old.size


def test_evaluate_scores_the_clusters_that_the_pairs_imply(aligner):
    first, second = map(sorted, largest(aligner))
    links = aligner.links().filter(pl.col("left_id").is_in(first + second))
    pairs = links.select("left_id", "right_id").rows()
    found = aligner.evaluate(pairs)
    assert (found.hits_at_1, found.sample.f1, found.pairwise.f1, found.b_cubed.f1) == (1, 1, 1, 1)

    aligner.merge(first[0], second[0])
    a, b, found = len(first), len(second), aligner.evaluate(pairs)
    due = (a * (a - 1) + b * (b - 1)) / ((a + b) * (a + b - 1))
    assert (found.pairwise.precision, found.pairwise.recall) == (pytest.approx(due), 1)
    assert found.b_cubed.precision == pytest.approx((a * a + b * b) / (a + b) ** 2)


def test_any_run_of_changes_leaves_every_view_and_worker_in_agreement(aligner, bundle, monkeypatch):
    monkeypatch.setattr("moalign.model.live.aligner.CHECKPOINT_CHANGES", 30)  # a restart uses one
    rng, known = random.Random(0), [id for own in largest(aligner, 3) for id in own[:4]]
    sides = {id: SIDES[aligner.entity(id).graph] for id in known}
    records, undos = {id: aligner.record(id) for id in known}, {}
    for step in range(50):
        (one, other), luck = rng.sample(sorted(filter(aligner.has, sides)), 2), rng.random()
        if luck < 0.3:
            like = rng.choice(known)
            id = rng.choice([like, f"new {step}"])
            sides[id] = sides[like]
            aligner.add(sides[id], id, records[like])
        elif luck < 0.38:
            aligner.remove(one)
        elif luck < 0.8 or not undos:
            verdict = rng.choice(["same", "different"])
            undos[frozenset((one, other))] = decide(aligner, one, other, verdict)
        else:
            undos.popitem()[1]()

        table = dict(aligner.clusters().select("id", "cluster_id").rows())
        for id in filter(aligner.has, sides):
            found = aligner.align(id)
            assert ids(found.cluster) == {each for each in table if table[each] == found.cluster.id}
            assert found.match is None or table[found.match] == table[id]
        assert all(table[a] == table[b] for a, b, *_ in aligner.links().rows())
        for each in aligner.decisions():
            assert each.verdict == "same" or table.get(each.left, 0) != table.get(each.right, 1)

    with closing(Aligner.open(bundle, "cpu")) as restarted:
        columns = "id", "cluster_id", "probability"
        mine, theirs = (each.clusters().select(columns).sort("id") for each in (aligner, restarted))
        assert_frame_equal(mine, theirs, abs_tol=1e-3)


def test_other_code_derives_the_rest_again(bundle, monkeypatch):
    monkeypatch.setattr(saving, "revision", lambda: "another")
    with closing(Aligner.open(bundle, "cpu")) as aligner:
        (members,) = largest(aligner, 1)
        side = SIDES[aligner.entity(members[0]).graph]
        assert aligner.encode(side, [aligner.record(members[0])])[0].match in members
    assert (bundle / "rebuilt").is_dir()


def test_a_clean_graph_takes_no_decision_within_it(copy_bundle):
    with closing(Aligner.open(copy_bundle(), "cpu")) as aligner:
        with pytest.raises(moalign.InputError, match="duplicates=left"):
            aligner.decide("L1", "L2", "same", Side.LEFT)
        before = aligner.cluster("L1")
        merged = aligner.merge("L1", "R1")
        assert [(m.id, m.probability) for m in merged.members] == [("L1", 1), ("R1", 1)]
        assert set(aligner.clusters().filter(cluster_id=merged.id)["id"]) == {"L1", "R1"}
        aligner.undo("L1", "R1")
        assert aligner.cluster("L1") == before
