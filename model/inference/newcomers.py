"""Records as profiles, through the feature code that the known entities went through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Ints
from moalign.model.errors import InputError
from moalign.model.features.edges import ANY_ROLE, Edges, Roles
from moalign.model.features.embedding import Embedder
from moalign.model.features.profiles import Profiles, Vocabulary
from moalign.model.graph.graph import Graph
from moalign.model.graph.record import Ignored, Record
from moalign.model.graph.sides import Side
from moalign.model.readers.records import graph_of


@dataclass(frozen=True)
class Newcomers:
    graph: Graph  # their own facts
    profiles: Profiles
    ignored: list[list[Ignored]]

    @classmethod
    def of(
        cls,
        side: Side,
        records: Sequence[Record],
        known: Graph,
        relations: dict[str, int],
        vocabulary: Vocabulary,
        embedder: Embedder,
    ) -> Self:
        """`relations` gives each of `known`'s relations its place."""
        graph, ignored = graph_of(records, known)
        edges = _edges(records, known, relations, vocabulary.roles[side], ignored)
        content = embedder(graph, cache=False)
        for problem in content.broken.values():
            raise InputError(f"image cannot be read: {problem}.", "image")
        profiles = vocabulary.profile(side, graph, edges, content)

        used = np.diff(edges.starts) + np.diff(profiles.facts.starts) > 0
        used[graph.types["entity"].to_numpy()] = True
        for items in profiles.items.values():
            used[items.entity] = True
        for record, dropped in zip(records, ignored, strict=True):
            if record.pictures and "layout" not in vocabulary.axes:
                dropped.append(Ignored("image", "", "the two graphs were not compared by pictures"))
        for row in np.flatnonzero(~used):
            raise _empty(ignored[row])
        return cls(graph, profiles, ignored)


def _empty(ignored: Sequence[Ignored]) -> InputError:
    if not ignored:
        return InputError(
            "Give the entity neighbors, text, attributes, an image or a type.", "body"
        )
    first = ignored[0]
    what = f'{first.field} "{first.value}"' if first.value else first.field
    return InputError(f"Nothing in this entity can be used: {what}: {first.reason}.", first.field)


def _edges(
    records: Sequence[Record],
    known: Graph,
    relations: dict[str, int],
    roles: Roles,
    ignored: Sequence[list[Ignored]],
) -> Edges:
    rows = []
    for entity, record in enumerate(records):
        for other in record.neighbours:
            if (number := known.number(other.id)) is None:
                ignored[entity].append(Ignored("neighbors", other.id, "this graph has no such id"))
                continue
            if other.relation is not None and other.relation not in relations:
                reason = "this graph has no such relation; the neighbour counts without it"
                ignored[entity].append(Ignored("neighbors", other.relation, reason))
            place = relations.get(other.relation or "", ANY_ROLE)
            rows.append((entity, number, 2 * place, {"out": 0, "in": 1, None: -1}[other.direction]))
    table: Ints = np.array(rows, np.int64).reshape(-1, 4)
    owner, neighbour, out, inward = table.T
    usual = roles.fan(neighbour, out + 1) > roles.fan(neighbour, out)  # where no direction is given
    role = out + (out != ANY_ROLE) * np.where(inward < 0, usual, inward)
    return Edges.of(owner, neighbour, role, len(records), roles)
