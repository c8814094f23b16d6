"""A round of self-training, from one state to the next: learn from the links, then decide anew."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from moalign.model.comparison.comparer import Comparer
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.graph.beliefs import FAINTEST, Beliefs
from moalign.model.graph.sides import Side, both
from moalign.model.resolution import overlap
from moalign.model.resolution.assignment import Assignment
from moalign.model.scoring import label_noise
from moalign.model.scoring.fitting import extended, fitted
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.network import Scorer
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.candidates import BothWays, NearPairs, candidates
from moalign.model.training.decided import Decided
from moalign.model.training.schedule import Plan
from moalign.model.training.task import Task

GUESS = 0.85  # the probability of a link to start from: confident, but not settled
FIRST_OVERLAP = 0.8  # of the smaller graph, until there is an estimate
FIRST_STEPS, LATER_STEPS = 60, 30  # of Adam: later rounds only adjust the scorer
SHARE_LIMITS = (0.02, 0.98)  # of entities that have a partner: neither answer is ever ruled out
FOUND = 0.99  # the sum of probabilities can only approach the number of partners
PULL = 0.4  # toward the partners expected among the candidates, which is a rough figure itself
NEWS = 0.01  # the change in the number of links that is worth learning from again


@dataclass(frozen=True)
class State:
    """All that passes from round to round."""

    pinned: Bools  # by seed: it is taken as a link
    trust: Floats  # by seed
    self_taught: bool  # the labels are mostly links that the rounds found themselves
    decided: Decided
    overlap: float
    context: Context | None = None
    fitted_to: int = 0  # the number of links when the comparisons were last fitted
    scorer: Scorer | None = None
    near: NearPairs = field(default_factory=NearPairs)

    @classmethod
    def first(cls, task: Task, pinned: Bools, guesses: Ints, self_taught: bool) -> Self:
        count, open = len(guesses), task.open(task.seeds[pinned])
        return cls(
            pinned=pinned,
            trust=np.ones(len(task.seeds)),
            self_taught=self_taught,
            decided=Decided(guesses[:, 0], guesses[:, 1], np.zeros(count), np.full(count, GUESS)),
            overlap=FIRST_OVERLAP * min(int(mask.sum()) for mask in open),
        )

    def open(self, task: Task) -> tuple[Bools, ...]:
        return task.open(task.seeds[self.pinned])


def learn(task: Task, state: State) -> State:
    """Take in the links so far."""
    beliefs, before = _beliefs(task, state), state.context
    links = len(beliefs.confident())
    if before and abs(links - state.fitted_to) <= NEWS * links:
        comparer = replace(before.comparer, beliefs=beliefs)
        views = both(lambda side: comparer.refreshed(side, before.views[side]))
    else:
        comparer = Comparer.fitted(task.profiles, beliefs, task.settings.seed)
        views = both(
            lambda s: comparer.view(s, task.profiles[s], before.views[s] if before else None)
        )
        state = replace(state, fitted_to=links)
    return replace(state, context=Context(comparer, views, task.device))


def decide(task: Task, state: State, labels: Ints, plan: Plan) -> State:
    """Find candidates, score them, and decide every link. Any `labels` refit the scorer."""
    assert state.context
    context, open, many_to_one = state.context, state.open(task), task.settings.many_to_one
    found, near = candidates(
        BothWays.of(task, context), state.near, state.decided, open, labels, plan
    )
    if plan.hubness:
        found = context.with_similarities(found, task.workers)
        context = context.measured(found)
    holdout = Holdout(labels, task.sizes, (Side.LEFT,) if many_to_one else tuple(Side))
    usable = open[0][found.left] & open[1][found.right]
    if not plan.ranks:
        needed = usable | holdout.asks(found.pairs)
        found, usable = found[needed], usable[needed]
    pairs = found.pairs
    scorer, log_odds = _scored(task, state, context, found, holdout, usable)
    assignment = Assignment.of(*pairs, log_odds, usable, many_to_one)
    if len(labels):
        partnered, links = _expected(task, state, holdout, pairs, log_odds, assignment)
        shift = overlap.shift_for(links, assignment.links, pairs, log_odds, usable, many_to_one)
        scorer, log_odds = scorer.shifted(shift), log_odds + np.float32(shift)
        del assignment
        assignment = Assignment.of(*pairs, log_odds, usable, many_to_one)
        state = replace(state, overlap=partnered, trust=_trust(task, context, scorer, holdout))
    decided = Decided(*pairs, log_odds, assignment.probability)
    decided = decided if plan.ranks or plan.validates else decided.promising()
    return replace(state, context=context, scorer=scorer, decided=decided, near=near)


def _beliefs(task: Task, state: State) -> Beliefs:
    seeds, last, open = task.seeds[state.pinned], state.decided, state.open(task)
    rows = open[0][last.left] & open[1][last.right] & (last.probability >= FAINTEST)
    return Beliefs.of(
        np.r_[seeds[:, 0], last.left[rows]],
        np.r_[seeds[:, 1], last.right[rows]],
        np.r_[state.trust[state.pinned], last.probability[rows]],
        task.sizes,
    )


def _expected(
    task: Task,
    state: State,
    holdout: Holdout,
    pairs: tuple[Ints, Ints],
    log_odds: Floats,
    assignment: Assignment,
) -> tuple[float, float]:
    """The overlap, and from it what the probabilities should add up to."""
    open, claimed = state.open(task), assignment.links
    if state.self_taught:
        partnered = overlap.partnered(holdout, pairs, log_odds, assignment, open)
        return partnered, FOUND * partnered
    questions = holdout.questions(pairs, assignment.free)
    partnered = holdout.overlap(questions, log_odds, claimed, [int(mask.sum()) for mask in open])
    return partnered, claimed + PULL * (partnered * min(questions.reached, FOUND) - claimed)


def _scored(
    task: Task, state: State, context: Context, found: Candidates, holdout: Holdout, usable: Bools
) -> tuple[Scorer, Floats]:
    """Teach the scorer what the labels' candidates show, and give every pair's log-odds."""
    device, seed, scorer = task.device, task.settings.seed, state.scorer
    is_asked = holdout.asks(found.pairs)
    asked, rest = np.flatnonzero(is_asked), np.flatnonzero(~is_asked).astype(np.int32)
    taught = found[asked]
    features, matrix = context.features(taught, task.workers)
    if scorer is None or scorer.features != tuple(feature.name for feature in features):
        scorer = extended(scorer, features, matrix, seed)
    others = np.array([max(mask.sum() - len(holdout.links), 1) for mask in state.open(task)])
    shares = np.clip((state.overlap - len(holdout.links)) / others, *SHARE_LIMITS)
    if state.scorer is None:
        questions = holdout.questions(taught.pairs, [usable[asked].astype(np.float64)] * 2)
        scorer = fitted(scorer, matrix, None, questions, shares, FIRST_STEPS, device, seed)

    log_odds = np.empty(len(found), np.float32)
    scored = context.score(found, rest, scorer, holdout, task.workers)
    log_odds[rest] = scored.log_odds
    log_odds[asked] = holdout.blind(scorer(matrix, device), taught.pairs)
    if len(asked):
        free = Assignment.of(*found.pairs, log_odds, usable, task.settings.many_to_one).free
        questions = holdout.questions(taught.pairs, [side[asked] for side in free])
        scorer = fitted(
            scorer, matrix, log_odds[asked], questions, shares, LATER_STEPS, device, seed
        )
        log_odds[asked] = holdout.blind(scorer(matrix, device), taught.pairs)
        for rows, kept in scored.hopeful:
            log_odds[rows] = scorer(kept, device).mean(axis=1)
    return scorer, log_odds


def _trust(task: Task, context: Context, scorer: Scorer, holdout: Holdout) -> Floats:
    seeds, trust = task.seeds[~task.certain], np.ones(len(task.seeds))
    pairs = np.concatenate([seeds, label_noise.shuffled(seeds, task.settings.seed)])
    found, everyone = Candidates(pairs[:, 0], pairs[:, 1]), np.arange(len(pairs))
    scores = context.score(found, everyone, scorer, holdout, task.workers).log_odds
    trust[~task.certain] = label_noise.trust(scores[: len(seeds)], scores[len(seeds) :])
    return trust
