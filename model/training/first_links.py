"""Links to start from when there are few seeds or none."""

from collections.abc import Sequence

import numpy as np

from moalign.model.comparison.comparer import Comparer
from moalign.model.compute.arrays import Bools, Floats, Ints, best_first, union, unpack
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side
from moalign.model.training.blocks import Context
from moalign.model.training.candidates import KEYED, NEAREST, BothWays
from moalign.model.training.task import Task

SIGNALS = {"text_grams": 0.4, "keys": 0.3, "meaning": 0.6, "picture": 0.5}
"""The least cosine at which each can vouch for a pair. Unrelated graphs rarely reach it."""
LEAST_MARGIN = 0.1  # over the next candidate, which noise alone seldom gives
PLENTY = 40  # clear pairs, of which the clearer half is enough


def first_links(task: Task, open: Sequence[Bools]) -> Ints:
    """Mutual best matches on text, rare values or pictures: the clearer half under each."""
    nothing = np.zeros(0, np.int64)
    beliefs = Beliefs.of(nothing, nothing, np.zeros(0), task.sizes)
    comparer = Comparer.fitted(task.lesson(beliefs))
    views = [comparer.view(side, task.profiles[side]) for side in Side]
    blocking = BothWays.of(task, Context(comparer, views, task))
    found = [blocking.by_keys((open, open, KEYED)), blocking.by_vectors(open, open, NEAREST)]
    pairs = unpack(task.allowed(union(found)))
    alike = comparer.similarities(views, pairs)
    if "keys" in (bags := task.profiles[0].bags):
        alike["keys"] = bags["keys"].dots(task.profiles[1].bags["keys"], *pairs)

    chosen = np.zeros(len(pairs[0]), bool)
    for name in SIGNALS.keys() & alike.keys():
        margin = np.minimum(*(_margins(pairs[side], alike[name]) for side in Side))
        clear = (margin >= LEAST_MARGIN) & (alike[name] >= SIGNALS[name])
        if clear.any():
            chosen |= clear & (margin >= np.median(margin[margin > 0]) * (clear.sum() > PLENTY))
    links: Ints = np.stack(pairs, axis=1)[chosen]
    alone = [np.bincount(links[:, side])[links[:, side]] == 1 for side in Side]
    return links[np.flatnonzero(alone[0] & alone[1])]


def _margins(entity: Ints, scores: Floats) -> Floats:
    """How far each pair is ahead of its entity's next candidate; 0 unless it is the best."""
    order, place = best_first(entity, scores)
    following = np.append(np.where(place[1:] == 1, scores[order[1:]], 0), 0)[: len(order)]
    margins = np.zeros(len(order), np.float32)
    margins[order] = np.where(place == 0, scores[order] - following, 0)
    return margins
