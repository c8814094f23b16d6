"""A candidate's score taken apart into reasons, in the user's own terms."""

from collections.abc import Sequence

import numpy as np

from moalign.model.comparison.comparer import Findings
from moalign.model.comparison.protocol import Sign
from moalign.model.comparison.wording import Wording
from moalign.model.findings import Evidence
from moalign.model.scoring.network import Scorer

FAINTEST = 0.02  # log-odds that are not worth a line


def reasons(
    findings: Findings, scorer: Scorer, words: Sequence[Wording]
) -> list[tuple[Evidence, ...]]:
    """For each pair, strongest first. `words` tells of each side's entities."""
    matrix, features = findings.matrix(), findings.features
    is_context = np.array([feature.sign is Sign.CONTEXT for feature in features])
    is_relative = np.array([feature.is_relative for feature in features])
    baseline = np.where(is_context, matrix, np.where(is_relative, scorer.mean, 0))
    told = []
    for pair, parts in enumerate(scorer.attribute(matrix, baseline).tolist()):
        weights = dict(zip(features, parts, strict=True))
        found = [
            evidence
            for part in findings.parts
            for evidence in part.reasons(pair, {f: weights[f] for f in part.features}, words)
            if abs(evidence.weight) >= FAINTEST
        ]
        told.append(tuple(sorted(found, key=lambda evidence: -abs(evidence.weight))))
    return told
