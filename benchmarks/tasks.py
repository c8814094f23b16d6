"""Alignment tasks made from a public data set: new ids, some links as seeds, the rest hidden."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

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


@dataclass(frozen=True)
class Marks:
    whole: RankScores  # against every right entity
    paper: RankScores  # against those that have a hidden link
    links: LinkScores


@lru_cache(maxsize=1)
def published(folder: Path) -> tuple[tuple[Graph, ...], Ints]:
    """A data set's graphs, and all its links."""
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

    new_graphs, numbers = [], []
    for side, graph in enumerate(graphs):
        kept = ~np.isin(np.arange(len(graph)), orphaned[side::2, side])
        ids = pl.Series("id", [f"{'LR'[side]}{n}" for n in rng.permutation(len(graph))])
        tables = tables_of(graph, ids, kept, names)
        tables = Tables(pictures=tables.pictures) if only_pictures else tables
        new_graphs.append(build_graph(tables, Side(side)))
        numbers.append(new_graphs[-1].numbers(ids))
    return Task(tuple(new_graphs), _renumbered(given, numbers), _renumbered(hidden, numbers))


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
