"""Scores the live ranking and links against pairs that are known to be true."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Ints
from moalign.model.evaluation.metrics import LinkScores, RankScores, link_scores, rank_scores
from moalign.model.graph.sides import Side
from moalign.model.live import tables
from moalign.model.live.changes import Pair
from moalign.model.live.overlay import Overlay
from moalign.model.live.results import Evaluation, PairRank


def evaluate(live: Overlay, pairs: Sequence[Pair]) -> Evaluation:
    """There must be a pair, and every id must exist. A pair given twice counts once."""
    distinct = list(dict.fromkeys(pairs))
    seen = np.array(
        [pair in live.trained.seeds or bool(live.verdicts.on(pair)) for pair in distinct], np.bool_
    )
    unseen = [pair for pair, is_seen in zip(distinct, seen, strict=True) if not is_seen]
    ranks, paper_ranks = _ranks(live, distinct, {right for _, right in unseen})
    rows = zip(distinct, ranks.tolist(), paper_ranks.tolist(), seen.tolist(), strict=True)
    by_pair = {pair: PairRank(*pair, *rest) for pair, *rest in rows}

    names = (field.name for kind in (RankScores, LinkScores) for field in fields(kind))
    figures: dict[str, Any] = dict.fromkeys(names, None) | {"count": 0}
    sample = None
    if scores := rank_scores(ranks[~seen]):
        whole, sample = _link_scores(live, unseen)
        figures = asdict(scores) | asdict(whole)
    return Evaluation(
        **figures,
        sample=sample,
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
    ids = list(zip(*pairs, strict=True))
    numbers = np.stack([version.graphs[side].numbers(ids[side]) for side in Side], axis=1)
    kept = [tables.unchanged(live, side) for side in Side]
    is_trained = (numbers >= 0).all(axis=1) & kept[0][numbers[:, 0]] & kept[1][numbers[:, 1]]
    is_tested = right_graph.entities["id"].is_in(list(tested)).to_numpy()
    allowed = np.stack([kept[1], kept[1] & is_tested])
    last = np.array([kept[1].sum() + len(tables.added(live, Side.RIGHT)), max(len(tested), 1)])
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
        elif right in live.verdicts.named(key, "different"):
            ranks[:, row] = last
        elif is_trained[row]:
            before = right_graph.numbers(live.trained.scores(key))
            ranks[:, row] += counts - allowed[:, before].sum(axis=1)
    return ranks


def _link_scores(live: Overlay, truth: Sequence[Pair]) -> tuple[LinkScores, LinkScores]:
    """Over every unseeded left entity, and over only the claims that the pairs can judge."""
    left, right = pl.col("left_id"), pl.col("right_id")
    known = pl.DataFrame(truth, schema=["left_id", "right_id"], orient="row")
    seeded = [a for a, _ in live.trained.seeds - live.withdrawn]
    best = (
        tables.links(live, top=1)
        .filter(~left.is_in(seeded), pl.col("source").ne_missing("decision"))
        .join(known.with_columns(correct=True), on=known.columns, how="left")
        .with_columns(pl.col("correct").fill_null(False))
    )
    judged = left.is_in(known["left_id"].implode())
    if not live.verdicts.many_to_one:
        judged |= right.is_in(known["right_id"].implode())

    def scored(claims: pl.DataFrame) -> LinkScores:
        columns = (claims[name].to_numpy() for name in ("probability", "accepted", "correct"))
        probability, accepted, correct = columns
        return link_scores(probability, accepted, correct, len(truth))

    return scored(best), scored(best.filter(judged))
