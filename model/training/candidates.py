"""The candidate pairs of one round: who asks the blocker, and among whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from moalign.index.disk import on_disk, release_pages
from moalign.model.blocking.blocker import SEARCHED, Blocker, Search
from moalign.model.blocking.keys import Keys
from moalign.model.blocking.vectors import VectorSearch
from moalign.model.compute.arrays import Bools, Floats, Ints, maxima, pack, union
from moalign.model.compute.devices import release_memory
from moalign.model.compute.sparse import Sparse
from moalign.model.compute.workers import Threads, Workers, blocks
from moalign.model.graph.sides import Side, both, each_graph, oriented
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.decided import Decided
from moalign.model.training.schedule import Plan
from moalign.model.training.task import Task

KEYED, NEAREST = 8, 10  # candidates from each source, among all entities
LOOSE_KEYED, LOOSE_NEAREST = 12, 20  # and among those that are still unsettled
FEW_LOOSE, DEEPER = 10_000, 3  # so few can afford that many times more, in the last round
FEW = 5  # in their place in a thrifty round
FEW_AGAIN = 2  # there, from a search that an earlier round has made
EXACT_PAIRS = 30_000_000  # a search of more pairs than this is faster by compressed codes
BLOCK = 2**14  # entities that ask at a time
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
        release_memory()
        keys = both(lambda side: context.comparer.keys(side, context.views[side]))
        return cls(task, keys, each_graph(task.graphs, lambda s: Blocker.of(keys[s.other]))[::-1])

    def by_keys(self, *searches: tuple[Sequence[Bools], Sequence[Bools], int]) -> Ints:
        found, workers = list[Ints](), self._workers
        for side, (asking, among, k) in product(self.task.nodes.sides, searches):
            keys, blocker = self.keys[side], Blocker(self.blockers[side.other].postings, {})
            shared = side, blocker, keys.partners, among[side.other], k
            parts = (
                (
                    some,
                    keys.neighbours.take(some),
                    None if keys.terms is None else keys.terms.take(some),
                )
                for some in self._blocks(asking[side])
            )
            found += workers.map(_by_keys, shared, parts)
            release_pages()
        return union(found)

    def by_vectors(
        self,
        asking: Sequence[Bools],
        among: Sequence[Bools],
        k: int,
        names: Sequence[str] = SEARCHED,
    ) -> Ints:
        found, task = list[Ints](), self.task
        workers = self._workers
        for side, name in product(task.nodes.sides, names):
            if name in self.keys[side].vectors and asking[side].any():
                mine, theirs = (self.keys[s].vectors[name] for s in (side, side.other))
                few = int(asking[side].sum()) * int(among[side.other].sum()) <= EXACT_PAIRS
                effort = task.effort or ("exact" if few else "bounded")
                release_memory()
                index = VectorSearch.of(theirs, among[side.other], task.device, effort)
                parts = ((some, mine[some]) for some in self._blocks(asking[side]))
                found += workers.map(_by_vectors, (side, index, k), parts)
                del index, parts
        release_pages()
        return union(found)

    @property
    def _workers(self) -> Workers:
        """An index on a GPU cannot travel, and a search on the CPU should hold no GPU."""
        return self.task.workers if self.task.device == "cpu" else Threads()

    def _blocks(self, asking: Bools) -> Iterator[Ints]:
        entities = np.flatnonzero(asking)
        return (entities[span] for span in blocks(len(entities), BLOCK, self._workers))


def _by_keys(
    shared: tuple[Side, Blocker, Sparse, Bools, int], part: tuple[Ints, Sparse, Sparse | None]
) -> Ints:
    (side, blocker, partners, among, k), (asking, neighbours, terms) = shared, part
    search = Search(np.arange(len(asking)), among, k)
    found = blocker.by_keys(Keys(neighbours, partners, terms, {}), [search])
    return union([pack(*oriented(side, asking[mine], theirs)) for mine, theirs in found])


def _by_vectors(shared: tuple[Side, VectorSearch, int], part: tuple[Ints, Floats]) -> Ints:
    (side, index, k), (asking, vectors) = shared, part
    mine, theirs = index.search(vectors, np.arange(len(asking)), k)
    return pack(*oriented(side, asking[mine], theirs))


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
    if plan.thrifty:
        if plan.is_first:
            near = NearPairs(on_disk(blocking.by_vectors(everyone, everyone, FEW)))
            parts = [near.among_all, blocking.by_keys((everyone, everyone, FEW))]
        else:
            parts = [*_few(blocking, unsettled, loose, plan)]
        parts.append(pack(*kept.pairs))
        found = union(parts)
        return Candidates(*ends_of(task.allowed(found))), near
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


def _few(
    blocking: BothWays, unsettled: Sequence[Bools], loose: Sequence[Bools], plan: Plan
) -> Iterator[Ints]:
    """Fewer from each source, and none that an earlier round has found and dropped."""
    everyone = blocking.task.alignable
    yield blocking.by_keys((unsettled, everyone, FEW_AGAIN), (loose, loose, FEW))
    if plan.encodes:
        yield blocking.by_vectors(unsettled, everyone, FEW, ["encoder"])
    elif plan.loose:
        yield blocking.by_vectors(loose, loose, FEW)
    if plan.ranks:  # so that a seed, too, has something to offer in its place
        yield blocking.by_keys((everyone, everyone, FEW_AGAIN))


def ends_of(keys: Ints) -> tuple[Ints, Ints]:
    """As `narrow(*unpack(keys))`, with one copy fewer at its peak."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def _marked(keys: Ints, masks: Sequence[Bools]) -> list[Bools]:
    return [mask[ends] for mask, ends in zip(masks, ends_of(keys), strict=True)]
