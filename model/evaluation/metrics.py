"""How well rankings, links and probabilities agree with known pairs. Figures run from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, pack

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class RankScores:
    """How high the true partners of `count` entities rank."""

    count: int
    hits_at_1: float
    hits_at_10: float
    mrr: float


@dataclass(frozen=True)
class LinkScores:
    """How good the accepted links are, and how honest the probabilities."""

    precision: float
    recall: float
    f1: float
    calibration_error: float


@dataclass(frozen=True)
class ClusterScores:
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, precision: float, recall: float) -> "ClusterScores":
        return cls(precision, recall, 2 * precision * recall / max(precision + recall, 1e-12))


def cluster_scores(found: Ints, true: Ints) -> tuple[ClusterScores, ClusterScores]:
    """Pairwise, and B-cubed: the first counts every pair alike, the second every entity."""
    found, true = (np.unique(labels, return_inverse=True)[1] for labels in (found, true))
    shared = np.unique(pack(found, true), return_inverse=True)[1]
    right, said, due = (np.bincount(labels)[labels] for labels in (shared, found, true))
    by_pair = (float((right - 1).sum() / max((sizes - 1).sum(), 1)) for sizes in (said, due))
    by_entity = (float(np.mean(right / sizes)) for sizes in (said, due))
    return ClusterScores.of(*by_pair), ClusterScores.of(*by_entity)


def rank_scores(ranks: Ints) -> RankScores | None:
    """The scores of 1-based ranks, if there are any."""
    if not len(ranks):
        return None
    hits_at_1, hits_at_10, mrr = (float(np.mean(x)) for x in (ranks == 1, ranks <= 10, 1 / ranks))
    return RankScores(len(ranks), hits_at_1, hits_at_10, mrr)


def link_scores(probability: Floats, accepted: Bools, correct: Bools, truths: int) -> LinkScores:
    """The scores of each entity's best candidate, where `truths` (at least 1) links exist."""
    found, claimed = int(np.sum(accepted & correct)), int(np.sum(accepted))
    return LinkScores(
        precision=found / max(claimed, 1),
        recall=found / truths,
        f1=2 * found / (claimed + truths),
        calibration_error=calibration_error(probability, correct),
    )


def calibration_error(probability: Floats, correct: Bools) -> float:
    """The mean gap between the probability claimed and the share correct, in equal bins."""
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    excess = np.bincount(bins, weights=probability - correct)
    return float(np.abs(excess).sum() / max(len(correct), 1))
