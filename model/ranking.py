"""Every known entity's candidates, as training left them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Bools, Floats, Ints, offsets, sorted_by, spans, top
from model.features.projection import product
from model.graph.graph import Side

MOST_CANDIDATES = 50
SEARCH_CELLS, SEARCH_ROWS = 50_000_000, 50_000  # similarities, and vectors, held at a time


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
        similarity: Floats,
        log_odds: Floats,
        accepted: Bools,
        sizes: Sequence[int],
    ) -> Self:
        merit = standing(probability, log_odds) + accepted
        rows = top(pairs[0], merit, MOST_CANDIDATES)
        left, right = (side[rows].astype(np.int32, copy=False) for side in pairs)
        return cls(
            left,
            right,
            probability[rows].astype(np.float32, copy=False),
            similarity[rows].astype(np.float32, copy=False),
            log_odds[rows].astype(np.float32, copy=False),
            accepted[rows],
            sorted_by(right, merit[rows]).astype(np.int32),
            (offsets(left, sizes[0]), offsets(right, sizes[1])),
        )

    def rows(self, side: Side, entity: int, limit: int | None = None) -> Ints | slice:
        """An entity's best rows, in order."""
        start, stop = self.starts[side][entity : entity + 2].tolist()
        span = slice(start, stop if limit is None else min(stop, start + limit))
        return self.by_right[span].astype(np.intp) if side else span

    def partners(self, side: Side) -> Ints:
        """By entity: its likeliest accepted partner, or -1."""
        rows = (
            self.by_right[self.accepted[self.by_right]] if side else np.flatnonzero(self.accepted)
        )
        ends = self.left[rows[::-1]], self.right[rows[::-1]]
        partners = np.full(len(self.starts[side]) - 1, -1)
        partners[ends[side]] = ends[side.other]
        return partners

    def ranks(self, pairs: Ints, vectors: Sequence[Floats], among: Bools, last: Bools) -> Ints:
        """The exact rank of each pair's right entity `among` some, counted from 1.

        Candidates come first, in order; then the other entities by vector, and the `last` last.
        With several masks, [masks, entities], the ranks are [masks, pairs].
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
        parts = np.array_split(vectors[1], len(last) // SEARCH_ROWS + 1)
        for some in np.array_split(missing, len(missing) * len(last) // SEARCH_CELLS + 1):
            asking = vectors[0][pairs[some, 0]]
            scores = np.concatenate([product(asking, part.T) for part in parts], axis=1)
            scores -= 4 * last.astype(np.float32)
            own = np.arange(len(some)), pairs[some, 1]
            ahead = scores >= scores[own][:, None]  # a tie counts against the pair
            ahead[own] = False
            query, row = spans(self.starts[0][pairs[some, 0]], self.starts[0][pairs[some, 0] + 1])
            ahead[query, self.right[row]] = False
            ranks[:, some] += [np.count_nonzero(ahead & mask, axis=1) for mask in masks]
        return ranks if among.ndim == 2 else ranks[0]
