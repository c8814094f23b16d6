"""A version without some of its entities. The others keep their links and probabilities."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, Ints, offsets
from moalign.model.features.content import Items
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.inference.version import Version
from moalign.model.resolution.clusters import Clusters
from moalign.model.resolution.ranking import Ranking


def without(version: Version, gone: Collection[tuple[Side, str]]) -> Version:
    ids = [[id for own, id in gone if own is side or version.pool] for side in Side]
    kept = [~version.graphs[side].entities["id"].is_in(ids[side]).to_numpy() for side in Side]
    numbers = [np.where(mask, np.cumsum(mask) - 1, -1) for mask in kept]

    def vectors(side: Side) -> dict[str, Items] | None:
        if (own := version.vectors[side]) is None:
            return None
        rows = {name: kept[side][items.entity] for name, items in own.items()}
        return {
            name: Items(
                numbers[side][v.entity[rows[name]]], v.attribute[rows[name]], v.vectors[rows[name]]
            )
            for name, v in own.items()
        }

    seeds = np.stack([numbers[side][version.seeds[:, side]] for side in Side], axis=1)
    summary, clusters, pool = version.summary, version.clusters, version.pool
    doubted = (s for s in summary.doubtful_seeds if s.left not in ids[0] and s.right not in ids[1])
    return replace(
        version,
        summary=replace(summary, doubtful_seeds=tuple(doubted), warnings=()),
        graphs=tuple(_graph(version.graphs[side], numbers[side]) for side in Side),
        originals=tuple(
            replace(each, rows=each.rows.filter(~pl.col("id").is_in(ids[side])))
            for side, each in enumerate(version.originals)
        ),
        pictures=tuple(_renumbered(version.pictures[s], numbers[s], "entity") for s in Side),
        vectors=tuple(map(vectors, Side)),
        seeds=seeds[(seeds >= 0).all(axis=1)],
        ranking=_ranking(version.ranking, kept, numbers),
        clusters=Clusters(
            tuple(clusters.ids[side][kept[side]] for side in Side),
            tuple(clusters.probability[side][kept[side]] for side in Side),
        ),
        pool=pool and replace(pool, members=pool.members.filter(~pl.col("id").is_in(ids[0]))),
    )


def _renumbered(table: pl.DataFrame, numbers: Ints, *ends: str) -> pl.DataFrame:
    new = (pl.Series(end, numbers[table[end].to_numpy()], table[end].dtype) for end in ends)
    return table.with_columns(new).filter(pl.col(end) >= 0 for end in ends)


def _graph(graph: Graph, numbers: Ints) -> Graph:
    """Attributes keep their codes. A type or a relation goes with the last entity that has it."""

    def used(table: pl.DataFrame, name: str) -> pl.DataFrame:
        names = table[name].cast(pl.String)
        return table.with_columns(names.cast(pl.Enum(names.unique().sort())))

    return replace(
        graph,
        entities=graph.entities.filter(numbers >= 0),
        edges=used(_renumbered(graph.edges, numbers, "head", "tail"), "relation"),
        facts=_renumbered(graph.facts, numbers, "entity"),
        types=used(_renumbered(graph.types, numbers, "entity"), "type"),
        pictures=_renumbered(graph.pictures, numbers, "entity"),
        picture_vectors=_renumbered(graph.picture_vectors, numbers, "entity"),
        text_vectors=_renumbered(graph.text_vectors, numbers, "entity"),
    )


def _ranking(ranking: Ranking, kept: list[Bools], numbers: list[Ints]) -> Ranking:
    rows = kept[0][ranking.left] & kept[1][ranking.right]
    ends = [
        numbers[side][own[rows]].astype(np.int32)
        for side, own in enumerate((ranking.left, ranking.right))
    ]
    return Ranking(
        left=ends[0],
        right=ends[1],
        probability=ranking.probability[rows],
        similarity=ranking.similarity[rows],
        log_odds=ranking.log_odds[rows],
        accepted=ranking.accepted[rows],
        by_right=(np.cumsum(rows) - 1)[ranking.by_right[rows[ranking.by_right]]].astype(np.int32),
        starts=tuple(offsets(ends[side], int(kept[side].sum())) for side in Side),
    )
