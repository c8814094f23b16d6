"""From a few links to many guesses, by the encoder's anchor codes alone.

A few links leave most entities without a linked neighbour, so the matcher has nothing to weigh.
What lies two hops away, and what kind of thing each neighbour is, already tells them apart.
"""

import math

import numpy as np
import torch

from moalign.model.compute.arrays import Bools, Floats, Ints, find, pack, totals, unit
from moalign.model.compute.tensors import tensor
from moalign.model.encoder.anchors import surroundings
from moalign.model.graph.sides import Side, both
from moalign.model.training.task import Task

WIDTH = 96  # of a code
ALIKE = 1.05  # a gap counts against the room that is left below this cosine
GROWTH = 1.4  # every guess is made afresh in each step, so slow growth lets mistakes drop out
ENOUGH, ENOUGH_SHARE = 3000, 0.25  # links, or of the smaller graph: the matcher goes on from there
ASKED, ASKED_A_LINK = 2000, 2  # entities a side, of those with the most linked neighbours
FEWEST_CHECKS, LEAST_AGREEMENT = 4, 0.7  # pairs found again, and their share of those tested
LEAST_GAIN = 1.1  # a step that finds no more than this is the last
CHANCE_MARGIN = 1.5  # by chance, the best leads by so many times what the second leads by
MOST_CHANCE = 0.5  # the share of the guesses that chance alone may account for


def spread(task: Task, is_held: Bools, guesses: Ints) -> Ints:
    """The `guesses`, and more.

    Guesses vouch for each other, so they can spread from nothing true. The held-out seeds and half
    of the `guesses` are therefore kept back, and unless it finds those again, nothing is added.
    """
    seeds, enough = task.seeds, min(ENOUGH, ENOUGH_SHARE * min(task.sizes))
    own = guesses[~_touches(guesses, seeds)]
    if len(seeds) + len(own) >= enough:
        return guesses
    checks = np.r_[seeds[is_held], own[1::2]]
    found = _grown(task, np.r_[seeds[~is_held], own[::2]], enough)
    tested = found[_touches(found, checks)]
    right = np.isin(pack(*tested.T), pack(*checks.T)).sum()
    if right < max(FEWEST_CHECKS, LEAST_AGREEMENT * len(tested)):
        return guesses
    return np.concatenate([guesses, found[~_touches(found, guesses)]])


def _touches(pairs: Ints, others: Ints) -> Bools:
    """By pair: one of its entities is in one of the `others`."""
    return np.isin(pairs[:, 0], others[:, 0]) | np.isin(pairs[:, 1], others[:, 1])


def _grown(task: Task, given: Ints, enough: float) -> Ints:
    found, rng = given[:0], np.random.default_rng(task.settings.seed)
    open = [task.alignable[s] & ~np.isin(np.arange(task.sizes[s]), given[:, s]) for s in Side]
    while 0 < (count := len(given) + len(found)) < enough:
        room = math.ceil(min(GROWTH * count, enough)) - len(given)
        found = _clearest(task, np.r_[given, found], open, rng)[:room]
        if len(given) + len(found) < LEAST_GAIN * count:
            break
    return found


def _clearest(task: Task, links: Ints, open: list[Bools], rng: np.random.Generator) -> Ints:
    """The mutual best matches that stand out more than chance would have it, the clearest first."""
    codes = _codes(links, rng)

    def asked(side: Side) -> tuple[Ints, Floats]:
        edges, size = task.profiles[side].edges, task.sizes[side]
        degree = np.diff(edges.starts)
        known = totals(edges.entity, np.isin(edges.neighbour, links[:, side]), size)
        entities = np.flatnonzero(open[side] & (degree > 0))
        order = np.lexsort((-degree[entities], -known[entities]))
        entities = entities[order[: ASKED + ASKED_A_LINK * len(links)]]
        return entities, surroundings(edges, links[:, side], codes, entities)

    (left, mine), (right, theirs) = both(asked)
    if min(len(left), len(right)) < 3:
        return links[:0]
    scores = tensor(mine) @ tensor(theirs).T
    (rows, best), (columns, chosen) = scores.topk(3), scores.T.contiguous().topk(3)
    mutual = torch.nonzero(chosen[best[:, 0], 0] == torch.arange(len(left)))[:, 0]
    partner = best[mutual, 0]
    nearest = torch.stack([rows[mutual], columns[partner]])
    gaps = (-nearest.diff() / (ALIKE - nearest[..., 1:])).amin(0).numpy()
    order = np.argsort(-gaps[:, 0], kind="stable")
    by_chance = np.searchsorted(np.sort(-CHANCE_MARGIN * gaps[:, 1]), -gaps[order, 0], "right") + 1
    is_clear = by_chance <= MOST_CHANCE * np.arange(1, len(order) + 1)
    kept = order[: np.flatnonzero(is_clear).max(initial=-1) + 1]
    pairs = np.c_[left[mutual.numpy()[kept]], right[partner.numpy()[kept]]]
    allowed: Ints = pairs[find(task.forbidden, pack(*pairs.T)) < 0]
    return allowed


def sketched(task: Task, links: Ints) -> tuple[Floats, Floats]:
    """By side, every entity's surroundings."""
    codes = _codes(links, np.random.default_rng(task.settings.seed))
    return both(
        lambda s: surroundings(task.profiles[s].edges, links[:, s], codes, np.arange(task.sizes[s]))
    )


def _codes(links: Ints, rng: np.random.Generator) -> Floats:
    return unit(rng.standard_normal((len(links), WIDTH), np.float32))
