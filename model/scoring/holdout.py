"""Seeds that are treated as unknown, so that they can teach the scorer and judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, totals
from moalign.model.graph.sides import Side
from moalign.model.scoring.odds import chance_of, odds_of

FOLDS = 3  # each network sees two thirds of the seeds, at three times the cost of one
FEW_ROWS = 2000  # so few are cheap enough to learn from all
LEAST_CONTRAST = 0.05  # between partners shown and hidden, which an estimate is divided by
TELLING = 0.02  # of a question's odds: a candidate with less is only sampled
LEAST_CHANCE = 1 / 24  # never 0, lest the faint ones drift up unseen


@dataclass(frozen=True)
class Questions:
    """For each held-out entity: which of its candidates is its partner, if any?

    A row is one candidate of one question. Every seed has a partner and many entities do not, so
    each question is also asked with the partner hidden.
    """

    pair: Ints  # by row
    question: Ints  # by row
    is_partner: Bools  # by row
    free: Floats  # by row: the probability that no rival takes the candidate
    side: Ints  # by question
    fold: Ints  # by question

    def sample(self, log_odds: Floats, seed: int) -> tuple[Self, Floats]:
        """The rows worth learning from, and how many rows each stands for.

        A wrong candidate is drawn by its part in the question's loss.
        """
        odds = odds_of(log_odds[self.pair])
        rivals = odds * self.free * ~self.is_partner
        sums = [totals(self.question, v, len(self.side))[self.question] for v in (odds, rivals)]
        chance = np.clip(
            np.maximum(odds / sums[0], rivals / (1 + sums[1])) / TELLING, LEAST_CHANCE, 1
        )
        if len(self.pair) <= FEW_ROWS:
            chance[:] = 1
        chance[self.is_partner] = 1
        rows = np.random.default_rng(seed).random(len(chance)) < chance
        names = ("pair", "question", "is_partner", "free")
        drawn = {name: getattr(self, name)[rows] for name in names}
        return replace(self, **drawn), 1 / chance[rows]

    @property
    def reached(self) -> float:
        """The share of the questions whose partner is among their candidates."""
        return float(self.is_partner.sum() / len(self.side))

    def claims(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """By question: the probability of some partner, with the true one shown and hidden."""
        odds = odds_of(log_odds[self.pair]) * self.free
        shown, hidden = (
            totals(self.question, values, len(self.side))
            for values in (odds, odds * ~self.is_partner)
        )
        return chance_of(shown), chance_of(hidden)


@dataclass(frozen=True)
class Holdout:
    links: Ints  # [links, 2]
    sizes: tuple[int, int]
    sides: tuple[Side, ...]  # whose entities have at most one partner, and so can be asked

    @cached_property
    def _links(self) -> list[Ints]:
        """By side and entity: its link, or -1."""
        numbers: list[Ints] = [np.full(size, -1, np.int32) for size in self.sizes]
        for side in Side:
            numbers[side][self.links[:, side]] = np.arange(len(self.links))
        return numbers

    def asks(self, pairs: Sequence[Ints]) -> Bools:
        """Which pairs are candidates of some question."""
        asked: Bools = np.any([self._links[side][pairs[side]] >= 0 for side in self.sides], axis=0)
        return asked

    def blind(self, scores: Floats, pairs: Sequence[Ints]) -> Floats:
        """The folds' mean score; for a held-out entity, that of the fold that never saw it."""
        log_odds: Floats = scores @ np.full(FOLDS, 1 / FOLDS, np.float32)
        for side in reversed(self.sides):
            number = self._links[side][pairs[side]]
            rows = np.flatnonzero(number >= 0)
            log_odds[rows] = scores[rows, number[rows] % FOLDS]
        return log_odds

    def questions(self, pairs: Sequence[Ints], free: Sequence[Floats]) -> Questions:
        """`free` says, by side and pair, how far rivals leave that end of the pair free."""
        parts, count = [], len(self.links)
        for place, side in enumerate(self.sides):
            number = self._links[side][pairs[side]]
            rows = np.flatnonzero(number >= 0)
            is_partner = self.links[number[rows], side.other] == pairs[side.other][rows]
            parts.append((rows, number[rows] + place * count, is_partner, free[side.other][rows]))
        pair, question, is_partner, rivals = map(np.concatenate, zip(*parts, strict=True))
        folds = np.tile(np.arange(count) % FOLDS, len(self.sides))
        return Questions(pair, question, is_partner, rivals, np.repeat(self.sides, count), folds)

    def overlap(
        self, questions: Questions, log_odds: Floats, claimed: float, open: Sequence[int]
    ) -> tuple[float, float]:
        """How many open entities have a partner, found or not; and that figure's variance.

        The probabilities add up to `claimed`. Entities with a partner claim as much as held-out
        ones do, and those without as much as held-out ones whose partner is hidden, or less, when
        they are of another kind. So each side errs low, and the higher figure counts.
        """
        shown, hidden = questions.claims(log_odds)
        estimates = []
        for side in self.sides:
            true, false = (claims[questions.side == side] for claims in (shown, hidden))
            contrast = max(true.mean() - false.mean(), LEAST_CONTRAST)
            count = (claimed - open[side] * false.mean()) / contrast
            spread = count**2 * true.var() + (open[side] - count) ** 2 * false.var()
            estimates.append((count, spread / len(true) / contrast**2))
        (count, variance), most = max(estimates), min(open[side] for side in self.sides)
        return float(np.clip(count, min(len(self.links), most), most)), float(variance)
