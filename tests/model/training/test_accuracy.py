"""Floors on real data, about a point under what the defaults reach on these splits."""

import pytest

from benchmarks.tasks import make_task, mark
from moalign.model.settings import Settings
from moalign.model.training.trainer import train


@pytest.mark.parametrize(
    ("name", "options", "hits_at_1", "f1"),
    [
        ("abt-buy", {}, 0.965, 0.965),
        ("abt-buy", {"seeds": 0}, 0.96, 0.96),
        ("abt-buy", {"drop": 0.7}, 0.93, 0.86),
        ("countries", {}, 0.99, 0.96),
        ("openea-d-w", {}, 0.73, 0.77),
    ],
    ids=str,
)
def test_the_defaults_keep_their_accuracy(data_folder, name, options, hits_at_1, f1):
    task = make_task(data_folder / name, **options)

    marks = mark(train(task.graphs, task.seeds, Settings(), device="cpu"), task)

    assert marks.whole.hits_at_1 >= hits_at_1
    assert marks.links.f1 >= f1
    assert marks.links.calibration_error <= 0.08
