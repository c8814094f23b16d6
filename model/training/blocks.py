"""Compare and score a round's candidates in blocks, so that their features are never all held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.model.comparison.comparer import Comparer, Findings
from moalign.model.comparison.hubness import with_hubness
from moalign.model.comparison.protocol import Feature, View
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.compute.workers import Workers, blocks
from moalign.model.graph.sides import Side, both
from moalign.model.resolution.groups import Groups
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.scorer import Scorer, Scores

BLOCK = 50_000  # pairs at a time
HOPELESS = -9.0  # log-odds from which one more fit of the scorer brings no pair back


@dataclass(frozen=True)
class Candidates:
    """Sorted pairs and, where they are already known, their similarities."""

    left: Ints
    right: Ints
    similarities: dict[str, Floats] | None = None

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        similarities = self.similarities and {
            name: values[rows] for name, values in self.similarities.items()
        }
        return replace(
            self, left=self.left[rows], right=self.right[rows], similarities=similarities
        )

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        return self.left, self.right


@dataclass(frozen=True)
class Scored:
    scores: Scores
    hopeful: list[tuple[Ints, Floats]]  # in blocks: candidates, and their features


@dataclass(frozen=True)
class Context:
    """What a worker needs to compare any pair."""

    comparer: Comparer
    views: Sequence[View]
    device: str

    def with_similarities(self, candidates: Candidates, workers: Workers) -> Candidates:
        similarities: dict[str, Floats] = {}
        spans = blocks(len(candidates), BLOCK, workers)
        found = workers.map(_similarities, self, (candidates[span] for span in spans))
        for span, block in zip(spans, found, strict=True):
            for name, values in block.items():
                if name not in similarities:
                    similarities[name] = np.empty(len(candidates), np.float16)
                similarities[name][span] = values
        return replace(candidates, similarities=similarities)

    def measured(self, candidates: Candidates, groups: Groups | None = None) -> Self:
        """Measured among these candidates, which must have their similarities."""
        alike, ends = candidates.similarities or {}, candidates.pairs
        if groups and groups.nodes.is_pooled:
            alike = {name: np.tile(values, 2) for name, values in alike.items()}
            view = with_hubness(self.views[0], np.r_[ends], alike, groups.label[np.r_[ends[::-1]]])
            return replace(self, views=[replace(v, hubness=view.hubness) for v in self.views])

        def measured(side: Side) -> View:
            clusters = groups.of(side.other)[ends[side.other]] if groups else None
            return with_hubness(self.views[side], ends[side], alike, clusters)

        return replace(self, views=both(measured))

    def compare(self, candidates: Candidates) -> Findings:
        return self.comparer.compare(self.views, candidates.pairs, candidates.similarities)

    def features(
        self, candidates: Candidates, workers: Workers
    ) -> tuple[tuple[Feature, ...], Floats, Floats]:
        """The features, their values as [pair, feature], and the pairs' ceilings."""
        parts = (candidates[span] for span in blocks(len(candidates), BLOCK, workers))
        names, matrices, ceilings = zip(*workers.map(_features, self, parts), strict=True)
        return names[0], np.concatenate(matrices), np.concatenate(ceilings)

    def score(
        self, candidates: Candidates, rows: Ints, scorer: Scorer, holdout: Holdout, workers: Workers
    ) -> Scored:
        """Score some `rows`. Features are kept only if there are labels to improve the scorer."""
        parts = [rows[span] for span in blocks(len(rows), BLOCK, workers)]
        shared = replace(self, device=workers.name_of(self.device)), scorer, holdout
        found = list(workers.map(_score, shared, (candidates[p] for p in parts)))
        hopeful = [(part[kept], m) for part, (_, kept, m) in zip(parts, found, strict=True)]
        columns = zip(*(vars(scores).values() for scores, _, _ in found), strict=True)
        return Scored(Scores(*map(np.concatenate, columns)), hopeful)


def _similarities(context: Context, block: Candidates) -> dict[str, Floats]:
    return context.comparer.similarities(context.views, block.pairs)


def _features(context: Context, block: Candidates) -> tuple[tuple[Feature, ...], Floats, Floats]:
    findings = context.compare(block)
    return findings.features, findings.matrix(), findings.ceiling()


def _score(
    shared: tuple[Context, Scorer, Holdout], block: Candidates
) -> tuple[Scores, Ints, Floats]:
    context, scorer, holdout = shared
    _, matrix, ceiling = _features(context, block)
    ratio = scorer.ratios(matrix, context.device)
    log_odds = holdout.blind(scorer.adapted(matrix, ratio, context.device), block.pairs)
    hopeful = np.flatnonzero((log_odds > HOPELESS) & (len(holdout.links) > 0))
    scores = Scores(log_odds, ratio.astype(np.float16), ceiling.astype(np.float16))
    return scores, hopeful, matrix[hopeful].astype(np.float16)
