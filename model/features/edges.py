"""Each entity's neighbours, and the roles in which it has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from moalign.model.compute.arrays import (
    Floats,
    Ints,
    Rows,
    distinct,
    firsts,
    gathered,
    offsets,
    owners,
    pack,
    unpack,
)
from moalign.model.compute.sparse import Sparse
from moalign.model.graph.graph import Graph

ANY_ROLE = 0
"""The role of an edge whose relation is unknown, or too rare to have a role of its own."""

MOST_NAMES = 2047
"""Tables of relation against relation, or attribute against attribute, are dense: cap them."""

ROLE_BITS = 12


def codes(names: pl.Series) -> Ints:
    """An Enum column's numbers."""
    if not len(names):  # a new entity often has none, and polars takes long over nothing
        return np.zeros(0, np.int64)
    return names.to_physical().to_numpy().astype(np.int64)


def commonest(names: pl.Series) -> Ints:
    """For each category, its place among the MOST_NAMES commonest counted from 1, or 0."""
    assert isinstance(names.dtype, pl.Enum)
    counts = np.bincount(codes(names), minlength=len(names.dtype.categories))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_NAMES])
    places = np.zeros(len(counts), np.int64)
    places[kept] = np.arange(1, len(kept) + 1)
    return places


@dataclass(frozen=True)
class Roles:
    """One graph's roles: a relation with a direction. Outgoing ones are even, incoming ones odd."""

    places: Ints  # by relation
    keys: Ints  # sorted (neighbour, role)
    fans: Floats  # by key: how many entities have that neighbour in that role

    @classmethod
    def of(cls, graph: Graph) -> Self:
        places = commonest(graph.edges["relation"])
        _, neighbour, role = both_ways(graph, places)
        keys, fans = distinct(pack(neighbour, role))
        return cls(places, keys, fans.astype(np.float32))

    def __len__(self) -> int:
        return 2 * (min(len(self.places), MOST_NAMES) + 1)

    def fan(self, neighbour: Ints, role: Ints) -> Floats:
        """How many entities have `neighbour` in `role`; for ANY_ROLE, in whatever role."""
        first = pack(neighbour, role)
        last = np.where(role == ANY_ROLE, first + 2**ROLE_BITS, first + 1)
        before = self._running
        fan = before[np.searchsorted(self.keys, last)] - before[np.searchsorted(self.keys, first)]
        return fan.astype(np.float32)

    @cached_property
    def _running(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.fans, dtype=np.float64)])


def both_ways(graph: Graph, places: Ints) -> tuple[Ints, Ints, Ints]:
    """(entity, neighbour, role) for both ends of every edge that is not a loop."""
    edges = graph.edges.filter(pl.col("head") != pl.col("tail"))
    head, tail = edges["head"].to_numpy(), edges["tail"].to_numpy()
    out = 2 * places[codes(edges["relation"])]
    return np.r_[head, tail], np.r_[tail, head], np.r_[out, out + (out > 0)]


@dataclass(frozen=True)
class Edges:
    """Two levels of rows: an entity's distinct neighbours in order, and each one's roles."""

    starts: Ints
    neighbour: Ints
    role_starts: Ints
    role: Ints
    fan: Floats  # by role row, at least 1
    held: Sparse  # entity by role: 1 where it has some neighbour in that role

    @classmethod
    def of(cls, entity: Ints, neighbour: Ints, role: Ints, count: int, roles: Roles) -> Self:
        bits = 63 - ROLE_BITS - count.bit_length()  # what is left for the neighbour
        keys, _ = distinct((entity.astype(np.int64) << bits | neighbour) << ROLE_BITS | role)
        pairs, role = keys >> ROLE_BITS, keys & (2**ROLE_BITS - 1)
        neighbour = pairs & (2**bits - 1)
        groups = firsts(pairs)
        order = np.argsort(pack(neighbour, role))  # sorted look-ups are several times faster
        fan = np.ones(len(keys), np.float32)
        fan[order] = np.maximum(roles.fan(neighbour[order], role[order]), 1)
        holder, held = unpack(distinct(pack(pairs >> bits, role))[0])
        ones = np.ones(len(held), np.float32)
        return cls(
            starts=offsets(pairs[groups] >> bits, count),
            neighbour=neighbour[groups].astype(np.int32),
            role_starts=np.append(groups, len(keys)),
            role=role.astype(np.int32),
            fan=fan,
            held=Sparse(offsets(holder, count), held.astype(np.int32), ones, len(roles)),
        )

    def take(self, entities: Rows) -> "Edges":
        groups, starts = gathered(self.starts, entities)
        rows, role_starts = gathered(self.role_starts, groups)
        roles = role_starts, self.role[rows], self.fan[rows]
        return Edges(starts, self.neighbour[groups], *roles, self.held.take(entities))

    @cached_property
    def entity(self) -> Ints:
        """By neighbour row."""
        return owners(self.starts)

    @cached_property
    def group(self) -> Ints:
        """By role row: its neighbour row."""
        return owners(self.role_starts)

    def strongest(self, scores: Floats) -> Ints:
        """For each neighbour row, its role row with the highest of `scores` (by role row)."""
        best = np.maximum.reduceat(scores, self.role_starts[:-1])
        winners = np.flatnonzero(scores == best[self.group])
        return winners[firsts(self.group[winners])]
