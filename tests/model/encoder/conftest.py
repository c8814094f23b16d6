from dataclasses import replace

import numpy as np
import pytest
import torch

from moalign.model.comparison.comparer import Comparer
from moalign.model.encoder.network import MoAlign
from moalign.model.encoder.tokens import TRAITS, Batch, Triples
from moalign.model.evaluation.synthetic import generate
from moalign.model.features.embedding import Embedder, choose_sources
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side
from moalign.model.settings import Settings
from moalign.model.training.grounding import ground
from moalign.model.training.task import Task

WIDTH, NAMES, TYPE_FEATURES = 8, 10, 5


@pytest.fixture
def small():
    """Settings of a network small enough to work out with loops."""
    return lambda **changes: Settings(**{"width": WIDTH, "role_width": 4, "heads": 2} | changes)


@pytest.fixture
def shaken():
    """Gives a module random weights, so that no identity or zero can hide a mistake."""

    def shake(module):
        for name, weight in module.named_parameters():
            seed = sum(place * byte for place, byte in enumerate(name.encode()))
            noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(seed))
            weight.data = noise * (8 if name.endswith("change") else 0.3)
        return module.eval().requires_grad_(False)

    return shake


@pytest.fixture
def network(small, shaken):
    """Networks with the same random weights wherever they have the same parts."""
    return lambda **changes: shaken(MoAlign(small(**changes), NAMES, TYPE_FEATURES))


@pytest.fixture
def batch():
    """Two entities. The second has one neighbour fewer and one value fewer, and no picture."""
    torch.manual_seed(0)

    def triples(names, types):
        name = torch.tensor(names)
        content, traits = torch.randn(*name.shape, WIDTH), torch.randn(*name.shape, TRAITS)
        return Triples(content, name, traits, torch.tensor(types))

    return Batch(
        torch.randn(2, TYPE_FEATURES),
        torch.randn(2, WIDTH),
        {
            "n": triples([[1, 1, 2], [2, 3, 0]], [[5, 6, 5], [5, 6, 0]]),
            "v": triples([[4], [0]], [[3], [0]]),
            "t": triples([[7, 8], [7, 0]], [[0, 1], [0, 0]]),
        },
    )


@pytest.fixture(scope="session")
def sample():
    """Graphs with neighbours, numbers, text, types and given vectors; seeds; the other links."""
    made = generate(300, seed_share=0.5, vector_width=32)
    graphs = made.graphs()
    seeds, hidden = (
        np.stack([graphs[side].numbers(links[:, side]) for side in Side], axis=1)
        for links in (made.seeds, made.test_links)
    )
    return graphs, seeds, hidden


@pytest.fixture(scope="session")
def grounded(sample):
    """Gives the sample's (task, grounding, own codes) under some settings."""
    graphs, seeds, _ = sample
    embedder = Embedder(choose_sources(graphs, Settings(), "cpu"), "cpu")
    plain = Task.of(graphs, [embedder(graph) for graph in graphs], seeds, Settings(), "cpu")
    comparer = Comparer.fitted(plain.lesson(Beliefs.of(*seeds.T, np.ones(len(seeds)), (300, 300))))

    def make(device="cpu", **changes):
        settings = Settings(**{"width": 64, "steps": 12} | changes)
        task = replace(plain, settings=settings, device=device)
        return task, *ground(task, comparer, seeds)

    return make
