"""Every entity's cluster, under an id that lasts from one training to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from moalign.model.compute.arrays import Floats, Ints, components, firsts, maxima, pack, unpack
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.resolution.groups import Groups, Nodes
from moalign.model.resolution.ranking import Ranking

ID_BITS = 60  # no two of twenty million ids are likely to be equal


def spelled(id: int) -> str:
    """With a letter first, so that no spreadsheet takes it for a number."""
    return f"c{id:015x}"


@dataclass(frozen=True)
class Clusters:
    """By side and entity. One that has no match is a cluster of its own."""

    ids: tuple[Ints, ...]
    probability: tuple[Floats, ...]

    @classmethod
    def of(cls, groups: Groups, graphs: Sequence[Graph], before: Ints | None = None) -> Self:
        """`before` is by node: the id of the cluster that it was in, or 0."""
        keys = ((side, id) for side in groups.nodes.sides for id in graphs[side].entities["id"])
        ids = named(groups.label, keys, np.zeros_like(groups.label) if before is None else before)
        spans = [groups.nodes.span(side) for side in Side]
        return cls(tuple(ids[s] for s in spans), tuple(groups.probability[s] for s in spans))

    def groups(self, nodes: Nodes) -> Groups:
        ids = np.concatenate([self.ids[side] for side in nodes.sides])
        probability = np.concatenate([self.probability[side] for side in nodes.sides])
        _, first, place = np.unique(ids, return_index=True, return_inverse=True)
        return Groups(nodes, first[place], probability)

    def members(self, side: Side, id: int) -> Ints:
        """A cluster's entities on one side, the surest first."""
        order, ids = self._sorted[side]
        return order[ids.searchsorted(id) : ids.searchsorted(id, "right")]

    def heads(self, side: Side, ids: Ints) -> Ints:
        """The first of each cluster's `members`, or -1."""
        order, own = self._sorted[side]
        at = np.searchsorted(own, ids).clip(max=len(own) - 1)
        return np.where(own[at] == ids, order[at], -1)

    @cached_property
    def _sorted(self) -> list[tuple[Ints, Ints]]:
        orders = [np.lexsort((-self.probability[side], self.ids[side])) for side in Side]
        return [(order, self.ids[side][order]) for side, order in zip(Side, orders, strict=True)]


def groups_of_links(ranking: Ranking) -> Groups:
    """Where links are all that joins entities."""
    nodes = Nodes((len(ranking.starts[0]) - 1, len(ranking.starts[1]) - 1), False)
    ends, accepted = (ranking.left, ranking.right), ranking.accepted
    label = components(nodes.of(ends[0][accepted], ends[1][accepted]), len(nodes))
    best = np.concatenate([maxima(ends[s], ranking.probability, nodes.sizes[s]) for s in Side])
    return Groups(nodes, label, np.where(np.bincount(label)[label] > 1, best, 1 - best))


def named(
    labels: Ints, keys: Iterable[tuple[Side, str]], before: Ints, inherit: bool = True
) -> Ints:
    """By entity: its cluster's id. `before` is the one that it had, or 0.

    A cluster keeps the id of an earlier one if it holds most of that one's remaining members; of
    several, that of the largest. Any other id comes from the members, so all workers agree on it.
    """
    hashes = np.array([xxh3_64_intdigest(f"{s:d}{id}".encode()) for s, id in keys], np.uint64)
    fresh = np.full(labels.max(initial=0) + 1, 2**ID_BITS - 1)
    own = (hashes ^ before.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(
        64 - ID_BITS
    )
    np.minimum.at(fresh, labels, own.astype(np.int64) | 1)

    known = np.flatnonzero(before * inherit)
    old, place, sizes = np.unique(before[known], return_inverse=True, return_counts=True)
    pairs, shared = np.unique(pack(labels[known], place), return_counts=True)
    label, earlier = unpack(pairs)
    rows = np.flatnonzero(2 * shared > sizes[earlier])
    rows = rows[np.lexsort((-shared[rows], label[rows]))]
    rows = rows[firsts(label[rows])]
    fresh[label[rows]] = old[earlier[rows]]
    return fresh[labels]
