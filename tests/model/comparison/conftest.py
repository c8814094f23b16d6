import numpy as np
import polars as pl
import pytest

from moalign.model.comparison.comparer import Comparer
from moalign.model.features.content import Content
from moalign.model.graph.beliefs import Beliefs
from moalign.model.settings import Settings
from moalign.model.training.task import Task


@pytest.fixture(scope="session")
def fitted():
    """The profiles and comparer of graphs whose `linked` ids are the same entity on both sides."""

    def fit(graphs, linked=(), are_seeds=False):
        contents, seeds = [Content({}, pl.DataFrame(), {})] * 2, np.zeros((0, 2), np.int64)
        task = Task.of(graphs, contents, seeds, Settings(), "cpu")
        ends = [graph.numbers(linked) for graph in graphs]
        beliefs = Beliefs.of(*ends, np.ones(len(linked)), task.sizes)
        lesson = task.lesson(beliefs, np.stack(ends, axis=1) if are_seeds else seeds)
        return task.profiles, Comparer.fitted(lesson)

    return fit
