"""Scores the live ranking and links against pairs that are known to be true."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields

import numpy as np
import polars as pl

from model.aligner import tables
from model.aligner.changes import Pair
from model.aligner.overlay import Overlay
from model.aligner.results import Evaluation, PairRank
from model.arrays import Ints
from model.graph.graph import Side
from model.metrics import LinkScores, RankScores, link_scores, rank_scores


def evaluate(live: Overlay, pairs: Sequence[Pair]) -> Evaluation:
    """Every id must exist. A pair given twice counts once."""
    distinct = list(dict.fromkeys(pairs))
    seen = np.array(
        [pair in live.trained.seeds or bool(live.verdicts.on(pair)) for pair in distinct], np.bool_
    )
    unseen = [pair for pair, is_seen in zip(distinct, seen, strict=True) if not is_seen]
    lefts = ((Side.LEFT, id) for id in dict(distinct))
    changed = {key[1]: list(live.ranked(key)) for key in lefts if key in live.touched}
    ranks = _ranks(live, distinct, changed, None)
    paper_ranks = _ranks(live, distinct, changed, {right for _, right in unseen})
    rows = zip(distinct, ranks.tolist(), paper_ranks.tolist(), seen.tolist(), strict=True)
    by_pair = {pair: PairRank(*pair, *rest) for pair, *rest in rows}

    figures = dict.fromkeys(f.name for kind in (RankScores, LinkScores) for f in fields(kind))
    sample = None
    if scores := rank_scores(ranks[~seen]):
        whole, sample = _link_scores(live, unseen)
        figures = asdict(scores) | asdict(whole)
    return Evaluation(
        **figures | {"count": len(unseen)},
        sample=sample,
        paper=rank_scores(paper_ranks[~seen]),
        seen_in_training=rank_scores(ranks[seen]),
        pairs=[by_pair[pair] for pair in pairs],
        version=live.trained.version.id,
    )


def _ranks(
    live: Overlay,
    pairs: Sequence[Pair],
    changed: Mapping[str, list[str]],
    among: Collection[str] | None,
) -> Ints:
    """Candidates come first, then the other trained entities by vector, then all the rest.

    `changed` lists the candidates of the left entities that the journal has touched.
    """
    version = live.trained.version
    numbers = np.stack([version.graphs[s].numbers(pair[s] for pair in pairs) for s in Side], axis=1)
    allowed = tables.unchanged(live, Side.RIGHT)
    last = int(allowed.sum()) + len(tables.added(live, Side.RIGHT))
    if among is not None:
        allowed &= version.graphs[Side.RIGHT].entities["id"].is_in(list(among)).to_numpy()
        last = max(len(among), 1)

    is_trained = np.array(
        [(Side.LEFT, a) not in live.added and (Side.RIGHT, b) not in live.added for a, b in pairs],
        np.bool_,
    )
    ranks = np.full(len(pairs), last)
    ranks[is_trained] = version.ranks(numbers[is_trained], None if allowed.all() else allowed)
    for row, (left, right) in enumerate(pairs):
        if left not in changed:
            continue
        key = Side.LEFT, left
        now = [id for id in changed[left] if among is None or id in among or id == right]
        if right in now:
            ranks[row] = now.index(right) + 1
        elif right in live.verdicts.named(key, "different"):
            ranks[row] = last
        elif is_trained[row]:
            before = version.graphs[Side.RIGHT].numbers(live.trained.scores(key))
            ranks[row] += len(now) - allowed[before].sum()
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
