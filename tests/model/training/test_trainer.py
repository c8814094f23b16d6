from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.tasks import Task, mark, tables_of
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.live.model import Model
from moalign.model.readers.build import Tables, build_graph
from moalign.model.readers.records import edited, record_of
from moalign.model.training.trainer import train


def links_of(trained):
    ranking = trained.version.ranking
    return set(map(tuple, np.c_[ranking.left, ranking.right][ranking.accepted].tolist()))


def test_links_are_accurate_one_to_one_and_as_good_as_announced(trained, task):
    marks, links, expected = (
        mark(trained, task),
        links_of(trained),
        trained.version.summary.expected,
    )

    assert marks.whole.hits_at_1 > 0.93
    assert marks.links.calibration_error < 0.05
    assert len(links) == len({a for a, _ in links}) == len({b for _, b in links})
    assert links >= set(map(tuple, task.seeds.tolist()))
    assert expected.precision == pytest.approx(marks.links.precision, abs=0.05)
    assert expected.recall == pytest.approx(marks.links.recall, abs=0.06)


def test_ids_and_row_order_change_nothing(trained, task, small):
    rng, graphs, numbers = np.random.default_rng(1), [], []
    for side, graph in zip(Side, task.graphs, strict=True):
        ids = pl.Series("id", [f"x{n}" for n in rng.permutation(len(graph))])
        tables = tables_of(graph, ids, np.ones(len(graph), bool))
        shuffled = {
            name: table.sample(fraction=1, shuffle=True, seed=1)
            for name, table in vars(tables).items()
            if isinstance(table, pl.DataFrame)
        }
        graphs.append(build_graph(replace(tables, **shuffled), side))
        numbers.append(graphs[side].numbers(ids))
    seeds = np.stack([numbers[side][task.seeds[::-1, side]] for side in Side], axis=1)

    again = train(graphs, seeds, small, device="cpu")

    np.testing.assert_array_equal(
        again.version.ranking.probability, trained.version.ranking.probability
    )
    assert links_of(again) == {(numbers[0][a], numbers[1][b]) for a, b in links_of(trained)}


def test_a_saved_version_ranks_and_places_as_it_did(trained, task, tmp_path):
    save(trained, tmp_path)
    loaded = Model.open(tmp_path, device="cpu").predictor
    records = [record_of(task.graphs[0], entity) for entity in task.hidden[:5, 0].tolist()]

    assert loaded.version.summary == trained.version.summary
    assert links_of(loaded) == links_of(trained)
    for a, b in zip(*(v.predict(Side.LEFT, records) for v in (trained, loaded)), strict=True):
        np.testing.assert_allclose(a.probability, b.probability, atol=1e-6)


def test_without_seeds_it_starts_from_rare_text(task, small):
    unseeded = Task(task.graphs, task.seeds[:0], np.r_[task.seeds, task.hidden])

    trained = train(task.graphs, unseeded.seeds, small, device="cpu")

    assert mark(trained, unseeded).links.f1 > 0.88
    low, high = trained.version.summary.expected.recall_range
    assert low <= mark(trained, unseeded).links.recall <= high
    assert not trained.version.summary.warnings


def test_with_nothing_to_go_on_nothing_is_linked(task, small):
    bare = [
        build_graph(Tables(edges=tables_of(g, g.entities["id"], np.ones(len(g), bool)).edges), side)
        for side, g in zip(Side, task.graphs, strict=True)
    ]

    assert not links_of(train(bare, task.seeds[:0], small, device="cpu"))


def test_wrong_seeds_are_named_and_decisions_are_obeyed(trained, task, small):
    seeds = task.seeds.copy()
    seeds[:12, 1] = np.roll(seeds[:12, 1], 1)
    forbidden = np.array(sorted(links_of(trained) & set(map(tuple, task.hidden.tolist())))[:2])

    noisy = train(task.graphs, seeds, small, certain=seeds[:2], forbidden=forbidden, device="cpu")

    doubted = {task.graphs[0].number(seed.left) for seed in noisy.version.summary.doubtful_seeds}
    assert len(doubted & set(seeds[2:12, 0])) >= 7
    assert len(doubted - set(seeds[2:12, 0])) <= 1
    assert not doubted & set(seeds[:2, 0])
    assert not links_of(noisy) & set(map(tuple, forbidden.tolist()))
    assert mark(noisy, task).whole.hits_at_1 > mark(trained, task).whole.hits_at_1 - 0.03


def test_duplicates_share_a_partner_if_many_may(trained, task, small):
    left, right = task.graphs
    links = sorted(links_of(trained) & set(map(tuple, task.hidden.tolist())))[:30]
    copies = {f"copy {a}": record_of(left, a) for a, _ in links}
    doubled = edited(left, Side.LEFT, copies, set())
    seeds = np.c_[doubled.numbers(left.entities["id"].gather(task.seeds[:, 0])), task.seeds[:, 1]]

    many = small.model_copy(update={"many_to_one": True})
    found = links_of(train((doubled, right), seeds, many, device="cpu"))

    names = [(f"copy {a}", left.entities["id"][a], b) for a, b in links]
    both = [{(doubled.number(x), b), (doubled.number(y), b)} <= found for x, y, b in names]
    assert np.mean(both) >= 0.85


def test_a_hub_costs_no_more_than_its_neighbours(small):
    """Every pair of 20,000 spokes shares the hub: 400 million pairs, were they to be listed."""
    spokes = pl.select(id=pl.int_range(20_000).cast(pl.String))
    edges = spokes.select(head="id", relation=pl.lit("in"), tail=pl.lit("hub"))
    facts = spokes.select("id", attribute=pl.lit("size"), text="id")
    graphs = [build_graph(Tables(edges=edges, facts=facts), side) for side in Side]
    links = np.stack([graph.numbers(["hub", *spokes["id"]]) for graph in graphs], axis=1)
    task = Task(graphs, links[::20], np.delete(links, np.s_[::20], axis=0))

    trained = train(graphs, task.seeds, small.model_copy(update={"rounds": 3}), device="cpu")

    assert mark(trained, task).links.f1 > 0.95


@pytest.mark.gpu
def test_cuda_finds_the_links_that_the_cpu_finds(trained, task, small):
    on_gpu = train(task.graphs, task.seeds, small, device="cuda")

    assert on_gpu.version.summary.device == "cuda"
    assert mark(on_gpu, task).links.f1 == pytest.approx(mark(trained, task).links.f1, abs=0.015)
