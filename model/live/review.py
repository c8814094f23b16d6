"""What the page shows: an entity's candidates, a pair's rivals, decisions, and the whole."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from moalign.model.findings import Summary
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side, oriented
from moalign.model.live.aligner import Aligner
from moalign.model.live.queue import audit, open_pairs
from moalign.model.live.results import GRAPH_NAMES, SIDES, Audit, Decision, GraphName, Source
from moalign.model.live.search import folded

Status = Literal["same", "different", "replaced"]
Standing = Literal["same", "different", "replaced", "seed", "linked", "unlinked"]

BINS = 10  # of the chart
REAL_CHANCE = 0.05  # a rival below it would only distract
RIVALS = 3  # of each entity


@dataclass(frozen=True)
class Pair:
    """A line in a list of pairs."""

    left: str
    right: str
    left_label: str | None
    right_label: str | None
    probability: float | None = None
    status: Status | None = None
    within: GraphName | None = None


@dataclass(frozen=True)
class Rival:
    """A third entity that competes with one of a pair. If `linked`, `same` replaces its link."""

    graph: GraphName
    id: str
    label: str | None
    probability: float
    linked: bool
    pair: Pair  # of it, and the entity that it competes for
    decision: Decision | None


@dataclass(frozen=True)
class Page:
    """Of the `total` that fit. A full one has `size` pairs."""

    total: int
    size: int
    pairs: list[Pair]


@dataclass(frozen=True)
class Group:
    """A cluster, by its surest member."""

    graph: GraphName
    id: str
    label: str | None
    size: int


@dataclass(frozen=True)
class Coverage:
    """How many entities of a graph can be linked, and how many are."""

    entities: int
    linked: int


@dataclass(frozen=True)
class Spread:
    """Left entities by their best candidate's probability, in equal bins from 0 to 1."""

    accepted: list[int]
    rejected: list[int]


@dataclass(frozen=True)
class Overview:
    """The links and decisions as they stand now, and the summary of the last training."""

    version: str
    links: dict[Source, int]
    audit: Audit
    left: Coverage
    right: Coverage
    same: int
    different: int
    spread: Spread
    summary: Summary


def candidates(aligner: Aligner, id: str, side: Side, limit: int) -> list[Pair]:
    """An entity's candidates, then those judged different, so that this can be undone."""
    alignment, judged, pairs = aligner.align(id, side, limit), {}, []
    for each in aligner.decisions((side, alignment.id)):
        is_first = each.left == alignment.id if aligner.version.pool else side is Side.LEFT
        other = each.right if is_first else each.left
        if each.within is None and aligner.has(other, side.other):
            judged[other] = _status(each)
    probabilities = {each.id: each.probability for each in alignment.candidates}
    for other in {**probabilities, **judged}:
        pair = _pair(aligner, *oriented(side, alignment.id, other), probabilities.get(other))
        pairs.append(replace(pair, status=judged.get(other)))
    return pairs


def decided(aligner: Aligner, text: str, status: Status | None, offset: int, size: int) -> Page:
    """The decisions on entities that still exist, newest first, whose words hold the `text`."""
    pairs, words = [], []
    for each in aligner.decisions():
        sides = [SIDES[each.within]] * 2 if each.within else Side
        ends = [*zip((each.left, each.right), sides, strict=True)]
        if status in (None, _status(each)) and all(aligner.has(*end) for end in ends):
            left, right = (aligner.label(*end) for end in ends)
            pairs.append(Pair(each.left, each.right, left, right, None, _status(each), each.within))
            words.append(" ".join(filter(None, (each.left, each.right, left, right, each.by))))
    query = folded(pl.Series([text])).item()
    rows = folded(pl.Series(words, dtype=pl.String)).str.contains(query, literal=True).arg_true()
    return Page(len(rows), size, [pairs[row] for row in rows.slice(offset, size)])


def _status(decision: Decision) -> Status:
    return "replaced" if decision.replaced else decision.verdict


def groups(aligner: Aligner, offset: int, limit: int) -> list[Group]:
    """The clusters of two entities or more, the largest first."""
    members = aligner.memberships().sort("probability", "id", descending=[True, False])
    heads = members.group_by("cluster").agg(pl.col("side", "id", "label").first(), size=pl.len())
    heads = heads.filter(pl.col("size") > 1).sort("size", "cluster", descending=[True, False])
    rows = heads.drop("cluster").slice(offset, limit).iter_rows()
    return [Group(GRAPH_NAMES[side], id, label, size) for side, id, label, size in rows]


def rivals(aligner: Aligner, left: str, right: str) -> list[Rival]:
    """The other candidates of each of two entities that are linked or have a real chance."""
    found = []
    ends = [(Side.LEFT, left, right), (Side.RIGHT, right, left)]
    for side, own, other in (ends[side] for side in aligner.version.duplicates.single):
        alignment = aligner.align(own, side, RIVALS + 1)
        for each in [each for each in alignment.candidates if each.id != other][:RIVALS]:
            if (linked := each.id == alignment.match) or each.probability >= REAL_CHANCE:
                ids, graph = oriented(side, own, each.id), GRAPH_NAMES[side.other]
                about = _pair(aligner, *ids, each.probability), aligner.decision(*ids)
                found.append(Rival(graph, each.id, each.label, each.probability, linked, *about))
    return found


def standing(aligner: Aligner, left: str, right: str, within: Side | None = None) -> Standing:
    """Whether a pair is linked, and on whose word."""
    if decision := aligner.decision(left, right, within):
        return _status(decision)
    source = aligner.linked_by(left, right, within)
    return "unlinked" if source is None else "seed" if source == "seed" else "linked"


def overview(aligner: Aligner) -> Overview:
    links, best = aligner.links(), open_pairs(aligner)
    verdicts = Counter(change.value for change in aligner.verdicts())
    summary = aligner.version.summary
    readable = tuple(
        replace(each, left=local_name(each.left), right=local_name(each.right))
        for each in summary.correspondences
    )

    def coverage(side: Side) -> Coverage:
        if aligner.version.pool:
            linked = pl.concat([links["left_id"], links["right_id"]]).n_unique()
            return (
                Coverage(0, 0)
                if side
                else Coverage(linked + aligner.unmatched(side).height, linked)
            )
        linked = links[f"{side}_id"].n_unique()
        return Coverage(linked + aligner.unmatched(side).height, linked)

    def histogram(pairs: pl.DataFrame) -> list[int]:
        return [int(n) for n in np.histogram(pairs["probability"], BINS, (0, 1))[0]]

    return Overview(
        version=aligner.version.id,
        links=dict.fromkeys(get_args(Source), 0) | dict(links["source"].value_counts().iter_rows()),
        audit=audit(aligner),
        left=coverage(Side.LEFT),
        right=coverage(Side.RIGHT),
        same=verdicts["same"],
        different=verdicts["different"],
        spread=Spread(
            histogram(best.filter("accepted")), histogram(best.filter(~best["accepted"]))
        ),
        summary=replace(summary, correspondences=readable),
    )


def _pair(aligner: Aligner, left: str, right: str, probability: float | None = None) -> Pair:
    labels = aligner.label(left, Side.LEFT), aligner.label(right, Side.RIGHT)
    return Pair(left, right, *labels, probability)
