"""What training and scoring found, in the user's own terms."""

from dataclasses import dataclass
from typing import Literal

EvidenceKind = Literal[
    "neighbour", "missing_neighbour", "value", "text", "picture", "type", "context"
]


@dataclass(frozen=True)
class Evidence:
    """One reason for (positive `weight`, in log-odds) or against a candidate."""

    kind: EvidenceKind
    weight: float
    description: str
    left: str | None = None  # what the left entity has
    right: str | None = None


@dataclass(frozen=True)
class Correspondence:
    """Two relations or attributes that say the same of linked entities."""

    kind: Literal["relation", "attribute"]
    left: str
    right: str
    strength: float  # 0 to 1: how often they agree
    support: int  # the linked pairs that show it
    note: str = ""  # "inverse", or the scale and shift between two units


@dataclass(frozen=True)
class Estimate:
    """What to expect of the unseeded links whose probability is at least `threshold`."""

    threshold: float
    links: int
    precision: float
    recall: float
    precision_range: tuple[float, float] | None = None  # where it should lie, nine times in ten
    recall_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class DoubtfulSeed:
    """A seed that the rest of the data speaks against."""

    left: str
    right: str
    probability: float


@dataclass(frozen=True)
class Validation:
    """Whole-graph ranks, 0 to 1, of seeds that were held out and treated as unknown."""

    pairs: int
    hits_at_1: float
    hits_at_10: float
    mrr: float


@dataclass(frozen=True)
class SourceCounts:
    """One of the graphs or tables that were given."""

    name: str
    entities: int
    duplicates: int | None  # entities that repeat another of it; None if it was taken to have none
    title: str = ""  # its file's name


@dataclass(frozen=True)
class Summary:
    """The end of a training run."""

    entities: tuple[int, int]  # left and right; unless there are two sources, all are left
    seeds: int
    links: int  # accepted, seeds apart
    overlap: float  # the expected number of true links that are no seeds
    validation: Validation | None  # None without seeds
    expected: Estimate | None  # of the accepted links; None without the matcher
    by_threshold: tuple[Estimate, ...]
    correspondences: tuple[Correspondence, ...]
    doubtful_seeds: tuple[DoubtfulSeed, ...]
    warnings: tuple[str, ...]
    device: str
    seconds: float
    sources: tuple[SourceCounts, ...]
    clusters: int  # of two entities or more
    largest_cluster: int
