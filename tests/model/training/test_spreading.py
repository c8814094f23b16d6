"""Graphs with nothing but relations, and very few seeds."""

import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy import by_vectors
from benchmarks.tasks import Task, make_task, mark
from moalign.model.evaluation.synthetic import generate
from moalign.model.features.embedding import Embedder, choose_sources
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph
from moalign.model.training import self_training
from moalign.model.training.trainer import task_of, train

ENTITIES, EDGES, RELATIONS, SEEDS = 1200, 3000, 30, 60


@pytest.fixture(scope="module")
def sparse():
    """Each graph has four in five of the edges of one random graph, under names of its own."""
    rng = np.random.default_rng(0)
    head, tail = rng.integers(ENTITIES, size=(2, EDGES))
    relation, graphs, numbers = rng.integers(RELATIONS, size=EDGES), [], []
    for side in Side:
        ids = pl.Series([f"{side}{n}" for n in rng.permutation(ENTITIES)])
        names = [f"{side}{n}" for n in relation]
        edges = pl.DataFrame(
            {"head": ids.gather(head), "relation": names, "tail": ids.gather(tail)}
        )
        graphs.append(build_graph(Tables(edges=edges.filter(rng.random(EDGES) < 0.8)), side))
        numbers.append(graphs[-1].numbers(ids))
    links = np.stack(numbers, axis=1)
    return Task(tuple(graphs), *np.split(links[(links >= 0).all(axis=1)], [SEEDS]))


def test_a_few_seeds_give_many_right_guesses_and_wrong_seeds_none(data_folder, small):
    real = make_task(data_folder / "openea-d-w", seeds=0.02)
    contents = [*map(Embedder(choose_sources(real.graphs, small, "cpu"), "cpu"), real.graphs)]
    task, nothing = task_of(real.graphs, contents, small, "cpu", None), real.seeds[:0]

    def guesses(seeds):
        guessed = self_training.opening(task.given(seeds, nothing, nothing)).decided
        return set(zip(guessed.left.tolist(), guessed.right.tolist(), strict=True))

    found, true = guesses(real.seeds), set(map(tuple, np.r_[real.seeds, real.hidden].tolist()))
    assert len(found) > 5 * len(real.seeds)
    assert len(found & true) > 0.95 * len(found)
    assert not guesses(np.c_[real.seeds[:, 0], np.roll(real.seeds[:, 1], 1)])


def test_relations_alone_are_enough_with_few_seeds(sparse, small):
    assert mark(train(sparse.graphs, sparse.seeds, small, device="cpu"), sparse).links.f1 > 0.95


def test_nothing_spreads_from_seeds_that_are_all_wrong(sparse, small):
    wrong = np.c_[sparse.seeds[:, 0], np.roll(sparse.seeds[:, 1], 1)]
    settings = small.model_copy(update={"rounds": 30})
    found = train(sparse.graphs, wrong, settings, device="cpu").version.summary.links
    assert found <= 0.01 * len(sparse.hidden)


@pytest.mark.parametrize("entities", [600, 1200])
def test_where_all_parts_look_alike_wrong_links_do_not_confirm_each_other(entities, small):
    sample = generate(entities, vector_width=4)
    graphs = tuple(build_graph(Tables(edges=sample.edges[side]), side) for side in Side)
    links = np.stack([graphs[side].numbers(sample.test_links[:, side]) for side in Side], axis=1)
    task = Task(graphs, *np.split(links[(links >= 0).all(axis=1)], [SEEDS]))
    settings = small.model_copy(update={"rounds": 30})
    version = train(graphs, task.seeds, settings, device="cpu").version
    ranking, true = version.ranking, set(map(tuple, links.tolist()))
    true |= set(zip(*(graphs[side].numbers(sample.seeds[:, side]) for side in Side), strict=True))
    sure = ranking.accepted & (ranking.probability > 0.9)
    wrong = set(zip(ranking.left[sure], ranking.right[sure], strict=True)) - true
    assert len(wrong) <= 0.03 * len(true)


def test_rounds_is_a_cap(sparse, small, monkeypatch):
    plans = []

    def decide(task, state, labels, plan, real=self_training.decide):
        plans.append(plan)
        return real(task, state, labels, plan)

    monkeypatch.setattr(self_training, "decide", decide)
    monkeypatch.setattr(self_training, "GROWTH_NOISE", -ENTITIES)  # as if they never settled
    train(sparse.graphs, sparse.seeds, small.model_copy(update={"rounds": 6}), device="cpu")
    assert sum(plan.teaches for plan in plans) == 6


def test_the_nearest_exported_vector_is_as_good_as_the_links(trained, task):
    assert by_vectors(trained, task) >= mark(trained, task).links.recall - 0.05
