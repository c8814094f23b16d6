"""The candidate pairs of one round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from index.vectors import Effort
from model.arrays import Bools, Floats, Ints, distinct, maxima, pack, top, unpack
from model.graph.graph import Side
from model.matching.candidates import SEARCHED, Nearby, keys_of, look_up, postings_of
from model.matching.evidence import Knowledge, View
from model.training.sifting import Candidates, Sieve
from model.training.task import Task
from model.workers import both

KEYED, NEAREST = 8, 10  # candidates from each source, among all entities
LOOSE_KEYED, LOOSE_NEAREST = 12, 20  # and among those that are still unsettled
SETTLED = 0.9
KEPT = 3  # each entity's best candidates go on to the next round
EXACT_PAIRS = 30_000_000  # a bulk search of more pairs than this is faster by compressed codes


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


class Pool:
    """Remembers the last full search by vector, which is too dear to repeat each round."""

    def __init__(self, task: Task) -> None:
        self.task, self._first = task, True
        self._near: Ints = np.zeros(0, np.int64)

    def candidates(
        self,
        sieve: Sieve,
        last: Decided,
        open: Sequence[Bools],
        teachers: Ints,
        wide: bool,
        search: bool,
    ) -> Candidates:
        """Unless the round is `wide`, only teachers and unsettled entities get new ones."""
        task, views, first, self._first = self.task, sieve.views, self._first, False
        best = [maxima(last.pairs[s], last.probability, task.sizes[s]) for s in Side]
        loose = [open[side] & (best[side] < SETTLED) for side in Side]
        asking = [(task.alignable if wide else loose)[side].copy() for side in Side]
        for side in Side:
            asking[side][teachers[:, side]] = True
        bests = both(lambda side: top(last.pairs[side], last.log_odds, KEPT))
        kept = np.concatenate([np.flatnonzero(last.probability > 1e-3), *bests])
        found = [pack(last.left[kept], last.right[kept])]
        found += by_keys(task, sieve.knowledge, views, asking, None if first else loose)
        if search:
            self._near = merged(by_vectors(task, views, asking, task.alignable, NEAREST))
        near = unpack(self._near)
        found.append(self._near[asking[0][near[0]] | asking[1][near[1]]])
        if not first:
            found += by_vectors(task, views, loose, loose, LOOSE_NEAREST)
        left, right = (side.astype(np.int32) for side in unpack(task.allowed(merged(found))))
        return Candidates(left, right)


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
            found += look_up(
                keys, postings, np.flatnonzero(loose[side]), loose[side.other], LOOSE_KEYED
            )
        return [_keys(side, pairs) for pairs in found]

    return [keys for side in both(search) for keys in side]


def by_vectors(
    task: Task, views: Sequence[View], asking: Sequence[Bools], among: Sequence[Bools], k: int
) -> list[Ints]:
    """Pairs that are near under each kind of vector that is worth a search."""
    found = []
    for side in Side:
        queries = np.flatnonzero(asking[side])
        few = len(queries) * int(among[side.other].sum()) <= EXACT_PAIRS
        effort: Effort = "exact" if few else "bounded"
        for name in SEARCHED:
            if len(queries) and name in views[side].vectors:
                theirs = views[side.other].vectors[name]
                nearby = Nearby.of(theirs, among[side.other], task.device, effort)
                found.append(_keys(side, nearby.search(views[side].vectors[name], queries, k)))
    return found


def merged(keys: Sequence[Ints]) -> Ints:
    return distinct(np.concatenate([np.zeros(0, np.int64), *keys]))[0]
