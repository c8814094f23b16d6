"""Weighs the explicit evidence on any pair, of known entities or new ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moalign.model.comparison.comparer import Comparer, Findings
from moalign.model.comparison.protocol import View
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Bools, Floats
from moalign.model.features.profiles import Profiles
from moalign.model.findings import Evidence
from moalign.model.scoring.reasons import reasons
from moalign.model.scoring.scorer import Scorer, capped

PARTS = ("neighbours", "facts", "pictures")  # that a caller may leave out
LEAST_USUAL = 0.05  # the quantile of the linked entities that training saw enough of
FRAGMENT = 0.5  # of that: an entity with less is left to the general scorer alone


@dataclass(frozen=True)
class Matcher:
    comparer: Comparer
    views: tuple[View, ...]  # of the known entities, by side
    scorer: Scorer
    prior: float  # the log-odds that the scorer gives to a pair of training's without evidence

    def usual(self, side: int) -> dict[str, float]:
        """How much of each part nearly every linked entity has."""
        linked, sizes = self.comparer.beliefs.linked[side] > 0, self.views[side].profiles.sizes
        rows = linked if linked.any() else slice(None)
        least = {
            k: np.quantile(sizes[k][rows], LEAST_USUAL, method="lower") for k in PARTS if k in sizes
        }
        return {part: float(np.expm1(size)) for part, size in least.items() if size}

    def log_odds(self, findings: Findings, prior: Floats, device: str) -> Floats:
        """`prior` is by pair, and takes the place of training's."""
        blended = self.scorer.blended(findings.matrix(), findings.completeness, device)
        return capped(blended - self.prior * findings.completeness + prior, findings.ceiling())

    def reasons(
        self, findings: Findings, prior: Floats, words: Sequence[Wording]
    ) -> list[tuple[Evidence, ...]]:
        return reasons(findings, self.scorer, prior - self.prior * findings.completeness, words)


def completeness(profiles: Profiles, usual: dict[str, float]) -> Floats:
    """By new entity: 1 if it has as much of every part as is usual, and 0 for a fragment."""
    shares = [np.expm1(profiles.sizes[part]) / least for part, least in usual.items()]
    share = np.min([np.ones(len(profiles)), *shares], axis=0)
    whole: Floats = np.maximum((share - FRAGMENT) / (1 - FRAGMENT), 0).round(3).astype(np.float32)
    return whole


def has_one_value(profiles: Profiles) -> Bools:
    """By new entity: it has no more than that, such as a name."""
    counts = [np.expm1(profiles.sizes[part]) for part in PARTS if part in profiles.sizes]
    single: Bools = np.sum([np.zeros(len(profiles)), *counts], axis=0).round() <= 1
    return single
