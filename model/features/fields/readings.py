"""Which facts make the values of a field. A name or a position may take two, or half of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, find, firsts, offsets
from moalign.model.features.edges import codes
from moalign.model.features.fields.pairing import Field
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.readers.coordinates import read_coordinates
from moalign.model.readers.people import split_name

NUMBER_KINDS = ("number", "date", "birth_date", "position")
HALVES = {"name": ("given_name", "family_name"), "position": ("latitude", "longitude")}

Value = str | tuple[float, float]


@dataclass(frozen=True)
class Facts:
    """The columns of `Graph.facts`, and each attribute's rows."""

    graph: Graph
    entity: Ints
    number: Floats
    rows: Mapping[str, Ints]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        attribute = codes(graph.facts["attribute"])
        starts = offsets(attribute, len(graph.attributes)).tolist()
        order = np.argsort(attribute, kind="stable")
        rows = {name: order[starts[n] : starts[n + 1]] for n, name in enumerate(graph.attributes)}
        return cls(graph, graph.facts["entity"].to_numpy(), graph.facts["number"].to_numpy(), rows)

    def texts(self, rows: Ints) -> list[str]:
        return self.graph.facts["text"].gather(rows).to_list() if len(rows) else []


@dataclass(frozen=True)
class Readings:
    """A row for each value of one field."""

    entity: Ints
    facts: Ints  # [row, 2]: the one or two that it comes from
    values: list[Value]

    @property
    def numbers(self) -> Floats:
        """[row, 2]; NaN for text."""
        if self.values and not isinstance(self.values[0], str):
            return np.array(self.values, np.float64)
        return np.full((len(self.values), 2), np.nan)

    def first(self, most: int) -> "Readings":
        """Of each entity."""
        order = np.argsort(self.entity, kind="stable")
        entity = self.entity[order]
        rows = order[np.arange(len(order)) - np.searchsorted(entity, entity) < most]
        values = [*map(self.values.__getitem__, rows.tolist())]
        return Readings(self.entity[rows], self.facts[rows], values)


def readings(field: Field, side: Side, facts: Facts, kinds: Mapping[str, str]) -> Readings:
    halves: dict[str, list[Ints]] = {kind: [] for kind in HALVES.get(field.kind, ())}
    found: list[tuple[Ints, Sequence[Value | None]]] = [(np.zeros((0, 2), np.int64), [])]
    for name in filter(facts.rows.__contains__, field.attributes[side]):
        if len(rows := facts.rows[name]) and kinds[name] in halves:
            halves[kinds[name]].append(rows)
        elif len(rows):
            found.append((rows.repeat(2).reshape(-1, 2), _values(field, kinds[name], facts, rows)))
    if any(halves.values()):
        found.append(_joined(field, facts, [*halves.values()]))
    pairs, values = np.concatenate([each[0] for each in found]), [*chain(*(v for _, v in found))]
    pairs = pairs[np.fromiter(map(bool, values), bool, len(values))]
    return Readings(facts.entity[pairs[:, 0]], pairs, [*filter(None, values)])


def _values(field: Field, kind: str, facts: Facts, rows: Ints) -> Sequence[Value | None]:
    if field.kind == "position":
        return [*map(read_coordinates, facts.texts(rows))]
    if field.kind in NUMBER_KINDS:
        return [(x, 0.0) if x == x else None for x in facts.number[rows].tolist()]
    if not field.kind.endswith("_name") or kind == field.kind:
        return facts.texts(rows)
    if kind.endswith("_name"):  # the other part
        return [None] * len(rows)
    return [split_name(text)[field.kind == "family_name"] for text in facts.texts(rows)]


def _joined(
    field: Field, facts: Facts, halves: Sequence[list[Ints]]
) -> tuple[Ints, Sequence[Value | None]]:
    """Each entity's first value of either half, as one. Half a name is a name."""
    chosen = []
    for own in halves:
        rows = np.concatenate([np.zeros(0, np.int64), *own])
        rows = rows[np.argsort(facts.entity[rows], kind="stable")]
        chosen.append(rows[firsts(facts.entity[rows])])
    entities = np.union1d(*(facts.entity[rows] for rows in chosen))
    one, other = (np.append(rows, -1)[find(facts.entity[rows], entities)] for rows in chosen)
    one, other = np.where(one < 0, other, one), np.where(other < 0, one, other)
    pairs, are_two = np.c_[one, other], (one != other).tolist()
    if field.kind == "name":
        texts = zip(facts.texts(one), facts.texts(other), are_two, strict=True)
        return pairs, [f"{given} {family}" if two else given for given, family, two in texts]
    numbers = facts.number[pairs]
    is_known = (one != other) & ~np.isnan(numbers).any(axis=1) & numbers.any(axis=1)
    places = zip(numbers.tolist(), is_known.tolist(), strict=True)
    return pairs, [(north, east) if known else None for (north, east), known in places]
