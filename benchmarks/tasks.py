"""Alignment tasks made from a public data set: new ids, some links as seeds, the rest hidden."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, Ints, find, pack
from moalign.model.evaluation.metrics import LinkScores, RankScores, link_scores, rank_scores
from moalign.model.graph.graph import Attribute, Graph
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Predictor
from moalign.model.readers.build import Tables, build_graph
from moalign.model.readers.read import read_graphs
from moalign.model.readers.seeds import read_seeds

LINK_FILES = ("ent_links*", "ref_ent_ids*", "sup_ent_ids*", "links.tsv")


@dataclass(frozen=True)
class Task:
    graphs: tuple[Graph, ...]
    seeds: Ints  # [seeds, 2]
    hidden: Ints


class Shape(NamedTuple):
    left: int
    right: int
    overlap: float  # the share of the left entities that have a partner

    @property
    def links(self) -> int:
        return min(round(self.left * self.overlap), self.right)


@dataclass(frozen=True)
class Marks:
    whole: RankScores  # against every right entity
    paper: RankScores  # against those that have a hidden link
    links: LinkScores


@lru_cache(maxsize=2)
def published(folder: Path) -> tuple[tuple[Graph, ...], Ints]:
    """A data set's graphs, and all its links."""
    if (folder / "gt.csv").exists():  # a set of the AutoFJ benchmark, whose left is the longer list
        graphs = read_graphs([folder / "right.csv", folder / "left.csv"]).graphs
        rows = pl.read_csv(folder / "gt.csv", infer_schema=False)
        return graphs, np.c_[graphs[0].numbers(rows["id_r"]), graphs[1].numbers(rows["id_l"])]
    for same_as in folder.glob("*_SameAsLink.txt"):  # the MMKG release: FB15K stands beside it
        graphs = read_graphs([folder.with_name("FB15K"), folder]).graphs
        return graphs, read_seeds(same_as, graphs).pairs
    graphs = read_graphs([folder]).graphs
    files = [path for pattern in LINK_FILES for path in sorted(folder.glob(pattern))]
    rows = pl.concat(
        pl.read_csv(path, separator="\t", has_header=False, infer_schema=False, quote_char=None)
        for path in files
    )
    links = np.stack([graphs[side].numbers(rows[:, side]) for side in Side], axis=1)
    return graphs, np.unique(links[(links >= 0).all(axis=1)], axis=0)


def make_task(
    folder: Path,
    seeds: float = 0.2,
    split: int = 1,
    *,
    drop: float = 0,
    names: bool = False,
    only_pictures: bool = False,
) -> Task:
    """`seeds` is the share of the links given. Of the rest, the share `drop` loses one member.

    With `names`, the tail of each IRI becomes a label.
    """
    graphs, links = published(folder)
    rng = np.random.default_rng(split)
    links = rng.permutation(links)
    given, hidden = np.split(links, [round(len(links) * seeds)])
    orphaned = hidden[: round(len(hidden) * drop)]

    kept = [~np.isin(np.arange(len(graphs[s])), orphaned[s::2, s]) for s in Side]

    def change(side: Side, tables: Tables) -> Tables:
        return Tables(pictures=tables.pictures) if only_pictures else tables

    return disguised(Task(graphs, given, hidden), kept, rng, names, change)


def shaped_task(folder: Path, shape: Shape, split: int, seeds: int = 0) -> Task:
    """Of entities that have a link alone, so the answers are complete. A small set is scaled."""
    graphs, links = published(folder)
    rng = np.random.default_rng(split)
    links = one_to_one(rng.permutation(links))
    scale = min(1, len(links) / (shape.left + shape.right - shape.links))
    left, right = (max(int(scale * size), 1) for size in (shape.left, shape.right))
    shape = Shape(left, right, shape.overlap)
    shared = links[: shape.links]
    members = links[:left, 0], np.r_[shared, links[left : left + right - len(shared)]][:, 1]
    kept = [np.isin(np.arange(len(graphs[side])), members[side]) for side in Side]
    return disguised(Task(graphs, shared[:seeds], shared[seeds:]), kept, rng)


def one_to_one(links: Ints) -> Ints:
    for side in Side:
        links = links[np.sort(np.unique(links[:, side], return_index=True)[1])]
    return links


def disguised(
    task: Task,
    kept: Sequence[Bools],
    rng: np.random.Generator,
    names: bool = False,
    change: Callable[[Side, Tables], Tables] = lambda side, tables: tables,
) -> Task:
    """The `kept` entities under random ids."""
    graphs, numbers = [], []
    for side, graph in zip(Side, task.graphs, strict=True):
        ids = pl.Series("id", [f"{'LR'[side]}{n}" for n in rng.permutation(len(graph))])
        graphs.append(build_graph(change(side, tables_of(graph, ids, kept[side], names)), side))
        numbers.append(graphs[-1].numbers(ids))
    return Task(tuple(graphs), _renumbered(task.seeds, numbers), _renumbered(task.hidden, numbers))


def tables_of(graph: Graph, ids: pl.Series, kept: Bools, names: bool = False) -> Tables:
    """What a graph says of its `kept` entities, under other ids."""

    def renamed(table: pl.DataFrame, **columns: str) -> pl.DataFrame:
        table = table.filter(np.all([kept[table[old]] for old in columns.values()], axis=0))
        new = [ids.gather(table[old]).alias(name) for name, old in columns.items()]
        rest = table.drop(*columns.values()).cast({pl.selectors.enum(): pl.String})
        return pl.DataFrame([*new, *rest])

    facts, attributes = renamed(graph.facts, id="entity").drop("number"), dict(graph.attributes)
    if names:
        labels = graph.entities.select(ids, attribute=pl.lit("name"), text="label")
        facts = pl.concat([facts, labels.filter(kept).drop_nulls()])
        attributes["name"] = Attribute("label")
    return Tables(
        edges=renamed(graph.edges, head="head", tail="tail"),
        facts=facts,
        types=renamed(graph.types, id="entity"),
        pictures=renamed(graph.pictures, id="entity"),
        picture_vectors=renamed(graph.picture_vectors, id="entity"),
        text_vectors=renamed(graph.text_vectors, id="entity"),
        attributes=attributes,
    )


def _renumbered(pairs: Ints, numbers: Sequence[Ints]) -> Ints:
    pairs = np.stack([numbers[side][pairs[:, side]] for side in Side], axis=1)
    return pairs[(pairs >= 0).all(axis=1)]


def mark(predictor: Predictor, task: Task) -> Marks:
    """By the ranks of `moalign evaluate`, and each unseeded left entity's best candidate."""
    hidden, ranking = task.hidden, predictor.version.ranking
    whole = rank_scores(predictor.ranks(hidden))
    among = np.isin(np.arange(len(task.graphs[1])), hidden[:, 1])
    paper = rank_scores(predictor.ranks(hidden, among))
    assert whole and paper
    best = ranking.starts[0][:-1][np.diff(ranking.starts[0]) > 0]
    best = best[~np.isin(ranking.left[best], task.seeds[:, 0])]
    correct = find(np.sort(pack(*hidden.T)), pack(ranking.left[best], ranking.right[best])) >= 0
    scores = link_scores(ranking.probability[best], ranking.accepted[best], correct, len(hidden))
    return Marks(whole, paper, scores)
