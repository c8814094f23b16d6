"""Self-training: each round finds candidates, weighs them, and decides every link afresh."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from model.arrays import Bools, Floats, Ints
from model.graph.graph import Side
from model.matching.assignment import Assignment
from model.matching.beliefs import FAINTEST, Beliefs
from model.matching.evidence import Knowledge, View
from model.matching.scorer import Scorer
from model.training import doubt, prior
from model.training.holdout import Holdout
from model.training.pool import Decided, Pool
from model.training.schedule import Plan
from model.training.scoring import extended, fitted
from model.training.sifting import Candidates, Sieve
from model.training.task import Task
from model.workers import both

GUESS = 0.85  # the probability of a link to start from
FIRST_STEPS, LATER_STEPS = 60, 30
SHARE_LIMITS = (0.02, 0.98)  # of entities that have a partner: neither answer is ever ruled out
FOUND = 0.99  # the sum of probabilities can only approach the number of partners
PULL = 0.4  # toward the partners expected among the candidates, which is a rough figure itself
NEWS = 0.01  # the change in the number of links that is worth learning from again


class Rounds:
    """The state that passes from round to round."""

    sieve: Sieve

    def __init__(self, task: Task, pinned: Bools, start: Ints, self_taught: bool) -> None:
        """`pinned` marks the seeds that are taken as links. `start` holds guesses to begin with.

        If `self_taught`, the teachers are mostly links that the rounds found themselves.
        """
        self.task, self.pinned, self.self_taught = task, pinned, self_taught
        self.trust: Floats = np.ones(len(task.seeds))
        count = len(start)
        self.decided = Decided(start[:, 0], start[:, 1], np.zeros(count), np.full(count, GUESS))
        self.scorer: Scorer | None = None
        self.overlap = 0.8 * min(int(mask.sum()) for mask in self.open)
        self._pool = Pool(task)
        self._learned_from = -1

    @property
    def open(self) -> tuple[Bools, ...]:
        return self.task.open(self.task.seeds[self.pinned])

    def learn(self) -> Knowledge:
        """Take in the links so far. A round starts with this."""
        self.decided = self.decided.promising()
        task, beliefs = self.task, self._beliefs()
        before: Sequence[View] | None = self.sieve.views if self.scorer else None
        links = len(beliefs.confident())
        if before and abs(links - self._learned_from) <= NEWS * links:
            knowledge = replace(self.sieve.knowledge, beliefs=beliefs)
            views = both(lambda s: before[s].expecting(s, knowledge))
        else:
            knowledge, self._learned_from = Knowledge.of(task.profiles, beliefs), links
            views = both(
                lambda s: knowledge.view(s, task.profiles[s], before[s] if before else None)
            )
        self.sieve = Sieve(knowledge, views, task.device)
        return knowledge

    def add_encoder(self, encoded: Sequence[Floats]) -> None:
        views = [self.sieve.views[side].with_encoder(encoded[side]) for side in Side]
        self.sieve = replace(self.sieve, views=views)

    def decide(self, teachers: Ints, plan: Plan) -> None:
        """The rest of a round. The scorer is refitted to `teachers`, if there are any."""
        task, open, many_to_one = self.task, self.open, self.task.settings.many_to_one
        found = self._pool.candidates(self.sieve, self.decided, open, teachers, plan)
        if plan.crowds:
            found = self.sieve.compare(found, task.workers)
            self.sieve = self.sieve.among(found)
        holdout = Holdout(teachers, task.sizes, (Side.LEFT,) if many_to_one else tuple(Side))
        usable = open[0][found.left] & open[1][found.right]
        if not plan.ranks:
            needed = usable | holdout.asks(found.pairs)
            found, usable = found[needed], usable[needed]
        pairs = found.pairs
        scorer, log_odds = self._score(found, holdout, usable)

        assignment = Assignment.of(*pairs, log_odds, usable, many_to_one)
        if len(teachers):
            links = self._expected_links(holdout, pairs, log_odds, assignment)
            shift = prior.shift_for(links, assignment.links, pairs, log_odds, usable, many_to_one)
            scorer, log_odds = scorer.shifted(shift), log_odds + np.float32(shift)
            del assignment
            assignment = Assignment.of(*pairs, log_odds, usable, many_to_one)
        self.scorer, self.decided = scorer, Decided(*pairs, log_odds, assignment.probability)
        if len(teachers):
            self._doubt(scorer, holdout)

    def _expected_links(
        self, holdout: Holdout, pairs: tuple[Ints, Ints], log_odds: Floats, assignment: Assignment
    ) -> float:
        """Estimate the overlap, and from it what the probabilities should add up to."""
        if self.self_taught:
            self.overlap = prior.partnered(holdout, pairs, log_odds, assignment, self.open)
            return FOUND * self.overlap
        questions = holdout.questions(pairs, assignment.free)
        claimed = assignment.links
        counts = [int(mask.sum()) for mask in self.open]
        self.overlap = holdout.overlap(questions, log_odds, claimed, counts)
        return claimed + PULL * (self.overlap * min(questions.reached, FOUND) - claimed)

    def _beliefs(self) -> Beliefs:
        seeds, last, open = self.task.seeds[self.pinned], self.decided, self.open
        rows = open[0][last.left] & open[1][last.right] & (last.probability >= FAINTEST)
        return Beliefs.of(
            np.r_[seeds[:, 0], last.left[rows]],
            np.r_[seeds[:, 1], last.right[rows]],
            np.r_[self.trust[self.pinned], last.probability[rows]],
            self.task.sizes,
        )

    def _score(self, found: Candidates, holdout: Holdout, usable: Bools) -> tuple[Scorer, Floats]:
        """Teach the scorer what the teachers' candidates show, and give every pair's log-odds."""
        task, device, scorer = self.task, self.task.device, self.scorer
        is_asked = holdout.asks(found.pairs)
        asked, rest = np.flatnonzero(is_asked), np.flatnonzero(~is_asked).astype(np.int32)
        taught = found[asked]
        lessons = taught.pairs
        names, matrix = self.sieve.features(taught, task.workers)
        if scorer is None or scorer.features != names:
            scorer = extended(scorer, names, matrix, task.settings.seed)
        others = np.array([max(mask.sum() - len(holdout.links), 1) for mask in self.open])
        shares = np.clip((self.overlap - len(holdout.links)) / others, *SHARE_LIMITS)
        if self.scorer is None:
            questions = holdout.questions(lessons, [usable[asked].astype(np.float64)] * 2)
            scorer = fitted(scorer, matrix, None, questions, shares, FIRST_STEPS, device)

        log_odds = np.empty(len(found), np.float32)
        sifted = self.sieve.sift(found, rest, scorer, holdout, task.workers)
        log_odds[rest] = sifted.log_odds
        log_odds[asked] = holdout.blind(scorer(matrix, device), lessons)
        if len(asked):
            free = Assignment.of(*found.pairs, log_odds, usable, task.settings.many_to_one).free
            questions = holdout.questions(lessons, [side[asked] for side in free])
            scorer = fitted(scorer, matrix, log_odds[asked], questions, shares, LATER_STEPS, device)
            log_odds[asked] = holdout.blind(scorer(matrix, device), lessons)
            for rows, features in sifted.hopeful:
                log_odds[rows] = scorer(features, device).mean(axis=1)
        return scorer, log_odds

    def _doubt(self, scorer: Scorer, holdout: Holdout) -> None:
        seeds = self.task.seeds[~self.task.certain]
        pairs = np.concatenate([seeds, doubt.shuffled(seeds, self.task.settings.seed)])
        found, everyone = Candidates(pairs[:, 0], pairs[:, 1]), np.arange(len(pairs))
        scores = self.sieve.sift(found, everyone, scorer, holdout, self.task.workers).log_odds
        self.trust[~self.task.certain] = doubt.trust(scores[: len(seeds)], scores[len(seeds) :])
