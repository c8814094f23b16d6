"""What a person should look at: the pairs most worth judging, and the state of the whole."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from moalign.model.findings import Summary
from moalign.model.graph.graph import Graph
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side, oriented
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import GRAPH_NAMES, SIDES, GraphName, Verdict

Standing = Literal["same", "different", "seed", "linked", "unlinked"]

BINS = 10  # of the chart
REAL_CHANCE = 0.05  # a rival below it would only distract
DOUBLING = 4  # the logarithm of the 54 neighbours that double a verdict's use


@dataclass(frozen=True)
class Pair:
    """A pair to judge. `note` says why it is offered."""

    left: str
    right: str
    left_label: str | None
    right_label: str | None
    probability: float | None = None
    verdict: Verdict | None = None
    note: str | None = None
    within: GraphName | None = None


@dataclass(frozen=True)
class Rival:
    """A third entity that competes with one of a pair. If `linked`, `same` replaces its link."""

    graph: GraphName
    id: str
    label: str | None
    probability: float
    linked: bool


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
    links: int
    left: Coverage
    right: Coverage
    same: int
    different: int
    spread: Spread
    summary: Summary


def queue(aligner: Aligner, limit: int) -> list[Pair]:
    """Doubted seeds, then the pairs whose verdict would put most right. No entity comes twice."""
    pairs = _doubted_seeds(aligner)
    taken = ({pair.left for pair in pairs}, {pair.right for pair in pairs})
    best = _open_pairs(aligner).filter(pl.col("probability") > 0)
    left, right = aligner.version.graphs
    degree = np.minimum(_degrees(left, best["left_id"]), _degrees(right, best["right_id"]))
    ranked = best.with_columns(
        use=usefulness(best["probability"], best["accepted"], pl.Series(degree))
    ).sort("use", descending=True, maintain_order=True)
    for row in ranked.unique("right_id", keep="first", maintain_order=True).iter_rows(named=True):
        if len(pairs) >= limit:
            break
        if row["left_id"] not in taken[0] and row["right_id"] not in taken[1]:
            if aligner.version.pool:  # a pair is listed from both ends
                for ids in taken:
                    ids.update((row["left_id"], row["right_id"]))
            pairs.append(_pair(aligner, row["left_id"], row["right_id"], row["probability"]))
    return pairs[:limit]


def usefulness(probability: pl.Series, accepted: pl.Series, degree: pl.Series) -> pl.Series:
    """The chance that the model has a pair wrong, raised by the neighbours that lean on it."""
    wrong = (accepted.cast(pl.Float64) - probability).abs()
    return wrong * (1 + degree.log1p() / DOUBLING)


def candidates(aligner: Aligner, id: str, side: Side, limit: int) -> list[Pair]:
    """An entity's candidates, then those judged different, so that this can be undone."""
    judged, pairs = {}, []
    for pair in (pair for pair in decided(aligner) if pair.within is None):
        if aligner.version.pool and pair.right == id:
            pair = replace(_pair(aligner, id, pair.left), verdict=pair.verdict)
        if (pair.left, pair.right)[side] == id:
            judged[pair.left, pair.right] = pair
    for candidate in aligner.align(id, side, limit).candidates:
        left, right = oriented(side, id, candidate.id)
        pairs.append(judged.pop((left, right), _pair(aligner, left, right, candidate.probability)))
    return [*pairs, *judged.values()]


def decided(aligner: Aligner) -> Iterator[Pair]:
    """The decisions on entities that still exist, newest first."""
    for each in aligner.decisions():
        sides = [SIDES[each.within]] * 2 if each.within else Side
        ends = [*zip((each.left, each.right), sides, strict=True)]
        if all(aligner.has(*end) for end in ends):
            left, right = (aligner.label(*end) for end in ends)
            yield Pair(each.left, each.right, left, right, verdict=each.verdict, within=each.within)


def groups(aligner: Aligner, offset: int, limit: int) -> list[Group]:
    """The clusters of two entities or more, the largest first."""
    members = aligner.memberships().sort("probability", "id", descending=[True, False])
    heads = members.group_by("cluster").agg(pl.col("side", "id", "label").first(), size=pl.len())
    heads = heads.filter(pl.col("size") > 1).sort("size", "cluster", descending=[True, False])
    rows = heads.drop("cluster").slice(offset, limit).iter_rows()
    return [Group(GRAPH_NAMES[side], id, label, size) for side, id, label, size in rows]


def rivals(aligner: Aligner, left: str, right: str) -> list[Rival]:
    """The best other candidate of each of two entities, if it is linked or has a real chance."""
    found = []
    ends = [(Side.LEFT, left, right), (Side.RIGHT, right, left)]
    for side, own, other in (ends[side] for side in aligner.version.duplicates.single):
        alignment = aligner.align(own, side, 2)
        for each in [each for each in alignment.candidates if each.id != other][:1]:
            if (linked := each.id == alignment.match) or each.probability >= REAL_CHANCE:
                graph = GRAPH_NAMES[side.other]
                found.append(Rival(graph, each.id, each.label, each.probability, linked))
    return found


def standing(aligner: Aligner, left: str, right: str, within: Side | None = None) -> Standing:
    """Whether a pair is linked, and on whose word."""
    found = aligner.standing(left, right, within)
    return "unlinked" if found is None else "linked" if found in ("model", "decision") else found


def overview(aligner: Aligner) -> Overview:
    links, best = aligner.links(), _open_pairs(aligner)
    verdicts = Counter(decision.verdict for decision in aligner.decisions())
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
        links=links.height,
        left=coverage(Side.LEFT),
        right=coverage(Side.RIGHT),
        same=verdicts["same"],
        different=verdicts["different"],
        spread=Spread(
            histogram(best.filter("accepted")), histogram(best.filter(~best["accepted"]))
        ),
        summary=replace(summary, correspondences=readable),
    )


def _open_pairs(aligner: Aligner) -> pl.DataFrame:
    """Each left entity's best candidate, unless a seed or a decision has settled it."""
    return aligner.links(top=1).filter(pl.col("source").fill_null("model") == "model")


def _doubted_seeds(aligner: Aligner) -> list[Pair]:
    note = "A seed that the rest of the data speaks against."
    judged = {(each.left, each.right) for each in aligner.decisions()}
    return [
        replace(_pair(aligner, seed.left, seed.right, seed.probability), note=note)
        for seed in aligner.version.summary.doubtful_seeds
        if aligner.has(seed.left, Side.LEFT) and aligner.has(seed.right, Side.RIGHT)
        if (seed.left, seed.right) not in judged
    ]


def _degrees(graph: Graph, ids: pl.Series) -> pl.Series:
    ends = graph.edges.select("head", "tail").to_numpy().ravel()
    # An entity added since training has number -1, which lands on the spare count of zero.
    return pl.Series(np.bincount(ends, minlength=len(graph) + 1)[graph.numbers(ids)])


def _pair(aligner: Aligner, left: str, right: str, probability: float | None = None) -> Pair:
    labels = aligner.label(left, Side.LEFT), aligner.label(right, Side.RIGHT)
    return Pair(left, right, *labels, probability)
