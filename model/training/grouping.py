"""A round for graphs that both hold duplicates: score the candidates, then decide the clusters."""

from dataclasses import replace

import numpy as np

from moalign.model.comparison.fields import Fields
from moalign.model.compute.arrays import Bools, Floats, Ints, find, pack, top, union, unpack
from moalign.model.graph.sides import Side, oriented
from moalign.model.resolution.assignment import propagate
from moalign.model.resolution.overlap import GENERAL_ERROR, Count, imagined_links
from moalign.model.scoring.fitting import extended, fitted_to_pairs
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.odds import chance_of, log_odds_of, odds_of
from moalign.model.scoring.scorer import Scores, capped
from moalign.model.training import verdicts
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.candidates import KEYED, NEAREST, BothWays, NearPairs, ends_of
from moalign.model.training.constraints import grouped
from moalign.model.training.decided import Decided
from moalign.model.training.rounds import FIRST_STEPS, State
from moalign.model.training.schedule import Plan
from moalign.model.training.siblings import as_in_one_source
from moalign.model.training.task import Task

KEYED_COPIES = 12  # candidates among all entities, which one entity's copies may fill
PROMISING = -5.0  # log-odds: such a pair is weighed again in the next round
DISPUTED, WITNESSES = -3.0, 4  # from those log-odds, an entity meets more of the other's cluster
PRIOR_STEPS = 8  # of expectation maximisation
REPEATING = 0.5  # the power of the mean cluster size by which an entity is less likely to be new
FEWEST_MERGES = 12  # fewer would teach the scorer only their own accidents
MOST_LABELS = 20_000  # pairs
EASY_FOR, EASY_AGAINST = 4.0, -6.0  # log-odds beyond which a pair is only sampled
EASY_CHANCE = 0.15
SLIP = 0.05  # a verdict that the general scorer finds less likely than this counts for less
MERGE_WORTH = 0.5  # labels for each merge, since a cluster's pairs are not independent


def first_groups(task: Task, guesses: Ints | None) -> State:
    """Before the first round, only seeds, guesses and identical copies are together."""
    nothing = task.seeds[:0]
    pairs = np.r_[nothing if guesses is None else guesses, task.within.copies]
    groups = grouped(task, pairs, np.full(len(pairs), EASY_FOR), task.seeds)
    return replace(State.first(task, np.ones(len(task.seeds), bool), nothing, True), groups=groups)


def regroup(task: Task, state: State, plan: Plan) -> State:
    assert state.context and state.groups
    found, near = _candidates(task, state, plan)
    found = state.context.with_similarities(found)
    pairs, before = task.nodes.of(*found.pairs), state.groups
    if plan.is_first:  # or an entity's copies would all pass for close strangers
        plain = state.context.comparer[Fields].plain_log_odds(state.context.views, found.pairs)
        plain[before.together(*found.pairs)] = EASY_FOR
        before = grouped(task, pairs, plain, task.seeds)
    context = state.context.measured(found, before)
    state = _scored(task, replace(state, context=context, near=near), context, found, plan)

    weights = _among_rivals(task, found, state.decided.log_odds)
    groups = grouped(task, pairs, weights, _surest_first(task))
    decided = replace(state.decided, probability=groups.chances(pairs, weights))
    missed = groups.missed(pairs, decided.probability)
    overlap = Count(groups.links()[1] + missed, (GENERAL_ERROR * missed) ** 2 + 1)
    return replace(state, decided=decided, groups=groups, overlap=overlap)


def _surest_first(task: Task) -> Ints:
    return task.seeds[np.argsort(~task.certain, kind="stable")]


def _among_rivals(task: Task, found: Candidates, log_odds: Floats) -> Floats:
    """An entity's candidates in a source without duplicates are rivals, even in a pool."""
    clean = task.within.clean
    if not task.is_pooled or clean.max(initial=-1) < 0:
        return log_odds
    alone = -1 - np.arange(len(found))
    ends = [
        np.where(clean[other] >= 0, pack(own, clean[other]), alone)
        for own, other in (found.pairs, found.pairs[::-1])
    ]
    return log_odds_of(propagate(ends[0], ends[1], log_odds))


def _candidates(task: Task, state: State, plan: Plan) -> tuple[Candidates, NearPairs]:
    """Blocking alone would offer the members of a large cluster only each other."""
    assert state.context and state.groups
    groups, last, everyone = state.groups, state.decided, task.alignable
    blocking, near = BothWays.of(task, state.context), state.near
    heads = [_heads(groups.of(side)) & everyone[side] for side in Side]
    if plan.search:
        asking = everyone if plan.is_first else heads
        near = NearPairs(union([near.among_all, blocking.by_vectors(asking, heads, NEAREST)]))
    parts = [near.among_all, pack(*last.pairs)[last.log_odds > PROMISING], pack(*task.seeds.T)]
    if plan.wide or plan.teaches:
        searches = [(everyone, everyone, KEYED_COPIES), (everyone, heads, KEYED)]
        parts.append(blocking.by_keys(*searches))
    parts.append(pack(*groups.mates(1 + WITNESSES // 2)[:2]))
    rng = np.random.default_rng(task.settings.seed)
    disputed = last[(last.log_odds > DISPUTED) & ~groups.together(*last.pairs)].pairs
    for side in Side:
        entity, label = unpack(
            union([pack(disputed[side], groups.of(side.other)[disputed[side.other]])])
        )
        entity, label = entity.repeat(WITNESSES), label.repeat(WITNESSES)
        places = rng.integers(2**31, size=len(entity))
        everybody = np.arange(task.sizes[side])  # each meets the first of its own cluster, too
        entity, label = np.r_[entity, everybody], np.r_[label, groups.of(side)]
        rows, met = groups.members(side.other, label, np.r_[places, 0 * everybody])
        parts.append(pack(*oriented(side, entity[rows], met)))
    left, right = ends_of(task.allowed(union(parts)))
    if len(clean := task.within.clean):
        rows = np.flatnonzero((clean[left] != clean[right]) | (clean[left] < 0))
        left, right = left[rows], right[rows]
    return Candidates(left, right), near


def _heads(labels: Ints) -> Bools:
    """One entity of each cluster."""
    heads = np.zeros(len(labels), bool)
    heads[np.unique(labels, return_index=True)[1]] = True
    return heads


def _scored(task: Task, state: State, context: Context, found: Candidates, plan: Plan) -> State:
    """With the new pairs' log-odds. The last round's clusters teach the scorer, if they can."""
    assert state.groups
    if plan.teaches or not state.is_adapted:
        state = _taught(task, state, context, found, plan)
    assert state.scorer and state.groups
    nobody = Holdout(task.seeds[:0], task.sizes, ())
    scores = context.score(found, np.arange(len(found)), state.scorer, nobody).scores
    shift = 0.0
    if not state.is_adapted:
        shift = _prior(task, found, scores)
        state = replace(state, scorer=state.scorer.shifted(shift), prior=shift)
    log_odds = scores.log_odds(shift)
    if task.is_pooled:
        log_odds = as_in_one_source(task, context, found, log_odds)
    return replace(state, decided=Decided(*found.pairs, log_odds, log_odds[:0]))


def _taught(task: Task, state: State, context: Context, found: Candidates, plan: Plan) -> State:
    """Each time from the general scorer, so that its own mistakes do not pile up."""
    assert state.groups
    device, seed = task.device, task.settings.seed
    rows, is_same, weights = _labels(task, state, found)
    features, matrix, ceiling = context.features(found[rows])
    scorer = extended(None, task.general, features, matrix, seed)
    counted = np.concatenate([task.counted[side] for side in task.nodes.sides])
    merges = counted.sum() - len(np.unique(state.groups.label[counted]))
    if plan.is_first or merges < FEWEST_MERGES or not is_same.any():
        return replace(state, scorer=scorer, is_adapted=False)
    scorer, ratio = scorer.shifted(state.prior), scorer.ratios(matrix, device)
    scores = Scores(ratio + state.prior, ratio, ceiling)
    weights *= min(1, MERGE_WORTH * merges / weights[is_same].sum())
    if judged := verdicts.judged(task, context, scorer):
        # People also split and merge for reasons that the data does not show, many pairs at a time.
        same = chance_of(odds_of(judged.scores.log_odds(state.prior)))
        expected = np.where(judged.is_same, same, 1 - same)
        matrix, scores = np.r_[matrix, judged.matrix], scores.beside(judged.scores)
        is_same, weights = (
            np.r_[is_same, judged.is_same],
            np.r_[weights, expected / (expected + SLIP)],
        )
    scorer = fitted_to_pairs(scorer, matrix, scores, is_same, weights, FIRST_STEPS, device, seed)
    return replace(state, scorer=scorer, is_adapted=True)


def _labels(task: Task, state: State, found: Candidates) -> tuple[Ints, Bools, Floats]:
    """A sample of the pairs, whether each is in one cluster, and how many it stands for.

    An entity that is alone may be a copy that was missed, the likelier the fewer are alone.
    """
    assert state.groups
    groups, last = state.groups, state.decided
    is_same, before = groups.together(*found.pairs), find(pack(*last.pairs), pack(*found.pairs))
    log_odds = np.append(last.log_odds, 0)[before]
    is_easy = np.where(is_same, log_odds > EASY_FOR, log_odds < EASY_AGAINST)
    chance = np.where(is_easy, EASY_CHANCE, 1)
    chance *= task.counted[0][found.left] & task.counted[1][found.right]
    chance *= ~_merely_implied(task, last, found, is_same)
    chance *= min(1, MOST_LABELS / max(chance.sum(), 1))
    rows = np.flatnonzero(np.random.default_rng(task.settings.seed).random(len(found)) < chance)
    is_alone = groups.size == 1
    doubtful = is_alone[task.nodes.of(*found[rows].pairs)].any(axis=1)
    return rows, is_same[rows], np.where(doubtful, is_alone.mean(), 1) / chance[rows]


def _merely_implied(task: Task, last: Decided, found: Candidates, is_same: Bools) -> Bools:
    """Pairs that are together only through another's seed. One slip would teach them all."""
    if not len(task.seeds) + len(task.within.same):
        return np.zeros(len(found), bool)
    unforced = replace(task, within=replace(task.within, same=task.seeds[:0]))
    groups = grouped(unforced, task.nodes.of(*last.pairs), last.log_odds, task.seeds[:0])
    is_seed = find(pack(*task.seeds.T), pack(*found.pairs)) >= 0
    return is_same & ~groups.together(*found.pairs) & ~is_seed


def _prior(task: Task, found: Candidates, scores: Scores) -> float:
    """The log-odds of a pair picked by chance, by expectation maximisation."""
    rows = np.flatnonzero(task.counted[0][found.left] & task.counted[1][found.right])
    ratio, ceiling = scores.ratio[rows].astype(np.float32), scores.ceiling[rows]
    left, right = (int((task.alignable[side] & task.counted[side]).sum()) for side in Side)
    pairs, imagined = left * right / (1 + task.is_pooled), imagined_links(min(left, right))
    prior = -np.log(max(left, right))
    for _ in range(PRIOR_STEPS):
        chances = chance_of(odds_of(capped(ratio + np.float32(prior), ceiling)))
        prior = np.log((chances.sum() + imagined) / pairs)
    # Roughly, each entity with a likely earlier one is a copy.
    entities = left if task.is_pooled else left + right
    copies = min(chances[top(found.right[rows], chances, 1)].sum(), entities - 1)
    return float(min(prior - REPEATING * np.log1p(-copies / entities), 0))
