"""Scores the live ranking and links against pairs that are known to be true."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Ints, components
from moalign.model.evaluation.metrics import (
    LinkScores,
    RankScores,
    cluster_scores,
    link_scores,
    rank_scores,
)
from moalign.model.graph.sides import Side
from moalign.model.live import clusters, tables
from moalign.model.live.changes import Key, Pair, ends_of
from moalign.model.live.overlay import Overlay
from moalign.model.live.results import Evaluation, PairRank
from moalign.model.resolution.ranking import MOST_CANDIDATES


def evaluate(live: Overlay, pairs: Sequence[Pair], complete: bool) -> Evaluation:
    """There must be a pair, and every id must exist. A pair given twice counts once."""
    distinct = list(dict.fromkeys(pairs))
    sides = Side.LEFT, live.opposite(Side.LEFT)
    ends = [((sides[0], left), (sides[1], right)) for left, right in distinct]
    seen = np.array([live.source_of(*pair) != "model" for pair in ends], np.bool_)
    unseen = [pair for pair, is_seen in zip(distinct, seen, strict=True) if not is_seen]
    ranks, paper_ranks = _ranks(live, distinct, {right for _, right in unseen})
    truth = _true_clusters(live, ends)
    is_clustered = any(live.trained.version.duplicates)
    if is_clustered:
        ranks, paper_ranks = np.minimum([ranks, paper_ranks], _first_mates(live, distinct, truth))
    rows = zip(distinct, ranks.tolist(), paper_ranks.tolist(), seen.tolist(), strict=True)
    by_pair = {pair: PairRank(*pair, *rest) for pair, *rest in rows}

    names = (field.name for kind in (RankScores, LinkScores) for field in fields(kind))
    figures: dict[str, Any] = dict.fromkeys(names, None) | {"count": 0}
    whole = sample = None
    if scores := rank_scores(ranks[~seen]):
        whole, sample = _mate_scores(live, truth) if is_clustered else _link_scores(live, unseen)
        figures = asdict(scores) | asdict(whole if complete else sample)
    pairwise, b_cubed = cluster_scores(truth["cluster"].to_numpy(), truth["true"].to_numpy())
    return Evaluation(
        **figures,
        sample=sample,
        complete=whole,
        pairwise=pairwise,
        b_cubed=b_cubed,
        paper=rank_scores(paper_ranks[~seen]),
        seen_in_training=rank_scores(ranks[seen]),
        pairs=[by_pair[pair] for pair in pairs],
        version=live.trained.version.id,
    )


def _ranks(live: Overlay, pairs: Sequence[Pair], tested: Collection[str]) -> Ints:
    """Two rows: in the whole right graph, and among the `tested` entities.

    Candidates come first, then the other trained entities by vector, then all the rest.
    """
    version, right_graph = live.trained.version, live.trained.version.graphs[Side.RIGHT]
    opposite = live.opposite(Side.LEFT)
    ids = list(zip(*pairs, strict=True))
    numbers = np.stack([version.graphs[side].numbers(ids[side]) for side in Side], axis=1)
    kept = [tables.unchanged(live, side) for side in Side]
    is_trained = (numbers >= 0).all(axis=1) & kept[0][numbers[:, 0]] & kept[1][numbers[:, 1]]
    is_tested = right_graph.entities["id"].is_in(list(tested)).to_numpy()
    allowed = np.stack([kept[1], kept[1] & is_tested])
    last = np.array([kept[1].sum() + len(tables.added(live, opposite)), max(len(tested), 1)])
    ranks = np.repeat(last[:, None], len(pairs), axis=1)
    ranks[:, is_trained] = live.trained.model.predictor.ranks(numbers[is_trained], allowed)

    for row, (left, right) in enumerate(pairs):
        if (key := (Side.LEFT, left)) not in live.touched:
            continue
        now = list(live.ranked(key))
        ahead = now[: now.index(right)] if right in now else now
        counts = np.array([len(ahead), sum(id in tested for id in ahead)])
        if right in now:
            ranks[:, row] = counts + 1
        elif (opposite, right) in live.verdicts.judged(key, "different"):
            ranks[:, row] = last
        elif is_trained[row]:
            before = right_graph.numbers(live.trained.scores(key))
            ranks[:, row] += counts - allowed[:, before].sum(axis=1)
    return ranks


def _true_clusters(live: Overlay, ends: Sequence[tuple[Key, Key]]) -> pl.DataFrame:
    """`side` and `id` of each entity named, its `cluster`, and the `true` one that pairs imply."""
    number = {key: n for n, key in enumerate(dict.fromkeys(chain(*ends)))}
    true = components(np.array([(number[a], number[b]) for a, b in ends]), len(number))
    named = pl.DataFrame([*number], schema={"side": pl.Int8, "id": pl.String}, orient="row")
    found = named.join(
        clusters.memberships(live, number), on=["side", "id"], how="left", maintain_order="left"
    )
    alone = -pl.int_range(pl.len()) - 1  # one that is only a neighbour
    return found.select("side", "id", pl.col("cluster").fill_null(alone), true=pl.Series(true))


def _judged(live: Overlay, pairs: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """With each end's true cluster, where that is known, and whether the pair is `correct`."""
    for name, side in zip(Side, (Side.LEFT, live.opposite(Side.LEFT)), strict=True):
        own = truth.filter(side=side).select(pl.col("id", "true").name.prefix(f"{name}_"))
        pairs = pairs.join(own, on=f"{name}_id", how="left", maintain_order="left")
    return pairs.with_columns(
        correct=(pl.col("left_true") == pl.col("right_true")).fill_null(False)
    )


def _first_mates(live: Overlay, pairs: Sequence[Pair], truth: pl.DataFrame) -> Ints:
    """By pair: the rank of its left entity's first true mate, since any of them is right."""
    ranked = _judged(live, tables.links(live, MOST_CANDIDATES), truth)
    ranked = ranked.with_columns(rank=pl.int_range(1, pl.len() + 1).over("left_id")).filter(
        "correct"
    )
    first = dict(ranked.group_by("left_id").agg(pl.col("rank").min()).iter_rows())
    return np.array([first.get(left, np.iinfo(np.int32).max) for left, _ in pairs])


def _mate_scores(live: Overlay, truth: pl.DataFrame) -> tuple[LinkScores, LinkScores]:
    """As `_link_scores`, over all the pairs within clusters."""
    links = _judged(live, clusters.links(live), truth)
    sizes = truth.group_by("true").agg(all=pl.len().cast(pl.Int64), right=pl.col("side").sum())
    is_pooled, size, right = live.trained.version.pool, pl.col("all"), pl.col("right")
    due = sizes.select(
        (size * (size - 1) // 2 if is_pooled else right * (size - right)).sum()
    ).item()
    due -= links.filter("correct", pl.col("source") != "model").height
    claims = links.filter(source="model")
    known = claims.filter(pl.any_horizontal(pl.col("left_true", "right_true").is_not_null()))
    return _scored(claims, max(due, 1)), _scored(known, max(due, 1))


def _scored(claims: pl.DataFrame, truths: int) -> LinkScores:
    columns = (claims[name].to_numpy() for name in ("probability", "accepted", "correct"))
    probability, accepted, correct = columns
    return link_scores(probability, accepted, correct, truths)


def _link_scores(live: Overlay, truth: Sequence[Pair]) -> tuple[LinkScores, LinkScores]:
    """Over every unseeded left entity, and over only the claims that the pairs can judge."""
    left, right = pl.col("left_id"), pl.col("right_id")
    known = pl.DataFrame(truth, schema=["left_id", "right_id"], orient="row")
    seeded = live.trained.seed_ids.join(_withdrawn(live), on=known.columns, how="anti")["left_id"]
    best = (
        tables.links(live, top=1)
        .filter(~left.is_in(seeded.implode()), pl.col("source").ne_missing("decision"))
        .join(known.with_columns(correct=True), on=known.columns, how="left")
        .with_columns(pl.col("correct").fill_null(False))
    )
    judged = left.is_in(known["left_id"].implode())
    judged |= right.is_in(known["right_id"].implode())
    return _scored(best, len(truth)), _scored(best.filter(judged), len(truth))


def _withdrawn(live: Overlay) -> pl.DataFrame:
    pairs = [
        (one[1], other[1])
        for one, other in live.withdrawn
        if (one, other) == ends_of((one[1], other[1]))
    ]
    return pl.DataFrame(pairs, {"left_id": pl.String, "right_id": pl.String}, orient="row")
