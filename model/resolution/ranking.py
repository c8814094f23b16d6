"""Every known entity's candidates, as training left them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.compute.arrays import (
    Bools,
    Floats,
    Ints,
    find,
    maxima,
    narrow,
    offsets,
    sorted_by,
    spans,
    top,
)
from moalign.model.compute.dense import dense_dots
from moalign.model.graph.sides import Side

MOST_CANDIDATES = 50  # kept for each entity: hardly a true partner ranks lower
QUERIES, VECTORS = 2048, 2048  # compared at a time
MOST_EXACT, SAMPLE = 100_000, 8192  # entities
FEWEST_AHEAD = 16  # in the sample: fewer would give a rank only to within a quarter or worse
LAST = 4  # off a cosine, which puts it below all others


def standing(probability: Floats, log_odds: Floats) -> Floats:
    """What candidates are sorted by: probability, and evidence where that has run out."""
    return np.where(probability > 1e-30, probability, -np.exp(-np.clip(log_odds, -80, 80)))


@dataclass(frozen=True)
class Ranking:
    """A row for each candidate pair, by left entity and best first."""

    left: Ints
    right: Ints
    probability: Floats
    similarity: Floats
    log_odds: Floats  # the pair's own evidence against "no match", before rivals are heard
    accepted: Bools
    by_right: Ints  # the rows by right entity and best first
    starts: tuple[Ints, ...]  # by side and entity

    @classmethod
    def of(
        cls,
        pairs: Sequence[Ints],
        probability: Floats,
        log_odds: Floats,
        accepted: Bools,
        vectors: Sequence[Floats],
    ) -> Self:
        """`vectors` are every entity's, by side."""
        merit = standing(probability, log_odds) + accepted
        rows = top(pairs[0], merit, MOST_CANDIDATES).astype(np.int32)
        left, right, merit = *narrow(pairs[0][rows], pairs[1][rows]), merit[rows]
        by_right = sorted_by(right, merit).astype(np.int32)  # first: it takes the most memory
        return cls(
            left,
            right,
            probability[rows].astype(np.float32, copy=False),
            dense_dots(vectors[0], vectors[1], left, right),
            log_odds[rows].astype(np.float32, copy=False),
            accepted[rows],
            by_right,
            (offsets(left, len(vectors[0])), offsets(right, len(vectors[1]))),
        )

    def rows(self, side: Side, entity: int, limit: int | None = None) -> Ints | slice:
        """An entity's best rows, in order."""
        start, stop = self.starts[side][entity : entity + 2].tolist()
        span = slice(start, stop if limit is None else min(stop, start + limit))
        return self.by_right[span].astype(np.intp) if side else span

    def partners(self, side: Side) -> Ints:
        """By entity: its likeliest accepted partner, or -1."""
        rows = np.flatnonzero(self.accepted)
        rows = rows[np.argsort(-self.probability[rows], kind="stable")[::-1]]  # the last one wins
        ends = self.left[rows], self.right[rows]
        partners = np.full(len(self.starts[side]) - 1, -1)
        partners[ends[side]] = ends[side.other]
        return partners

    def doubts(self) -> Floats:
        """By left entity: the highest chance of being wrong, of its pairs and its link's rivals."""
        wrong = np.abs(self.accepted - self.probability)
        doubt = maxima(self.left, wrong, len(self.starts[0]) - 1)
        wanted = maxima(self.right, wrong, len(self.starts[1]) - 1)
        np.maximum.at(doubt, self.left[self.accepted], wanted[self.right[self.accepted]])
        return doubt

    def ranks(self, pairs: Ints, vectors: Sequence[Floats], among: Bools, last: Bools) -> Ints:
        """The rank of each pair's right entity `among` some, counted from 1.

        Candidates come first, in order; then the other entities by vector, and the `last` last.
        With several masks, [masks, entities], the ranks are [masks, pairs].
        Among over MOST_EXACT entities, a rank in the thousands is estimated from a sample.
        """
        masks = np.atleast_2d(among)
        owner, row = spans(self.starts[0][pairs[:, 0]], self.starts[0][pairs[:, 0] + 1])
        listed = self.right[row]
        is_true = listed == pairs[owner, 1]
        found = np.full(len(pairs), len(self.left))
        found[owner[is_true]] = row[is_true]
        before = row < found[owner]
        counts = [np.bincount(owner[before & mask[listed]], minlength=len(pairs)) for mask in masks]
        ranks = 1 + np.stack(counts)

        missing = np.flatnonzero(found == len(self.left))
        for some in np.array_split(missing, len(missing) // QUERIES + 1):
            for own, mask in zip(ranks, masks, strict=True):
                own[some] += self._ahead(pairs[some], vectors, np.flatnonzero(mask), last)
        return ranks if among.ndim == 2 else ranks[0]

    def _ahead(self, pairs: Ints, vectors: Sequence[Floats], among: Ints, last: Bools) -> Ints:
        """By pair: how many entities that are no candidates rank before the pair's."""
        if len(among) <= MOST_EXACT:
            return self._counted(pairs, vectors, among, last)
        sample = np.sort(np.random.default_rng(0).choice(among, SAMPLE, replace=False))
        counts = self._counted(pairs, vectors, sample, last)
        near, counts = counts < FEWEST_AHEAD, counts * len(among) // SAMPLE
        counts[near] = self._counted(pairs[near], vectors, among, last)
        return counts

    def _counted(self, pairs: Ints, vectors: Sequence[Floats], among: Ints, last: Bools) -> Ints:
        from moalign.model.compute.tensors import tensor  # reading links needs no torch

        query, row = spans(self.starts[0][pairs[:, 0]], self.starts[0][pairs[:, 0] + 1])
        query = np.r_[query, np.arange(len(pairs))]
        listed = find(among, np.r_[self.right[row], pairs[:, 1]])
        asking, own = (tensor(vectors[side][pairs[:, side]]) for side in Side)
        bar = (asking @ own.T).diagonal().numpy() - LAST * last[pairs[:, 1]].astype(np.float32)
        counts = np.zeros(len(pairs), np.int64)
        for start in range(0, len(among) if len(pairs) else 0, VECTORS):
            some = among[start : start + VECTORS]
            scores = (asking @ tensor(vectors[1][some]).T).numpy()
            scores -= LAST * last[some].astype(np.float32)
            ahead = scores >= bar[:, None]  # a tie counts against the pair
            inside = (start <= listed) & (listed < start + VECTORS)
            ahead[query[inside], listed[inside] - start] = False
            counts += np.count_nonzero(ahead, axis=1)
        return counts
