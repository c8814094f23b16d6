"""What an Aligner answers. The service sends these as they are, so their names are public."""

from dataclasses import dataclass
from typing import Literal

from moalign.model.evaluation.metrics import ClusterScores, LinkScores, RankScores
from moalign.model.findings import Evidence
from moalign.model.graph.record import Ignored
from moalign.model.graph.sides import Side

GraphName = Literal["left", "right"]
Verdict = Literal["same", "different"]
Reason = Literal["doubtful_seed", "informative", "sample"]
Source = Literal["seed", "decision", "model"]

DEFAULT_TOP_K = 5
GRAPH_NAMES: tuple[GraphName, GraphName] = ("left", "right")
SIDES: dict[str | None, Side] = {"left": Side.LEFT, "right": Side.RIGHT}


@dataclass  # not frozen: that triples the cost of making one, and a reply holds many
class Candidate:
    """An entity of the other graph. `linked_to` names a third entity that it is linked to."""

    id: str
    label: str | None
    probability: float
    similarity: float
    linked_to: str | None
    evidence: tuple[Evidence, ...] | None = None


@dataclass
class Member:
    """`source` is the name of its file in a pool, and else that of its graph."""

    id: str
    graph: GraphName
    source: str | None
    label: str | None
    probability: float


@dataclass
class Cluster:
    """The entities that are one. It lists the surest hundred; one without a match is alone."""

    id: str
    size: int
    members: list[Member]


@dataclass
class Alignment:
    """An entity's counterpart, if it has one, and who says so. Candidates come best first."""

    id: str
    graph: GraphName
    label: str | None
    match: str | None
    source: Source | None
    cluster: Cluster
    candidates: list[Candidate]
    version: str


@dataclass
class Addition(Alignment):
    """The alignment of an entity that was just added, and what of it could not be used."""

    ignored: tuple[Ignored, ...]


@dataclass(frozen=True)
class Encoding:
    """A described entity's vectors and candidates. Its `match` may be linked already."""

    match: str | None
    cluster: Cluster | None  # that of the match
    candidates: list[Candidate]
    ignored: tuple[Ignored, ...]
    version: str
    entity_embedding: list[float] | None
    context_embedding: list[float] | None


@dataclass(frozen=True)
class Edge:
    """A neighbour. `out` means that the entity points to it."""

    id: str
    relation: str | None
    direction: Literal["out", "in"] | None
    label: str | None


@dataclass(frozen=True)
class Entity:
    """All that is known of an entity. `added` means since the last training."""

    id: str
    graph: GraphName
    label: str | None
    text: str | None
    attributes: dict[str, tuple[str, ...]]
    type: tuple[str, ...]
    neighbors: list[Edge]
    images: int
    added: bool
    match: str | None


@dataclass(frozen=True)
class Hit:
    """An entity found by its label or id."""

    id: str
    graph: GraphName
    label: str | None
    match: str | None


@dataclass(frozen=True)
class Decision:
    """A person's verdict on a pair, and its time in ISO 8601.

    `within` is the graph of both. A `same` is `replaced` while a later verdict overrules it.
    """

    left: str
    right: str
    verdict: Verdict
    decided_at: str
    within: GraphName | None = None
    by: str | None = None
    replaced: bool = False
    revision: int = 0


@dataclass
class PairRank:
    """Where `right` stands for `left`: in the whole right graph, and by the paper's protocol."""

    left: str
    right: str
    rank: int
    paper_rank: int
    seen_in_training: bool


@dataclass(frozen=True)
class Evaluation:
    """Figures from 0 to 1 for the `count` distinct pairs that were neither seeds nor decided.

    Precision, F1 and calibration are those of `sample`, which judges only the links that the pairs
    speak of; or, if the caller says so, of `complete`, which takes any other link for wrong.
    `paper` ranks among the pairs' own right entities.
    `pairwise` and `b_cubed` score the clusters of the entities that the pairs name.
    Figures are null when there is no pair to score.
    """

    count: int
    hits_at_1: float | None
    hits_at_10: float | None
    mrr: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    calibration_error: float | None
    sample: LinkScores | None
    complete: LinkScores | None
    pairwise: ClusterScores
    b_cubed: ClusterScores
    paper: RankScores | None
    seen_in_training: RankScores | None
    pairs: list[PairRank]
    version: str


@dataclass(frozen=True)
class Question:
    """A pair to judge, and why it is offered."""

    left: str
    right: str
    left_label: str | None
    right_label: str | None
    probability: float
    reason: Reason


@dataclass(frozen=True)
class Audit:
    """Verdicts on a random sample of the last training's links. The range holds 9 times in 10."""

    judged: int
    right: int
    precision: float | None
    precision_range: tuple[float, float] | None


@dataclass(frozen=True)
class Queue:
    """`remaining` counts the pairs that are in real doubt. Send `revision` back as `seen`."""

    pairs: list[Question]
    remaining: int
    audit: Audit
    revision: int


@dataclass(frozen=True)
class Author:
    """Who writes, and the revision of the journal that they were looking at, if they say."""

    name: str | None = None
    seen: int | None = None
