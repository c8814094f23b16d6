"""Weigh and score a round's candidates in blocks, so that their features are never all held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from model.arrays import Bools, Floats, Ints
from model.graph.graph import Side
from model.matching.evidence import Knowledge, View, Weighing, similarities
from model.matching.scorer import Scorer
from model.training.holdout import Holdout
from model.workers import Workers, blocks, both

BLOCK = 100_000  # pairs at a time
HOPELESS = -9.0  # log-odds from which one more fit of the scorer brings no pair back


@dataclass(frozen=True)
class Candidates:
    """Sorted pairs and, where they are already known, their similarities."""

    left: Ints
    right: Ints
    alike: dict[str, Floats] | None = None

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        alike = self.alike and {name: values[rows] for name, values in self.alike.items()}
        return replace(self, left=self.left[rows], right=self.right[rows], alike=alike)

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        return self.left, self.right


@dataclass(frozen=True)
class Sifted:
    log_odds: Floats
    hopeful: list[tuple[Ints, Floats]]  # in blocks: candidates, and their features


@dataclass(frozen=True)
class Sieve:
    """What a worker needs to weigh any pair."""

    knowledge: Knowledge
    views: Sequence[View]
    device: str

    def compare(self, candidates: Candidates, workers: Workers) -> Candidates:
        """With their similarities."""
        alike: dict[str, Floats] = {}
        spans = blocks(len(candidates), BLOCK, workers)
        found = workers.map(_compare, self, (candidates[span] for span in spans))
        for span, block in zip(spans, found, strict=True):
            for name, values in block.items():
                if name not in alike:
                    alike[name] = np.empty(len(candidates), np.float16)
                alike[name][span] = values
        return replace(candidates, alike=alike)

    def among(self, candidates: Candidates) -> Self:
        """With each entity's crowd measured among these compared candidates."""
        alike = candidates.alike
        assert alike
        crowds = both(lambda side: self.views[side].crowds_among(candidates.pairs[side], alike))
        return replace(self, views=[replace(self.views[s], crowds=crowds[s]) for s in Side])

    def weigh(self, candidates: Candidates) -> Weighing:
        alike = candidates.alike or _compare(self, candidates)
        return Weighing.of(self.knowledge, self.views, candidates.pairs, alike)

    def features(self, candidates: Candidates, workers: Workers) -> tuple[tuple[str, ...], Floats]:
        """Their names, and their values as [pair, feature]."""
        parts = (candidates[span] for span in blocks(len(candidates), BLOCK, workers))
        names, matrices = zip(*workers.map(_features, self, parts), strict=True)
        return names[0], np.concatenate(matrices)

    def sift(
        self, candidates: Candidates, rows: Ints, scorer: Scorer, holdout: Holdout, workers: Workers
    ) -> Sifted:
        """Score some `rows`. Features are kept only if there are teachers to improve the scorer."""
        parts = [rows[span] for span in blocks(len(rows), BLOCK, workers)]
        found = list(workers.map(_sift, (self, scorer, holdout), (candidates[p] for p in parts)))
        hopeful = [(part[kept], m) for part, (_, kept, m) in zip(parts, found, strict=True)]
        return Sifted(np.concatenate([log_odds for log_odds, _, _ in found]), hopeful)


def _compare(sieve: Sieve, block: Candidates) -> dict[str, Floats]:
    return similarities(sieve.views, *block.pairs)


def _features(sieve: Sieve, block: Candidates) -> tuple[tuple[str, ...], Floats]:
    weighing = sieve.weigh(block)
    return weighing.names, weighing.matrix()


def _sift(shared: tuple[Sieve, Scorer, Holdout], block: Candidates) -> tuple[Floats, Ints, Floats]:
    sieve, scorer, holdout = shared
    matrix = sieve.weigh(block).matrix()
    log_odds = holdout.blind(scorer(matrix, sieve.device), block.pairs)
    hopeful = np.flatnonzero((log_odds > HOPELESS) & (len(holdout.links) > 0))
    return log_odds, hopeful, matrix[hopeful].astype(np.float16)
