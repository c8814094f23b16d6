"""Neighbours that lie one edge apart, as when one graph names the town and the other the land."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from moalign.index.disk import on_disk
from moalign.model.comparison.protocol import Compared, Comparison, Feature, Lesson, Pairs, Sign
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, Ints, kernel, narrow
from moalign.model.compute.sparse import Sparse
from moalign.model.features.edges import Edges
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side

FAINTEST = 0.002  # a bridge between hubs joins too many pairs to say anything
SCALE = 4  # brings the logarithm to the size of the other features
MOST_NEIGHBOURS = 256  # an entity with more shares some outright, and would be dear to walk
FEWEST_SEEDS = 80  # a scorer that learns from its own links would let bridges confirm wrong ones
BRIDGED = Feature("bridged", Sign.FOR)


@dataclass(frozen=True)
class Bridges(Comparison):
    """A bridge is a link and one more edge, in either graph. Hubs on the way weaken it."""

    weights: Sparse | None  # left entity by right entity

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        edges = [side.edges for side in lesson.profiles]
        has_edges = all(len(side.neighbour) for side in edges)
        if lesson.beliefs.reflexive or not has_edges or len(lesson.seeds) < FEWEST_SEEDS:
            return cls(None)
        links, shares = lesson.beliefs.partners, [1 / _degrees(side) for side in edges]
        damping = np.sqrt(shares[0][links.rows] * shares[1][links.columns])
        damped = replace(links, weights=links.weights * damping).scipy()
        left, right = (
            Sparse(side.starts, side.neighbour, share[side.entity], len(share)).scipy()
            for side, share in zip(edges, shares, strict=True)
        )
        bridges = (left @ damped + damped @ right.T).tocoo()
        kept = bridges.data > FAINTEST
        entries = bridges.row[kept], bridges.col[kept], bridges.data[kept]
        return cls(on_disk(Sparse.of(*entries, bridges.shape)))

    def compare(self, pairs: Pairs) -> Compared:
        if (bridges := self.weights) is None:
            return Compared()
        left, right = (view.profiles.edges for view in pairs.views)
        total = _crossings(
            *(left.starts, left.neighbour, right.starts, right.neighbour),
            *(bridges.starts, bridges.columns, bridges.weights, bridges.width),
            *narrow(*pairs.ends),
        )
        feature = np.log1p(total / np.float32(FAINTEST)) / SCALE
        return Compared({BRIDGED: feature}, partial(_reasons, bridges, pairs))


def _degrees(edges: Edges) -> Floats:
    return np.maximum(np.diff(edges.starts), 1).astype(np.float32)


def _reasons(
    bridges: Sparse,
    pairs: Pairs,
    pair: int,
    weights: Mapping[Feature, float],
    words: Sequence[Wording],
) -> Iterator[Evidence]:
    if not weights.get(BRIDGED):
        return
    own = [pairs.views[side].profiles.edges.take(pairs.ends[side][[pair]]) for side in Side]
    reached = bridges.take(own[0].neighbour)
    best = np.argmax(reached.weights * np.isin(reached.columns, own[1].neighbour))
    groups = reached.rows[best], np.searchsorted(own[1].neighbour, reached.columns[best])
    left, right = (
        word.edge(int(edges.role[edges.role_starts[group]]), int(edges.neighbour[group]))
        for word, edges, group in zip(words, own, groups, strict=True)
    )
    sentence = f"Neighbours one edge apart, such as: {left}, and {right}"
    yield Evidence("context", weights[BRIDGED], sentence, left, right)


@kernel
def _crossings(
    left_starts: Ints,
    left_neighbour: Ints,
    right_starts: Ints,
    right_neighbour: Ints,
    starts: Ints,
    far_end: Ints,
    weights: Floats,
    right_size: int,
    left: Ints,
    right: Ints,
) -> Floats:
    """By pair: the bridges from its left entity's neighbours to its right one's, summed."""
    sums, reached = np.zeros(len(left), np.float32), np.zeros(right_size, np.float32)
    for pair in range(len(left)):
        own = left_neighbour[left_starts[left[pair]] : left_starts[left[pair] + 1]]
        if len(own) > MOST_NEIGHBOURS:
            continue
        if pair == 0 or left[pair - 1] != left[pair]:
            for neighbour in own:
                for i in range(starts[neighbour], starts[neighbour + 1]):
                    reached[far_end[i]] += weights[i]
        first, last = right_starts[right[pair]], right_starts[right[pair] + 1]
        if last - first <= MOST_NEIGHBOURS:
            for j in range(first, last):
                sums[pair] += reached[right_neighbour[j]]
        if pair + 1 == len(left) or left[pair + 1] != left[pair]:
            for neighbour in own:
                for i in range(starts[neighbour], starts[neighbour + 1]):
                    reached[far_end[i]] = 0
    return sums
