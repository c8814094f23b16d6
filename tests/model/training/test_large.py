"""What large graphs get, forced on small ones: parts, arrays on disk, and thrifty rounds."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from benchmarks.tasks import mark
from moalign.model.compute.workers import Threads
from moalign.model.training.trainer import train


@dataclass
class Watched(Threads):
    """Notes how many entities each worker's share holds."""

    shared: list = field(default_factory=list)

    def share(self, value):
        self.shared.append(len(value.profiles))
        return super().share(value)


def assert_same_scores(one, other):
    ours, theirs = (
        dict(zip(zip(r.left.tolist(), r.right.tolist(), strict=True), r.probability, strict=True))
        for r in (one.version.ranking, other.version.ranking)
    )
    gaps = [abs(ours.get(pair, 0) - theirs.get(pair, 0)) for pair in ours | theirs]
    assert np.mean(np.array(gaps) > 0.02) < 0.001  # sums are rounded in another order


def test_four_parts_score_as_one_piece_and_no_worker_is_handed_more(task, small, trained):
    workers, settings = Watched(), small.model_copy(update={"parts": 4})

    parted = train(task.graphs, task.seeds, settings, device="cpu", cluster=workers)

    assert max(workers.shared) == len(task.graphs[0]) / 4
    assert_same_scores(parted, trained)


def test_arrays_on_disk_and_small_blocks_change_no_score(task, small, trained, monkeypatch):
    monkeypatch.setattr("moalign.index.disk.LEAST_BYTES", 2**12)
    for module in ("compute.sparse", "features.facts"):
        monkeypatch.setattr(f"moalign.model.{module}.BLOCK", 3000)
    for module in ("features.profiles", "features.signature", "encoder.anchors"):
        monkeypatch.setattr(f"moalign.model.{module}.BLOCK", 250)

    assert_same_scores(train(task.graphs, task.seeds, small, device="cpu"), trained)


def test_a_large_graph_whose_partners_are_found_weighs_few_pairs_and_links_as_well(
    task, small, trained, monkeypatch
):
    monkeypatch.setattr("moalign.model.training.self_training.LARGE", 100)

    thrifty = train(task.graphs, task.seeds, small, device="cpu")

    assert len(thrifty.version.ranking.left) < len(trained.version.ranking.left) / 2
    assert mark(thrifty, task).links.f1 == pytest.approx(mark(trained, task).links.f1, abs=0.01)


def test_a_large_graph_with_partners_yet_to_find_is_searched_in_full(task, small, monkeypatch):
    dropped = ("facts", "picture_vectors", "text_vectors")
    graphs = [
        replace(g, **{name: getattr(g, name).clear() for name in dropped}) for g in task.graphs
    ]
    monkeypatch.setattr("moalign.model.training.self_training.LARGE", 100)

    thrifty, thorough = (
        train(graphs, task.seeds, small.model_copy(update={"thrifty": each}), device="cpu").version
        for each in (True, False)
    )

    assert thrifty.summary.expected.recall < 0.95
    assert len(thrifty.ranking.left) > 0.9 * len(thorough.ranking.left)
