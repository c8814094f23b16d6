"""The candidate pairs of one round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Bools, Floats, Ints, maxima, pack, top, union
from model.graph.graph import Side
from model.matching.candidates import keys_of, look_up, postings_of
from model.matching.evidence import Knowledge, View
from model.matching.nearby import SEARCHED, Nearby
from model.training.schedule import Plan
from model.training.sifting import Candidates, Sieve
from model.training.task import Task
from model.workers import both

KEYED, NEAREST = 8, 10  # candidates from each source, among all entities
LOOSE_KEYED, LOOSE_NEAREST = 12, 20  # and among those that are still unsettled
FEW_LOOSE, DEEPER = 10_000, 3  # so few can afford that many times more, in the last round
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

    def __getitem__(self, rows: Ints | Bools) -> "Decided":
        return Decided(*(column[rows] for column in vars(self).values()))

    def promising(self) -> "Decided":
        """All that the next round needs."""
        kept = self.probability > 1e-3
        for rows in both(lambda side: top(self.pairs[side], self.log_odds, KEPT)):
            kept[rows] = True
        return self[kept]


class Search(NamedTuple):
    """By side: who is `asking`, and `among` whom the `k` best are sought."""

    asking: Sequence[Bools]
    among: Sequence[Bools]
    k: int


class Pool:
    """Remembers its searches by vector, which are too dear to repeat each round."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._near: Ints = np.zeros(0, np.int64)
        self._loose_near: Ints = np.zeros(0, np.int64)

    def candidates(
        self, sieve: Sieve, kept: Decided, open: Sequence[Bools], teachers: Ints, plan: Plan
    ) -> Candidates:
        """The `kept` pairs, and new ones."""
        task, views = self.task, sieve.views
        best = [maxima(kept.pairs[s], kept.probability, task.sizes[s]) for s in Side]
        loose = [open[side] & (best[side] < SETTLED) for side in Side]
        unsettled = [mask.copy() for mask in loose]
        for side in Side:
            unsettled[side][teachers[:, side]] = True
        asking = task.alignable if plan.wide else unsettled
        few = sum(map(np.count_nonzero, loose)) <= FEW_LOOSE
        depth = DEEPER if plan.loose == "deep" and few else 1

        if plan.search == "everyone":
            self._near = by_vectors(views, Search(asking, task.alignable, NEAREST), task)
        elif plan.search:
            more = by_vectors(views, Search(unsettled, task.alignable, NEAREST), task)
            self._near = union([self._near, more])
        if plan.loose:
            among_loose = Search(loose, loose, depth * LOOSE_NEAREST)
            self._loose_near = by_vectors(views, among_loose, task)
        searches = [Search(asking, task.alignable, KEYED)]
        if plan.loose or not plan.search:  # in the first round, everyone is loose
            searches.append(Search(loose, loose, depth * LOOSE_KEYED))
        found = union(
            [
                pack(*kept.pairs),
                by_keys(sieve.knowledge, views, searches),
                self._near[np.logical_or(*_marked(self._near, asking))],
                self._loose_near[np.logical_and(*_marked(self._loose_near, loose))],
            ]
        )
        return Candidates(*_ends(task.allowed(found)))


def _ends(keys: Ints) -> tuple[Ints, Ints]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def _marked(keys: Ints, masks: Sequence[Bools]) -> list[Bools]:
    return [mask[ends] for mask, ends in zip(masks, _ends(keys), strict=True)]


def _keys(side: Side, found: tuple[Ints, Ints]) -> Ints:
    return pack(*(found[::-1] if side else found))


def by_keys(knowledge: Knowledge, views: Sequence[View], searches: Sequence[Search]) -> Ints:
    """Pairs that share rare terms or linked neighbours."""

    def search(side: Side) -> list[Ints]:
        keys = keys_of(side, views[side], knowledge)
        postings = postings_of(side.other, views[side.other], knowledge)
        return [
            _keys(side, pairs)
            for asking, among, k in searches
            for pairs in look_up(keys, postings, np.flatnonzero(asking[side]), among[side.other], k)
        ]

    return union([keys for side in both(search) for keys in side])


def by_vectors(views: Sequence[View], search: Search, task: Task) -> Ints:
    """Pairs that are near under each kind of vector that is worth a search."""
    asking, among, k = search
    found = []
    for side in Side:
        queries = np.flatnonzero(asking[side])
        few = len(queries) * int(among[side.other].sum()) <= EXACT_PAIRS
        effort = task.effort or ("exact" if few else "bounded")
        for name in SEARCHED:
            if len(queries) and name in views[side].vectors:
                theirs = views[side.other].vectors[name]
                nearby = Nearby.of(theirs, among[side.other], task.device, effort)
                found.append(_keys(side, nearby.search(views[side].vectors[name], queries, k)))
    return union(found)
