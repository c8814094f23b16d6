"""A round of self-training, from one state to the next: learn from the links, then decide anew."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from moalign.model.comparison.comparer import Comparer
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.compute.devices import release_memory
from moalign.model.encoder.encoder import Encoder
from moalign.model.graph.beliefs import FAINTEST, Beliefs
from moalign.model.graph.sides import both
from moalign.model.resolution import overlap
from moalign.model.resolution.assignment import Assignment
from moalign.model.resolution.groups import Groups
from moalign.model.resolution.overlap import Contest, Count
from moalign.model.scoring import label_noise
from moalign.model.scoring.fitting import extended, fitted
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.scorer import Scorer, Scores, capped
from moalign.model.training import verdicts
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.candidates import BothWays, NearPairs, candidates
from moalign.model.training.decided import SURE, Decided
from moalign.model.training.schedule import Plan
from moalign.model.training.task import Task

GUESS = 0.85  # the probability of a link to start from: confident, but not settled
FIRST_OVERLAP = 0.8  # of the smaller graph, until there is an estimate
FIRST_STEPS, LATER_STEPS = 60, 30  # of Adam: later rounds only adjust the scorer
SHARE_LIMITS = (0.02, 0.98)  # of entities that have a partner: neither answer is ever ruled out
FOUND = 0.997  # the sum of probabilities can only approach the number of partners
PULL = 0.4  # toward the partners expected among the candidates, which is a rough figure itself
NEWS = 0.01  # the change in the number of links that is worth learning from again


@dataclass(frozen=True)
class State:
    """All that passes from round to round."""

    pinned: Bools  # by seed: it is taken as a link
    trust: Floats  # by seed
    self_taught: bool  # the labels are mostly links that the rounds found themselves
    decided: Decided
    overlap: Count
    rests_on_seeds: bool = False  # the entities' own values gave next to no link to start from
    context: Context | None = None
    fitted_to: int = 0  # the number of links when the comparisons were last fitted
    scorer: Scorer | None = None
    is_adapted: bool = False
    prior: float = 0.0  # the log-odds of a pair without evidence, at that overlap
    near: NearPairs = field(default_factory=NearPairs)
    plain: Decided | None = None  # the first round's sure pairs, by the general scorer alone
    groups: Groups | None = None  # if both graphs hold duplicates
    encoder: Encoder | None = None

    @classmethod
    def first(cls, task: Task, pinned: Bools, guesses: Ints, self_taught: bool) -> Self:
        count, open = len(guesses), task.open(task.seeds[pinned])
        return cls(
            pinned=pinned,
            trust=np.ones(len(task.seeds)),
            self_taught=self_taught,
            decided=Decided(guesses[:, 0], guesses[:, 1], np.zeros(count), np.full(count, GUESS)),
            overlap=Count(FIRST_OVERLAP * min(int(mask.sum()) for mask in open), np.inf),
        )

    @property
    def embedded(self) -> tuple[Encoder, list[Floats]]:
        """The encoder, and by side its vectors."""
        assert self.encoder and self.context
        return self.encoder, [view.fitted["encoder"] for view in self.context.views]

    def open(self, task: Task) -> tuple[Bools, ...]:
        return task.open(task.seeds[self.pinned])


def learn(task: Task, state: State, plan: Plan) -> State:
    """Take in the links so far."""
    release_memory()
    beliefs, before = _beliefs(task, state), state.context
    links = len(beliefs.confident())
    if before and not plan.hubness and abs(links - state.fitted_to) <= NEWS * links:
        comparer = replace(before.comparer, beliefs=beliefs)
        views = both(lambda side: comparer.refreshed(side, before.views[side]))
    else:
        trusted = task.seeds[state.trust >= label_noise.DOUBTFUL]
        weighed = state.decided.pairs if before else None
        comparer = Comparer.fitted(task.lesson(beliefs, trusted, weighed))
        views = both(
            lambda s: comparer.view(s, task.profiles[s], before.views[s] if before else None)
        )
        state = replace(state, fitted_to=links)
    return replace(state, context=Context(comparer, views, task))


def decide(task: Task, state: State, labels: Ints, plan: Plan) -> State:
    """Find candidates, score them, and decide every link. Any `labels` refit the scorer."""
    assert state.context
    context, open, duplicates = state.context, state.open(task), task.duplicates
    found, near = candidates(
        BothWays.of(task, context), state.near, state.decided, open, labels, plan
    )
    release_memory()
    if plan.hubness:
        found = context.with_similarities(found)
        context = context.measured(found)
    holdout = Holdout(labels, task.sizes, duplicates.single)
    usable = open[0][found.left] & open[1][found.right]
    if not plan.ranks:
        needed = usable | holdout.asks(found.pairs)
        found, usable = found[needed], usable[needed]
    pairs = found.pairs
    release_memory()
    if not len(labels) and (plan.teaches or not state.is_adapted):
        state = replace(state, scorer=None, is_adapted=False)
    scorer, scores = _scored(task, state, context, found, holdout, usable)
    shift = 0.0
    if len(labels) or not state.is_adapted:
        partnered, shift = _expected(task, state, holdout, pairs, scores, usable)
        scorer = scorer.shifted(shift)
        prior = overlap.prior_for(partnered.mean, [int(mask.sum()) for mask in open], duplicates)
        state = replace(state, overlap=partnered, prior=prior, is_adapted=len(labels) > 0)
    if len(labels):
        state = replace(state, trust=_trust(task, context, scorer, holdout))
    log_odds, plain = scores.log_odds(shift), _plain(task, pairs, scores) if plan.is_first else None
    del scores
    assignment = Assignment.of(*pairs, log_odds, usable, duplicates)
    decided = Decided(*pairs, log_odds, assignment.probability)
    decided = decided if plan.ranks or plan.validates else decided.promising()
    return replace(state, context=context, scorer=scorer, decided=decided, near=near, plain=plain)


def _plain(task: Task, pairs: tuple[Ints, Ints], scores: Scores) -> Decided:
    """An adapted scorer has learned that no entity has two partners, so it cannot tell."""
    rows = np.flatnonzero(scores.ratio > SURE + np.log(max(task.sizes)))
    log_odds = capped(
        scores.ratio[rows] - np.log(max(task.sizes), dtype="f4"), scores.ceiling[rows]
    )
    return Decided(pairs[0][rows], pairs[1][rows], log_odds, log_odds)[log_odds > SURE]


def _beliefs(task: Task, state: State) -> Beliefs:
    if state.groups:
        return state.groups.beliefs()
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
    scores: Scores,
    usable: Bools,
) -> tuple[Count, float]:
    """The overlap, and the shift after which the probabilities add up to what it suggests."""
    open, duplicates = state.open(task), task.duplicates
    sizes = [int(mask.sum()) for mask in open]
    if state.self_taught or not len(holdout.links):
        most = overlap.prior_for(max(sizes), sizes, duplicates)
        general = Contest.of(pairs, scores.ratio, scores.ceiling, usable, duplicates, most)
        prior, partnered = overlap.by_ratios(general, sizes)
        if not len(holdout.links):
            return partnered, prior
    log_odds = scores.log_odds()
    assignment = Assignment.of(*pairs, log_odds, usable, duplicates)
    claimed = assignment.links
    if state.self_taught:
        shown = overlap.by_hidden_partners(holdout, pairs, log_odds, assignment, open)
        reliance = overlap.self_reliance(partnered.mean, sizes)
        more = reliance * max(shown - partnered.mean, 0)
        partnered = partnered._replace(mean=partnered.mean + more)
        links, variance = FOUND * partnered.mean, partnered.variance * (1 - reliance) ** 2
    else:
        questions = holdout.questions(pairs, assignment.free)
        partnered = Count(*holdout.overlap(questions, log_odds, claimed, sizes))
        links = claimed + PULL * (partnered.mean * min(questions.reached, FOUND) - claimed)
        variance = 0.0
    del assignment
    adapted = Contest.of(pairs, scores.adapted, scores.ceiling, usable, duplicates)
    return partnered, adapted.shift_for(links, claimed, variance)


def _scored(
    task: Task, state: State, context: Context, found: Candidates, holdout: Holdout, usable: Bools
) -> tuple[Scorer, Scores]:
    """Teach the scorer what the labels' candidates show, and score every pair."""
    device, seed, duplicates = task.device, task.settings.seed, task.duplicates
    is_asked = holdout.asks(found.pairs)
    asked: Ints = np.flatnonzero(is_asked)
    rest: Ints = np.flatnonzero(~is_asked).astype(np.int32)
    taught, sizes = found[asked], [int(mask.sum()) for mask in state.open(task)]
    features, matrix, ceiling = context.features(taught)
    before = state.scorer if state.is_adapted else None
    scorer = extended(before, task.general, features, matrix, seed)
    others = np.maximum(np.array(sizes) - len(holdout.links), 1)
    unlabelled = state.overlap.mean - len(holdout.links)
    shares = np.clip(unlabelled / others, *SHARE_LIMITS)
    ratio = scorer.ratios(matrix, device)
    judged = verdicts.judged(task, context, scorer) if len(asked) else None

    def own(scorer: Scorer) -> Scores:
        adapted = holdout.blind(scorer.adapted(matrix, ratio, device), taught.pairs)
        return Scores(adapted, ratio, ceiling)

    if len(asked) and not before:
        scorer = scorer.shifted(overlap.prior_for(state.overlap.mean, sizes, duplicates))
        questions = holdout.questions(taught.pairs, [usable[asked].astype(np.float64)] * 2)
        scorer = fitted(
            scorer, matrix, own(scorer), questions, shares, FIRST_STEPS, device, seed, judged
        )

    scored = context.score(found, rest, scorer, holdout)
    scores = scored.scores
    scores[asked] = own(scorer)
    if len(asked):
        free = Assignment.of(*found.pairs, scores.log_odds(), usable, duplicates).free
        questions = holdout.questions(taught.pairs, [side[asked] for side in free])
        scorer = fitted(
            scorer, matrix, scores[asked], questions, shares, LATER_STEPS, device, seed, judged
        )
        scores.adapted[asked] = own(scorer).adapted
        for rows, kept in scored.hopeful:
            scores.adapted[rows] = scorer.adapted(kept, scores.ratio[rows], device).mean(axis=1)
    return scorer, scores


def _trust(task: Task, context: Context, scorer: Scorer, holdout: Holdout) -> Floats:
    seeds, trust = task.seeds[~task.certain], np.ones(len(task.seeds))
    pairs = np.concatenate([seeds, label_noise.shuffled(seeds, task.settings.seed)])
    found, everyone = Candidates(pairs[:, 0], pairs[:, 1]), np.arange(len(pairs))
    scores = context.score(found, everyone, scorer, holdout).scores.log_odds()
    trust[~task.certain] = label_noise.trust(scores[: len(seeds)], scores[len(seeds) :])
    return trust
