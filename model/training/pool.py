"""The candidate pairs of one round."""

from collections.abc import Sequence

import numpy as np

from model.arrays import Bools, Ints, distinct, pack
from model.graph.graph import Side
from model.matching.candidates import SEARCHED, Nearby, keys_of, look_up, postings_of
from model.matching.evidence import Knowledge, View
from model.parallel import both
from model.training.task import Task

KEYED, NEAREST = 8, 10  # candidates from each source, among all entities
LOOSE = 10  # and among those that are still unsettled
EXACT_PAIRS = 30_000_000  # a bulk search of more pairs than this is faster by compressed codes


def _keys(side: Side, found: tuple[Ints, Ints]) -> Ints:
    return pack(*(found[::-1] if side else found))


def by_keys(
    task: Task,
    knowledge: Knowledge,
    views: Sequence[View],
    asking: Sequence[Bools],
    loose: Sequence[Bools] | None,
) -> list[Ints]:
    """Pairs that share rare terms or linked neighbours."""

    def search(side: Side) -> list[Ints]:
        keys = keys_of(side, views[side], knowledge)
        postings = postings_of(side.other, views[side.other], knowledge)
        among = task.alignable[side.other]
        found = look_up(keys, postings, np.flatnonzero(asking[side]), among, KEYED)
        if loose:
            found += look_up(keys, postings, np.flatnonzero(loose[side]), loose[side.other], LOOSE)
        return [_keys(side, pairs) for pairs in found]

    return [keys for side in both(search) for keys in side]


def by_vectors(
    task: Task, views: Sequence[View], asking: Sequence[Bools], among: Sequence[Bools], k: int
) -> list[Ints]:
    """Pairs that are near under each kind of vector that is worth a search."""
    found = []
    for side in Side:
        queries = np.flatnonzero(asking[side])
        exact = len(queries) * int(among[side.other].sum()) <= EXACT_PAIRS
        for name in SEARCHED:
            if len(queries) and name in views[side].vectors:
                nearby = Nearby.of(
                    views[side.other].vectors[name], among[side.other], task.device, exact
                )
                found.append(_keys(side, nearby.search(views[side].vectors[name], queries, k)))
    return found


def merged(keys: Sequence[Ints]) -> Ints:
    return distinct(np.concatenate([np.zeros(0, np.int64), *keys]))[0]
