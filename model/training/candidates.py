"""The candidate pairs of one round: who asks the blocker, and among whom."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from moalign.model.blocking.blocker import Blocker, Found, Search
from moalign.model.blocking.keys import Keys
from moalign.model.compute.arrays import Bools, Ints, maxima, pack, union
from moalign.model.graph.sides import Side, both, each_graph, oriented
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.decided import Decided
from moalign.model.training.schedule import Plan
from moalign.model.training.task import Task

KEYED, NEAREST = 8, 10  # candidates from each source, among all entities
LOOSE_KEYED, LOOSE_NEAREST = 12, 20  # and among those that are still unsettled
FEW_LOOSE, DEEPER = 10_000, 3  # so few can afford that many times more, in the last round
SETTLED = 0.9  # an entity with so probable a partner rarely changes it


def _no_pairs() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class NearPairs:
    """What searches by vector have found. They are too dear to repeat in each round."""

    among_all: Ints = field(default_factory=_no_pairs)
    among_loose: Ints = field(default_factory=_no_pairs)


@dataclass(frozen=True)
class BothWays:
    """Each graph's entities as the other's candidates. Pairs are packed and sorted."""

    task: Task
    keys: Sequence[Keys]
    blockers: Sequence[Blocker]

    @classmethod
    def of(cls, task: Task, context: Context) -> "BothWays":
        keys = both(lambda side: context.comparer.keys(side, context.views[side]))
        return cls(task, keys, each_graph(task.graphs, lambda s: Blocker.of(keys[s.other]))[::-1])

    def by_keys(self, *searches: tuple[Sequence[Bools], Sequence[Bools], int]) -> Ints:
        def search(side: Side) -> list[Ints]:
            own = [_search(side, *each) for each in searches]
            return [
                _packed(side, f) for f in self.blockers[side.other].by_keys(self.keys[side], own)
            ]

        return union([keys for side in each_graph(self.task.graphs, search) for keys in side])

    def by_vectors(self, asking: Sequence[Bools], among: Sequence[Bools], k: int) -> Ints:
        found = []
        for side in self.task.nodes.sides:  # in turn, since FAISS takes every core
            blocker, searches = self.blockers[side.other], [_search(side, asking, among, k)]
            near = blocker.by_vectors(self.keys[side], searches, self.task.device, self.task.effort)
            found += [_packed(side, pairs) for pairs in near]
        return union(found)


def candidates(
    blocking: BothWays,
    near: NearPairs,
    kept: Decided,
    open: Sequence[Bools],
    labels: Ints,
    plan: Plan,
) -> tuple[Candidates, NearPairs]:
    """The `kept` pairs, and new ones."""
    task, everyone = blocking.task, blocking.task.alignable
    best = [maxima(kept.pairs[s], kept.probability, task.sizes[s]) for s in Side]
    loose = [open[side] & (best[side] < SETTLED) for side in Side]
    unsettled = [mask.copy() for mask in loose]
    for side in Side:
        unsettled[side][labels[:, side]] = True
    asking = everyone if plan.wide else unsettled
    few = sum(map(np.count_nonzero, loose)) <= FEW_LOOSE
    depth = DEEPER if plan.loose == "deep" and few else 1

    among_all, among_loose = near.among_all, near.among_loose
    if plan.search == "everyone":
        among_all = blocking.by_vectors(asking, everyone, NEAREST)
    elif plan.search:
        among_all = union([among_all, blocking.by_vectors(unsettled, everyone, NEAREST)])
    if plan.loose:
        among_loose = blocking.by_vectors(loose, loose, depth * LOOSE_NEAREST)
    searches: list[tuple[Sequence[Bools], Sequence[Bools], int]] = [(asking, everyone, KEYED)]
    if not plan.is_first:  # then, everyone is loose
        searches.append((loose, loose, depth * LOOSE_KEYED))
    found = union(
        [
            pack(*kept.pairs),
            blocking.by_keys(*searches),
            among_all[np.logical_or(*_marked(among_all, asking))],
            among_loose[np.logical_and(*_marked(among_loose, loose))],
        ]
    )
    return Candidates(*ends_of(task.allowed(found))), NearPairs(among_all, among_loose)


def _search(side: Side, asking: Sequence[Bools], among: Sequence[Bools], k: int) -> Search:
    return Search(np.flatnonzero(asking[side]), among[side.other], k)


def _packed(side: Side, found: Found) -> Ints:
    return pack(*oriented(side, *found))


def ends_of(keys: Ints) -> tuple[Ints, Ints]:
    """As `narrow(*unpack(keys))`, with one copy fewer at its peak."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def _marked(keys: Ints, masks: Sequence[Bools]) -> list[Bools]:
    return [mask[ends] for mask, ends in zip(masks, ends_of(keys), strict=True)]
