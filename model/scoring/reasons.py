"""A candidate's score taken apart into reasons, in the user's own terms."""

from collections.abc import Sequence

from moalign.model.comparison.comparer import Findings
from moalign.model.comparison.protocol import CEILING
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats
from moalign.model.findings import Evidence
from moalign.model.scoring.scorer import Scorer, capped

FAINTEST = 0.02  # log-odds that are not worth a line, unless it is the only one


def reasons(
    findings: Findings, scorer: Scorer, shift: Floats, words: Sequence[Wording]
) -> list[tuple[Evidence, ...]]:
    """For each pair, strongest first. `shift` joins its log-odds before any ceiling does."""
    matrix, features, completeness = findings.matrix(), findings.features, findings.completeness
    baseline = findings.baseline()
    log_odds = scorer.blended(matrix, completeness, "cpu") + shift
    held_down = capped(log_odds, findings.ceiling()) - log_odds
    told = []
    for pair, parts in enumerate(scorer.attribute(matrix, baseline, completeness).tolist()):
        weights = dict(zip(features, parts, strict=True)) | {CEILING: float(held_down[pair])}
        found = [
            evidence
            for part in findings.parts
            for evidence in part.reasons(pair, {f: weights[f] for f in part.weighed}, words)
        ]
        found.sort(key=lambda evidence: -abs(evidence.weight))
        told.append((*found[:1], *(each for each in found[1:] if abs(each.weight) >= FAINTEST)))
    return told
