"""How well rankings, links and probabilities agree with known pairs. Figures run from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints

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
