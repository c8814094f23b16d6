import numpy as np
import pytest

from benchmarks.tasks import Task
from moalign.model.evaluation.synthetic import generate
from moalign.model.graph.sides import Side
from moalign.model.settings import Settings
from moalign.model.training.trainer import train


@pytest.fixture(scope="session")
def sample():
    return generate(600, seed_share=0.4, vector_width=16)


@pytest.fixture(scope="session")
def task(sample):
    graphs = sample.graphs()
    seeds, hidden = (
        np.stack([graphs[side].numbers(links[:, side]) for side in Side], axis=1)
        for links in (sample.seeds, sample.test_links)
    )
    return Task(graphs, seeds, hidden)


@pytest.fixture(scope="session")
def small():
    """A narrow encoder: these tests are about the matcher."""
    return Settings(width=32, steps=4, rounds=4, text_model="none", picture_model="patches")


@pytest.fixture(scope="session")
def trained(task, small):
    return train(task.graphs, task.seeds, small, device="cpu")
