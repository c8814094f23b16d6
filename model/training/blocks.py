"""Compare and score a round's candidates in blocks, so that their features are never all held."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from moalign.index.disk import on_disk
from moalign.model.comparison.comparer import Comparer
from moalign.model.comparison.hubness import with_hubness
from moalign.model.comparison.protocol import Feature, View
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.compute.tensors import halved
from moalign.model.compute.workers import Result, Shared, blocks
from moalign.model.graph.sides import Side, both
from moalign.model.resolution.groups import Groups
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.scorer import Scorer, Scores
from moalign.model.training.parts import Part, meetings, parts_needed, parts_of
from moalign.model.training.task import Task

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
            name: on_disk(values[rows]) for name, values in self.similarities.items()
        }
        return replace(
            self, left=self.left[rows], right=self.right[rows], similarities=similarities
        )

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        return self.left, self.right


@dataclass(frozen=True)
class Scored:
    scores: Scores  # by candidate; 0 for those that were not asked for
    hopeful: list[tuple[Ints, Floats]]  # in blocks: candidates, and their features


@dataclass(frozen=True)
class Block:
    """Some candidates between two parts: all that a worker needs beside the comparer."""

    parts: tuple[Part, Part]
    candidates: Candidates

    @property
    def views(self) -> list[View]:
        return [part.view() for part in self.parts]

    @property
    def ends(self) -> tuple[Ints, Ints]:
        """As the parts number them."""
        left, right = (self.candidates.pairs[s] - self.parts[s].entities.start for s in Side)
        return left, right


@dataclass(frozen=True)
class Context:
    """What it takes to compare any pair."""

    comparer: Comparer
    views: Sequence[View]
    task: Task

    def with_similarities(self, candidates: Candidates) -> Candidates:
        similarities: dict[str, Floats] = {}
        for rows, block in self._map(_similarities, self.comparer, candidates):
            for name, values in block.items():
                if name not in similarities:
                    similarities[name] = on_disk(np.zeros(len(candidates), np.float16))
                similarities[name][rows] = values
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

    def features(self, candidates: Candidates) -> tuple[tuple[Feature, ...], Floats, Floats]:
        """The features, their values as [pair, feature], and the pairs' ceilings."""
        rows, found = zip(*self._map(_features, self.comparer, candidates), strict=True)
        names, matrices, ceilings = zip(*found, strict=True)
        order = np.argsort(np.concatenate(rows), kind="stable")
        matrix = np.asfortranarray(np.concatenate(matrices)[order])  # the scorer reads by feature
        return names[0], matrix, np.concatenate(ceilings)[order]

    def score(self, candidates: Candidates, rows: Ints, scorer: Scorer, holdout: Holdout) -> Scored:
        """Score some `rows`. Features are kept only if there are labels to improve the scorer."""
        shared = self.comparer, scorer, holdout, self.task.workers.name_of(self.task.device)
        scores, hopeful = Scores(*(np.zeros(len(candidates), t) for t in ("f4", "f2", "f2"))), []
        for own, (some, kept, matrix) in self._map(_score, shared, candidates, rows):
            scores[own] = some
            hopeful.append((own[kept], matrix))
        return Scored(scores, hopeful)

    @cached_property
    def _parts(self) -> list[list[Part]]:
        count = parts_needed(self.task.profiles, self.task.settings)
        return [parts_of(view, count, self.task.workers) for view in self.views]

    def _map(
        self,
        work: Callable[[Shared, Block], Result],
        shared: Shared,
        candidates: Candidates,
        rows: Ints | None = None,
    ) -> Iterator[tuple[Ints, Result]]:
        """Over some `rows`, or all: each block's, with its result."""
        workers, waiting = self.task.workers, deque[Ints]()
        rows = np.arange(len(candidates), dtype=np.int32) if rows is None else rows

        def each_block() -> Iterator[Block]:
            for parts, between in meetings(self._parts, candidates.pairs, rows):
                for span in blocks(len(between), BLOCK, workers):
                    waiting.append(between[span])
                    yield Block(parts, candidates[between[span]])

        for result in workers.map(work, shared, each_block()):
            yield waiting.popleft(), result


def _similarities(comparer: Comparer, block: Block) -> dict[str, Floats]:
    found = comparer.similarities(block.views, block.ends)
    return {name: halved(values) for name, values in found.items()}


def _features(comparer: Comparer, block: Block) -> tuple[tuple[Feature, ...], Floats, Floats]:
    findings = comparer.compare(block.views, block.ends, block.candidates.similarities)
    return findings.features, findings.matrix(), findings.ceiling()


def _score(
    shared: tuple[Comparer, Scorer, Holdout, str], block: Block
) -> tuple[Scores, Ints, Floats]:
    comparer, scorer, holdout, device = shared
    _, matrix, ceiling = _features(comparer, block)
    ratio = scorer.ratios(matrix, device)
    log_odds = holdout.blind(scorer.adapted(matrix, ratio, device), block.candidates.pairs)
    hopeful = np.flatnonzero((log_odds > HOPELESS) & (len(holdout.links) > 0))
    return Scores(log_odds, halved(ratio), halved(ceiling)), hopeful, halved(matrix[hopeful])
