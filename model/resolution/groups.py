"""Which entities are one, and how sure that is, as training works on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, maxima, offsets, pack, totals, unpack
from moalign.model.graph.beliefs import LIKELY, MOST_PARTNERS, Beliefs
from moalign.model.graph.sides import Side
from moalign.model.resolution.clustering import Constraints, cluster
from moalign.model.scoring.odds import SLIGHTEST, chance_of, odds_of

NEXT_MATE = 0.999  # each further mate is believed so much less, which orders them
CAUTION = 0.8  # a scorer that learned from its own clusters is too sure of them
UNDECIDED = 0.01  # no probability is closer to a half, so that it says which way the pair went


@dataclass(frozen=True)
class Nodes:
    """Both graphs' entities in one numbering, the left ones first. A pool has only those."""

    sizes: tuple[int, int]
    is_pooled: bool

    def __len__(self) -> int:
        return self.start(Side.RIGHT) + self.sizes[1]

    @property
    def sides(self) -> tuple[Side, ...]:
        return (Side.LEFT,) if self.is_pooled else tuple(Side)

    def start(self, side: Side) -> int:
        return self.sizes[0] if side and not self.is_pooled else 0

    def span(self, side: Side) -> slice:
        return slice(self.start(side), self.start(side) + self.sizes[side])

    def of(self, left: Ints, right: Ints) -> Ints:
        """Pairs of a left and a right entity, as [pairs, 2]."""
        return np.stack([left, right + self.start(Side.RIGHT)], axis=1)


@dataclass(frozen=True)
class Groups:
    nodes: Nodes
    label: Ints  # by node: a node of its cluster, the same for all members
    probability: Floats  # by node: that it belongs to its cluster; if alone, that it has no match

    @classmethod
    def found(cls, nodes: Nodes, pairs: Ints, log_odds: Floats, constraints: Constraints) -> Self:
        """`pairs` are of nodes."""
        label = cluster(pairs[:, 0], pairs[:, 1], log_odds, constraints)
        inside = label[pairs[:, 0]] == label[pairs[:, 1]]
        ends, own = pairs[inside].ravel(), log_odds[inside].repeat(2)
        mates = np.bincount(ends, minlength=len(nodes)).clip(min=1)
        # Between being a copy of any one of its mates, and being like them all.
        of_any = np.log((totals(ends, odds_of(own), len(nodes)) / mates).clip(min=SLIGHTEST))
        sure = CAUTION * (of_any + totals(ends, own, len(nodes)) / mates) / 2
        probability = np.maximum(chance_of(odds_of(sure)), LIKELY + UNDECIDED).astype(np.float32)
        probability[constraints.same.ravel()] = 1
        groups = cls(nodes, label, probability)
        rivals = groups.chances(pairs, log_odds)[~inside].repeat(2)
        alone = 1 - maxima(pairs[~inside].ravel(), rivals, len(nodes))
        return replace(groups, probability=np.where(groups.size == 1, alone, probability))

    @cached_property
    def size(self) -> Ints:
        """By node: that of its cluster."""
        return np.bincount(self.label, minlength=len(self.label))[self.label]

    def of(self, side: Side) -> Ints:
        return self.label[self.nodes.span(side)]

    def together(self, left: Ints, right: Ints) -> Bools:
        same: Bools = self.of(Side.LEFT)[left] == self.of(Side.RIGHT)[right]
        return same

    def chances(self, pairs: Ints, log_odds: Floats) -> Floats:
        """By pair of nodes. Between two clusters, it is that of all their pairs on average."""
        labels = np.sort(self.label[pairs], axis=1)
        _, between, count = np.unique(pack(*labels.T), return_inverse=True, return_counts=True)
        mean = totals(between, log_odds, len(count)) / count
        apart = np.minimum(chance_of(odds_of(mean)), LIKELY - UNDECIDED)[between]
        inside = self.probability[pairs].min(axis=1)
        return np.where(labels[:, 0] == labels[:, 1], inside, apart).astype(np.float32)

    def missed(self, pairs: Ints, chances: Floats) -> float:
        """The number of true pairs that are expected to lie in different clusters."""
        labels = np.sort(self.label[pairs], axis=1)
        keys, first = np.unique(pack(*labels.T), return_index=True)
        one, other = unpack(keys)
        left, right = (np.bincount(self.of(side), minlength=len(self.label)) for side in Side)
        crossing = left[one] * right[other] + left[other] * right[one]
        return float((crossing * (one != other)) @ chances[first]) / (1 + self.nodes.is_pooled)

    def links(self, least: float = 0) -> tuple[int, float]:
        """The number of pairs in one cluster with at least that probability, and of right ones."""
        nodes = np.flatnonzero(self.probability >= least)
        nodes = nodes[np.lexsort((-self.probability[nodes], self.label[nodes]))]
        label = self.label[nodes]
        start = np.searchsorted(label, label)
        surer = np.arange(len(nodes)) - start  # a pair is as sure as its less sure member
        if not self.nodes.is_pooled:
            is_right = nodes >= self.nodes.start(Side.RIGHT)
            rights: Ints = np.cumsum(is_right) - is_right
            surer = np.where(is_right, surer - rights + rights[start], rights - rights[start])
        return int(surer.sum()), float(surer @ self.probability[nodes].astype(np.float64))

    def members(self, side: Side, labels: Ints, places: Ints) -> tuple[Ints, Ints]:
        """For those clusters that have members on that side: their row, and the one at a place.

        Places run round and round.
        """
        order, starts = self._sorted[side]
        sizes = starts[labels + 1] - starts[labels]
        rows = np.flatnonzero(sizes)
        return rows, order[starts[labels[rows]] + places[rows] % sizes[rows]]

    def mates(self, most: int) -> tuple[Ints, Ints, Ints]:
        """Pairs in one cluster, `most` for each left entity; and each pair's place among those.

        In a pool, an entity's first mate is itself.
        """
        (order, starts), labels = self._sorted[Side.LEFT], self.of(Side.LEFT)
        own = np.argsort(order) - starts[labels]
        count = np.minimum(np.diff(self._sorted[Side.RIGHT][1])[labels], most)
        left = np.arange(len(labels)).repeat(count)
        place = np.arange(len(left)) - np.searchsorted(left, left)
        return left, self.members(Side.RIGHT, labels[left], own[left] + place)[1], place

    def beliefs(self) -> Beliefs:
        left, right, place = self.mates(MOST_PARTNERS)
        sure = self.probability[self.nodes.of(left, right)].min(axis=1) * NEXT_MATE**place
        sure[(left == right) & self.nodes.is_pooled] = 1
        beliefs = Beliefs.of(left, right, sure, self.nodes.sizes)
        return replace(beliefs, reflexive=self.nodes.is_pooled)

    @cached_property
    def _sorted(self) -> list[tuple[Ints, Ints]]:
        """By side: its entities by cluster, and where each cluster starts."""
        labels = [self.of(side) for side in Side]
        return [
            (np.argsort(each, kind="stable"), offsets(each, len(self.label))) for each in labels
        ]
