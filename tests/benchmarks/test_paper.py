import json
import shutil
import sys

import numpy as np
import pytest

from benchmarks import paper, paper_runs
from benchmarks.paper_runs import DB, EMOJI, Run, altered
from benchmarks.tasks import make_task


@pytest.fixture(scope="module")
def data(tmp_path_factory, sample_folder):
    """The synthetic sample in the place of the emoji."""
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(sample_folder, folder / EMOJI)
    shutil.copy(sample_folder / "test_links.tsv", folder / EMOJI / "links.tsv")
    return folder


def rows(graph, table):
    """A table's rows under the entities' ids."""
    ids = graph.entities["id"]
    return {tuple(ids[x] if isinstance(x, int) else x for x in row) for row in table.iter_rows()}


@pytest.mark.parametrize(
    ("what", "changed", "kept"),
    [("neighbours", "edges", "facts"), ("attributes", "facts", "edges")],
)
def test_interference_replaces_its_share_of_one_kind_of_triple(data, what, changed, kept):
    task = make_task(data / EMOJI)
    noisy = altered(task, Run(EMOJI, 20, interfere=what, replaced=30))
    for graphs in zip(task.graphs, noisy.graphs, strict=True):
        before, after = (rows(graph, getattr(graph, changed)) for graph in graphs)
        assert len(before - after) / len(before) == pytest.approx(0.3, abs=0.02)
        before, after = (rows(graph, getattr(graph, kept)) for graph in graphs)
        assert before == after


def test_deleting_everything_leaves_the_same_links_to_find(data):
    task = make_task(data / EMOJI)
    bare = altered(task, Run(EMOJI, 20, delete="text pictures relations"))
    for side, graph in enumerate(bare.graphs):
        assert graph.facts.height + graph.pictures.height + graph.edges.height == 0
        before, after = (t.graphs[side].entities["id"][t.hidden[:, side]] for t in (task, bare))
        assert before.equals(after)


def test_the_command_writes_up_its_runs_and_does_not_repeat_them(
    data, tmp_path, monkeypatch, capsys
):
    quick = [Run(name, 20, changes="steps=2 text_model=none pictures=0") for name in (EMOJI, DB)]
    monkeypatch.setitem(paper_runs.ALONE, EMOJI, quick[:1])
    monkeypatch.setitem(paper_runs.PARTS, "alone", {"quick": quick})
    monkeypatch.setattr(sys, "argv", ["paper", str(data), str(tmp_path), "--only", "alone"])
    paper.main()
    assert f"does not hold them: {DB}" in capsys.readouterr().out
    (file,) = (tmp_path / "runs").iterdir()
    first = file.read_text()
    paper.main()
    assert file.read_text() == first  # its times would differ

    scores = json.loads(first)["paper"]
    figures = np.array([scores["mrr"], scores["hits_at_1"], scores["hits_at_10"]]) * 100
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| emoji | {:.1f} / {:.1f} / {:.1f} |".format(*figures) in report
    assert "| MoAlign | 40.9 / 31.8 / 56.4 |" in report
    assert len(list(tmp_path.glob("*.png"))) == 2
