"""Floors on real data, about a point under what the defaults reach on these splits."""

import numpy as np
import pytest

from benchmarks.shapes import SHAPES, Run
from benchmarks.tasks import make_task, mark, shaped_task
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
        ("fb15k-db15k", {}, 0.875, 0.9),
        ("fb15k-db15k", {"seeds": 0}, 0.86, 0.88),
    ],
    ids=str,
)
def test_the_defaults_keep_their_accuracy(data_folder, name, options, hits_at_1, f1):
    task = make_task(data_folder / name, **options)

    marks = mark(train(task.graphs, task.seeds, Settings(), device="cpu"), task)

    assert marks.whole.hits_at_1 >= hits_at_1
    assert marks.links.f1 >= f1
    assert marks.links.calibration_error <= 0.08


@pytest.mark.parametrize(
    ("name", "shape", "f1"),
    [
        ("tmdb-tvdb", "toy", 0.85),
        ("people", "lookup", 0.8),
        ("people", "tenth", 0.8),
        ("names-Hospital", "half", 0.85),
    ],
)
def test_small_and_partial_overlaps_are_found(data_folder, name, shape, f1):
    run = Run.of(shaped_task(data_folder / name, SHAPES[shape], split=1), Settings())

    assert run.f1 >= f1
    assert np.sum(run.probability[~run.is_right] >= 0.9) <= 0.02 * run.hidden + 1


@pytest.mark.parametrize("name", ["people", "names-Award"])
def test_tables_with_nothing_in_common_get_next_to_no_links(data_folder, name):
    run = Run.of(shaped_task(data_folder / name, SHAPES["none"], split=1), Settings())

    assert run.wrong <= 0.005 * run.lefts
