"""Links and entities in bulk. Whatever the journal has not touched stays in columns."""

from collections.abc import Callable

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, Floats, Ints, spans
from moalign.model.encoder.vectors import embeddings as embeddings_of
from moalign.model.graph.sides import Side
from moalign.model.live.changes import Key
from moalign.model.live.overlay import Overlay

PULL = 0.5  # more finds no more partners, and less of the entity itself is left
_NAMES = {"id": pl.String, "label": pl.String}


def links(live: Overlay, top: int | None, among: Bools | None = None) -> pl.DataFrame:
    """The accepted links, or each left entity's `top` candidates in order.

    Of the left entities that are as training left them, only those `among` count.
    """
    touched = [id for side, id in list(live.touched) if side is Side.LEFT]
    trained = _trained_links(live, top, touched, among)
    rows, most_links = [], None if live.trained.version.duplicates.right else 1
    for key in ((Side.LEFT, id) for id in sorted(touched)):
        if not live.exists(key) or (top is None and live.partner(key) is None):
            continue
        for id, score in live.ranked(key, top or most_links).items():
            other = live.opposite(Side.LEFT), id
            source = live.source_of(key, other) if live.together(key, other) else None
            labels = live.label(key), live.label(other)
            is_wanted = source == "decision" or not any(_is_anchor(live, e) for e in (key, other))
            if (top or source) and is_wanted:
                rows.append(
                    (key[1], id, score.probability, *labels, score.similarity, bool(source), source)
                )
    return pl.concat([trained, pl.DataFrame(rows, schema=trained.schema, orient="row")])


def _is_anchor(live: Overlay, key: Key) -> bool:
    """An entity of a type that was not asked for can be an anchor, but is no result."""
    number = None if key in live.changed else live.trained.number(key)
    return number is not None and not live.trained.version.alignable[key[0]][number]


def _trained_links(
    live: Overlay, top: int | None, touched: list[str], among: Bools | None
) -> pl.DataFrame:
    version = live.trained.version
    ranking, (left, right) = version.ranking, (graph.entities for graph in version.graphs)
    wanted = [version.alignable[side] | ~unchanged(live, side) for side in Side]
    numbers = version.graphs[Side.LEFT].numbers(touched)
    wanted[Side.LEFT][numbers[numbers >= 0]] = False
    wanted[Side.LEFT] &= True if among is None else among
    if top is None:
        rows: Ints = np.flatnonzero(ranking.accepted)
    else:
        entities, starts = np.flatnonzero(wanted[Side.LEFT]), ranking.starts[Side.LEFT]
        first = starts[entities]
        rows = spans(first, np.minimum(starts[entities + 1], first + min(top, len(right))))[1]
    rows = rows[wanted[Side.LEFT][ranking.left[rows]] & wanted[Side.RIGHT][ranking.right[rows]]]
    lefts, rights = (
        pl.Series(ends[rows], dtype=pl.UInt32) for ends in (ranking.left, ranking.right)
    )
    accepted = ranking.accepted[rows]
    sources = pl.Series(accepted.astype(np.uint32) + live.trained.is_seed[rows])
    return pl.DataFrame(
        {
            "left_id": left["id"].gather(lefts),
            "right_id": right["id"].gather(rights),
            "probability": ranking.probability[rows],
            "left_label": left["label"].gather(lefts),
            "right_label": right["label"].gather(rights),
            "similarity": ranking.similarity[rows],
            "accepted": accepted,
            "source": pl.Series([None, "model", "seed"]).gather(sources),
        }
    )


def unchanged(live: Overlay, side: Side) -> Bools:
    """Which trained entities were neither removed nor replaced."""
    graph = live.trained.version.graphs[side]
    mask = np.ones(len(graph), np.bool_)
    side = Side.LEFT if live.trained.version.pool else side
    mask[graph.numbers(id for own, id in live.changed if own is side)] = False
    return mask


def added(live: Overlay, side: Side) -> pl.DataFrame:
    """`id` and `label` of the entities that are newer than the version."""
    rows = [(id, entity.label) for (own, id), entity in live.added.items() if own is side]
    return pl.DataFrame(rows, schema=_NAMES, orient="row")


def unmatched(live: Overlay, side: Side) -> pl.DataFrame:
    """`id` and `label` of the entities that could have a partner, and have none."""
    graph, alone = live.trained.version.graphs[side], live.trained.partners[side] < 0
    for key in list(live.moved()):
        if key[0] is side and (number := live.trained.number(key)) is not None:
            alone[number] = live.partner(key) is None
    alone &= unchanged(live, side) & live.trained.version.alignable[side]
    newer = added(live, side)
    is_alone = pl.Series([live.partner((side, id)) is None for id in newer["id"]], dtype=pl.Boolean)
    return pl.concat([graph.entities.select(*_NAMES).filter(alone), newer.filter(is_alone)])


def embeddings(live: Overlay, side: Side) -> tuple[pl.DataFrame, Callable[[Ints], Floats]]:
    """`id` and `label`; and from any of those rows to their vectors, as [rows, 2, width].

    A linked entity's are moved toward its partner's as far as the link is sure. So a plain search
    of the vectors knows much of what the matcher found.
    """
    version, kept = live.trained.version, unchanged(live, side)
    placed = {id: e.placement for (own, id), e in live.added.items() if own is side and e.placement}
    names = version.graphs[side].entities.filter(kept).select(*_NAMES)
    newer = added(live, side).filter(pl.col("id").is_in(list(placed)))
    mine, theirs = map(live.trained.model.predictor.vectors, (side, side.other))
    new = np.reshape([each.vector for each in placed.values()], (-1, mine.shape[1]))
    numbers, (partner, pull) = np.flatnonzero(kept), _pulls(live, side)

    def vectors(rows: Ints) -> Floats:
        found, is_new = np.empty((len(rows), mine.shape[1]), np.float32), rows >= len(numbers)
        own = numbers[rows[~is_new]]
        found[~is_new] = mine[own] + pull[own, None] * theirs[partner[own]]
        found[is_new] = new[rows[is_new] - len(numbers)]
        return embeddings_of(found)

    return pl.concat([names, newer]), vectors


def _pulls(live: Overlay, side: Side) -> tuple[Ints, Floats]:
    """By trained entity: its partner, and how far it is drawn toward that."""
    version = live.trained.version
    partners, pull = (np.zeros(len(version.graphs[side]), kind) for kind in ("i8", "f4"))
    if version.settings.matcher:
        best = links(live, None).sort("probability", "left_id", "right_id", descending=True)
        best = best.unique(f"{side}_id", keep="first")
        own, partner = (version.graphs[s].numbers(best[f"{s}_id"]) for s in (side, side.other))
        rows = np.flatnonzero((own >= 0) & (partner >= 0))
        rows = rows[unchanged(live, side.other)[partner[rows]]]
        partners[own[rows]] = partner[rows]
        pull[own[rows]] = PULL * best["probability"].to_numpy()[rows]
    return partners, pull
