"""Self-training: each round finds candidates, weighs them, and decides every link afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from model.arrays import Bools, Floats, Ints, maxima, pack, top, unpack
from model.graph.graph import Side
from model.matching.assignment import Assignment
from model.matching.beliefs import Beliefs
from model.matching.evidence import Knowledge, View, Weighing, similarities
from model.matching.scorer import Scorer
from model.parallel import both
from model.training import doubt, pool, prior
from model.training.holdout import Holdout
from model.training.scoring import extended, fitted
from model.training.task import Task

SETTLED = 0.9
KEPT = 3  # each entity's best candidates go on to the next round
FIRST_STEPS, LATER_STEPS = 60, 30
FAINT = -7.0  # log-odds below which a wrong candidate has nothing left to teach
SHARE_LIMITS = (0.02, 0.98)  # of entities that have a partner: neither answer is ever ruled out
BLOCK = 500_000  # pairs weighed at a time


@dataclass(frozen=True)
class Decided:
    """The candidate pairs of a round, sorted."""

    left: Ints
    right: Ints
    log_odds: Floats
    probability: Floats  # 0 where an entity is pinned to another

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        return self.left, self.right


class Rounds:
    """The state that passes from round to round."""

    knowledge: Knowledge
    views: Sequence[View]

    def __init__(self, task: Task, pinned: Bools, start: Ints, self_taught: bool) -> None:
        """`pinned` marks the seeds that are taken as links. `start` holds guesses to begin with.

        If `self_taught`, the teachers are mostly links that the rounds found themselves.
        """
        self.task, self.pinned, self.self_taught = task, pinned, self_taught
        self.trust: Floats = np.ones(len(task.seeds))
        self.decided = Decided(
            start[:, 0], start[:, 1], np.zeros(len(start)), np.full(len(start), 0.85)
        )
        self.scorer: Scorer | None = None
        self.encoded: Sequence[Floats] | None = None
        self.overlap = 0.8 * min(mask.sum() for mask in self.open)
        self._near = np.zeros(0, np.int64)
        self._crowds: Sequence[dict[str, Floats]] = ({}, {})

    @property
    def open(self) -> tuple[Bools, ...]:
        return self.task.open(self.task.seeds[self.pinned])

    def beliefs(self) -> Beliefs:
        seeds, last, open = self.task.seeds[self.pinned], self.decided, self.open
        rows = open[0][last.left] & open[1][last.right]
        return Beliefs.of(
            np.r_[seeds[:, 0], last.left[rows]],
            np.r_[seeds[:, 1], last.right[rows]],
            np.r_[self.trust[self.pinned], last.probability[rows]],
            self.task.sizes,
        )

    def step(self, teachers: Ints, *, wide: bool, search: bool) -> None:
        """One round. The scorer is refitted to `teachers`, if there are any.

        A `wide` round seeks candidates for settled entities too, and with `search` by vector also.
        """
        task = self.task
        self.knowledge = knowledge = Knowledge.of(task.profiles, self.beliefs())
        views: Sequence[View] = both(lambda side: knowledge.view(side, task.profiles[side]))
        if self.encoded:
            views = [views[side].with_encoder(self.encoded[side]) for side in Side]
        left, right = pairs = self._candidates(views, teachers, wide, search)
        alike = similarities(views, left, right)
        if wide:
            self._crowds = both(lambda side: views[side].crowds_among(pairs[side], alike))
        self.views = [replace(views[side], crowds=self._crowds[side]) for side in Side]
        names, matrix = self._weigh(pairs, alike)

        many_to_one = task.settings.many_to_one
        sides = (Side.LEFT,) if many_to_one else tuple(Side)
        holdout = Holdout(teachers, task.sizes, sides)
        scorer = self.scorer
        if scorer is None or scorer.features != names:
            scorer = extended(scorer, names, matrix, task.settings.seed)
        open = self.open
        usable = open[0][left] & open[1][right]
        if len(teachers):
            scorer = self._teach(scorer, matrix, holdout, pairs, usable)
        self.scorer = scorer
        log_odds = holdout.blind(scorer(matrix, task.device), pairs)
        assignment = Assignment.of(left, right, log_odds, usable, many_to_one)
        if len(teachers) and self.self_taught:
            self.overlap = prior.partnered(holdout, pairs, log_odds, assignment, open)
            shift = prior.shift_for(self.overlap, pairs, log_odds, usable, many_to_one)
            self.scorer, log_odds = scorer.shifted(shift), log_odds + np.float32(shift)
            assignment = Assignment.of(left, right, log_odds, usable, many_to_one)
        elif len(teachers):
            questions = holdout.questions(pairs, assignment.free)
            claimed, counts = assignment.probability.sum(), [int(mask.sum()) for mask in open]
            self.overlap = holdout.overlap(questions, log_odds, claimed, counts)
        self.decided = Decided(left, right, log_odds, assignment.probability)
        if len(teachers):
            self._doubt(scorer, holdout)

    def _candidates(
        self, views: Sequence[View], teachers: Ints, wide: bool, search: bool
    ) -> tuple[Ints, Ints]:
        task, last, open = self.task, self.decided, self.open
        best = [maxima(last.pairs[s], last.probability, task.sizes[s]) for s in Side]
        loose = [open[side] & (best[side] < SETTLED) for side in Side]
        asking = [
            task.alignable[s]
            if wide
            else loose[s] | np.isin(np.arange(task.sizes[s]), teachers[:, s])
            for s in Side
        ]
        bests = both(lambda side: top(last.pairs[side], last.log_odds, KEPT))
        kept = np.concatenate([np.flatnonzero(last.probability > 1e-3), *bests])
        found = [pack(last.left[kept], last.right[kept])]
        first = self.scorer is None
        found += pool.by_keys(task, self.knowledge, views, asking, None if first else loose)
        if search:
            self._near = pool.merged(
                pool.by_vectors(task, views, asking, task.alignable, pool.NEAREST)
            )
        near = unpack(self._near)
        found.append(self._near[asking[0][near[0]] | asking[1][near[1]]])
        if not first:
            found += pool.by_vectors(task, views, loose, loose, pool.LOOSE)
        left, right = unpack(pool.merged(found))
        allowed = task.allows(left, right)
        return left[allowed], right[allowed]

    def _weigh(
        self, pairs: tuple[Ints, Ints], alike: dict[str, Floats]
    ) -> tuple[tuple[str, ...], Floats]:
        """The features' names, and their values as [pair, feature]."""
        count = len(pairs[0])
        edges = np.linspace(0, count, 2 * (count // BLOCK + 1) + 1).astype(int)

        def block(number: int) -> tuple[tuple[str, ...], Floats]:
            rows = slice(edges[number], edges[number + 1])
            some = {name: values[rows] for name, values in alike.items()}
            weighing = Weighing.of(
                self.knowledge, self.views, (pairs[0][rows], pairs[1][rows]), some
            )
            return weighing.names, weighing.matrix()

        halves = both(lambda half: [block(n) for n in range(half, len(edges) - 1, 2)])
        blocks = [matrix.T for two in zip(*halves, strict=True) for _, matrix in two]
        return halves[0][0][0], np.concatenate(blocks, axis=1).T

    def _teach(
        self,
        scorer: Scorer,
        matrix: Floats,
        holdout: Holdout,
        pairs: tuple[Ints, Ints],
        usable: Bools,
    ) -> Scorer:
        task, count = self.task, len(holdout.links)
        others = np.array([max(mask.sum() - count, 1) for mask in self.open])
        shares = np.clip((self.overlap - count) / others, *SHARE_LIMITS)
        if self.scorer is None:
            questions = holdout.questions(pairs, [usable.astype(np.float64)] * 2)
            scorer = fitted(scorer, matrix, questions, shares, FIRST_STEPS, task.device)
        log_odds = holdout.blind(scorer(matrix, task.device), pairs)
        free = Assignment.of(*pairs, log_odds, usable, task.settings.many_to_one).free
        questions = holdout.questions(pairs, free)
        some = np.arange(len(questions.pair)) % 16 == 0  # lest the faint ones drift up unseen
        questions = questions.keep((log_odds[questions.pair] > FAINT) | questions.is_partner | some)
        return fitted(scorer, matrix, questions, shares, LATER_STEPS, task.device)

    def score(self, pairs: Ints, scorer: Scorer, holdout: Holdout) -> Floats:
        """The log-odds of any pairs, given as [pairs, 2], in the light of the last round."""
        sides = pairs[:, 0], pairs[:, 1]
        matrix = self._weigh(sides, similarities(self.views, *sides))[1]
        return holdout.blind(scorer(matrix, self.task.device), sides)

    def _doubt(self, scorer: Scorer, holdout: Holdout) -> None:
        seeds = self.task.seeds[~self.task.certain]
        chance = doubt.shuffled(seeds, self.task.settings.seed)
        scores = self.score(np.concatenate([seeds, chance]), scorer, holdout)
        self.trust[~self.task.certain] = doubt.trust(scores[: len(seeds)], scores[len(seeds) :])
