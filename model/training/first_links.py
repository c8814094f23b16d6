"""Links to start from when there are few seeds or none."""

from collections.abc import Sequence

import numpy as np

from model.arrays import Bools, Floats, Ints, best_first, union, unpack
from model.graph.graph import Side
from model.matching.beliefs import Beliefs
from model.matching.evidence import Knowledge, similarities
from model.training.pool import KEYED, NEAREST, Search, by_keys, by_vectors
from model.training.task import Task

SIGNALS = {"text_grams": 0.4, "keys": 0.3, "meaning": 0.6, "picture": 0.5}
"""The least cosine at which each can vouch for a pair. Unrelated graphs rarely reach it."""
LEAST_MARGIN = 0.1


def first_links(task: Task, open: Sequence[Bools]) -> Ints:
    """Mutual best matches on text, rare values or pictures: the clearer half under each."""
    nothing = np.zeros(0, np.int64)
    knowledge = Knowledge.of(task.profiles, Beliefs.of(nothing, nothing, np.zeros(0), task.sizes))
    views = [knowledge.view(side, task.profiles[side]) for side in Side]
    keyed = by_keys(knowledge, views, [Search(open, open, KEYED)])
    near = by_vectors(views, Search(open, open, NEAREST), task)
    pairs = unpack(task.allowed(union([keyed, near])))
    alike = similarities(views, *pairs)
    if "keys" in (bags := task.profiles[0].bags):
        alike["keys"] = bags["keys"].dots(task.profiles[1].bags["keys"], *pairs)

    chosen = np.zeros(len(pairs[0]), bool)
    for name in SIGNALS.keys() & alike.keys():
        margin = np.minimum(*(_margins(pairs[side], alike[name]) for side in Side))
        clear = (margin >= LEAST_MARGIN) & (alike[name] >= SIGNALS[name])
        if clear.any():
            chosen |= clear & (margin >= np.median(margin[margin > 0]) * (clear.sum() > 40))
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
