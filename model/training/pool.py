"""The candidate pairs of one round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
FEW_LOOSE, DEEPER = 10_000, 3  # so few can afford that many times more, in the last round
SMALL = 5000  # entities a side: every round can afford a full search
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


class Search(NamedTuple):
    """By side: who is `asking`, and `among` whom the `k` best are sought."""

    asking: Sequence[Bools]
    among: Sequence[Bools]
    k: int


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
        unsettled = [mask.copy() for mask in loose]
        for side in Side:
            unsettled[side][teachers[:, side]] = True
        asking = task.alignable if wide else unsettled
        bests = both(lambda side: top(last.pairs[side], last.log_odds, KEPT))
        kept = np.concatenate([np.flatnonzero(last.probability > 1e-3), *bests])
        found = [pack(last.left[kept], last.right[kept])]
        is_last = wide and not len(teachers)
        depth = DEEPER if is_last and sum(map(np.count_nonzero, loose)) <= FEW_LOOSE else 1
        searches = [
            Search(asking, task.alignable, KEYED),
            Search(loose, loose, depth * LOOSE_KEYED),
        ]
        found += by_keys(sieve.knowledge, views, searches[:1] if first else searches)
        if search:
            anew = first or max(task.sizes) <= SMALL
            near = Search(asking if anew else unsettled, task.alignable, NEAREST)
            kept_near = [] if anew else [self._near]
            self._near = merged(by_vectors(views, near, task.device) + kept_near)
        ends = unpack(self._near)
        found.append(self._near[asking[0][ends[0]] | asking[1][ends[1]]])
        if not first:
            found += by_vectors(views, Search(loose, loose, depth * LOOSE_NEAREST), task.device)
        left, right = (side.astype(np.int32) for side in unpack(task.allowed(merged(found))))
        return Candidates(left, right)


def _keys(side: Side, found: tuple[Ints, Ints]) -> Ints:
    return pack(*(found[::-1] if side else found))


def by_keys(knowledge: Knowledge, views: Sequence[View], searches: Sequence[Search]) -> list[Ints]:
    """Pairs that share rare terms or linked neighbours."""

    def search(side: Side) -> list[Ints]:
        keys = keys_of(side, views[side], knowledge)
        postings = postings_of(side.other, views[side.other], knowledge)
        return [
            _keys(side, pairs)
            for asking, among, k in searches
            for pairs in look_up(keys, postings, np.flatnonzero(asking[side]), among[side.other], k)
        ]

    return [keys for side in both(search) for keys in side]


def by_vectors(views: Sequence[View], search: Search, device: str) -> list[Ints]:
    """Pairs that are near under each kind of vector that is worth a search."""
    asking, among, k = search
    found = []
    for side in Side:
        queries = np.flatnonzero(asking[side])
        few = len(queries) * int(among[side.other].sum()) <= EXACT_PAIRS
        effort: Effort = "exact" if few else "bounded"
        for name in SEARCHED:
            if len(queries) and name in views[side].vectors:
                theirs = views[side.other].vectors[name]
                nearby = Nearby.of(theirs, among[side.other], device, effort)
                found.append(_keys(side, nearby.search(views[side].vectors[name], queries, k)))
    return found


def merged(keys: Sequence[Ints]) -> Ints:
    return distinct(np.concatenate([np.zeros(0, np.int64), *keys]))[0]
