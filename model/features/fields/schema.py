"""The fields that two graphs share, and how common each value and token is in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.index.disk import on_disk
from moalign.model.compute.arrays import Floats, Ints, distinct, find, firsts, offsets, owners
from moalign.model.features.fields.pairing import Field, paired_fields
from moalign.model.features.fields.tokens import Part
from moalign.model.features.fields.values import FieldValues
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side, each_graph

UNSEEN_ENTITIES = 200  # a word that ten rows hold once is rarer than one in ten
INITIAL_WEIGHT = 2.5  # at most: there are only so many letters
FILLED_KINDS = ("birth_date", "code", "phone", "email")
# In such a field, a value that so many hold, and that is so much commoner than the usual one, was
# typed where none was known.
FILLER_HOLDERS, FILLER_SHARE, FILLER_EXCESS = 6, 0.02, 5
SAMPLE_PAIRS = 5000  # plenty for a share
PRIOR_PAIRS = 3  # imagined ones that agree in one field alone


@dataclass(frozen=True)
class Counts:
    keys: Ints  # sorted
    counts: Ints

    def __call__(self, keys: Ints) -> Floats:
        rows, counts = find(self.keys, keys), np.zeros(len(keys), np.float32)
        counts[rows >= 0] = self.counts[rows[rows >= 0]]
        return counts


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    kinds: tuple[dict[str, str], ...]  # by side and attribute
    sizes: tuple[int, ...]  # the graphs' entities
    values: Counts
    tokens: Counts
    fillers: Ints  # the sorted keys of values that stand for none
    filled: Floats  # by field: its values in both graphs
    singles: Floats  # by field: the values that one entity of a graph holds, times its values
    doubles: Floats  # by field: the values that two hold
    implied: Floats  # [field, field]: how often two entities that share the first share the second

    @classmethod
    def of(
        cls, graphs: Sequence[Graph], counted: Sequence[Ints | None]
    ) -> tuple[Self, tuple[FieldValues, ...]]:
        """`counted` are the entities that the statistics are of, by side; None for all."""
        fields, kinds = paired_fields(graphs)
        read = each_graph(graphs, lambda s: on_disk(FieldValues.of(graphs[s], s, fields, kinds[s])))
        raw = [v if some is None else v.take(some) for v, some in zip(read, counted, strict=False)]
        fillers = np.unique(np.concatenate([_fillers(fields, side) for side in raw]))
        raw = [_without(side, fillers) for side in raw]
        held = [_held(side, len(fields)) for side in raw]
        schema = cls(
            fields=fields,
            kinds=kinds,
            sizes=tuple(map(len, graphs)),
            values=_counted([(owners(side.starts), side.key) for side in raw]),
            tokens=_counted(
                [(owners(s.starts)[owners(s.token_starts)], s.lexicon.hash[s.tokens]) for s in raw]
            ),
            fillers=fillers,
            filled=np.sum([each[0] for each in held], axis=0),
            singles=np.sum([each[0] * each[1] for each in held], axis=0),
            doubles=np.sum([each[2] for each in held], axis=0),
            implied=_implied(raw, len(fields)),
        )
        return schema, each_graph(graphs, lambda s: schema._with_rarity(_without(read[s], fillers)))

    def read(self, side: Side, graph: Graph) -> FieldValues:
        """The values of new entities."""
        values = FieldValues.of(graph, side, self.fields, self.kinds[side])
        return self._with_rarity(_without(values, self.fillers))

    def _with_rarity(self, values: FieldValues) -> FieldValues:
        lexicon = values.lexicon
        others = np.maximum(self.tokens(lexicon.hash) - 1, 1)  # a true pair holds it twice
        weight = np.log((sum(self.sizes) + UNSEEN_ENTITIES) / others)
        weight = np.where(lexicon.part == Part.LETTER, np.minimum(weight, INITIAL_WEIGHT), weight)
        lexicon = replace(lexicon, weight=(weight * (lexicon.part != Part.WEAK)).astype(np.float32))
        return replace(values, holders=self.values(values.key), lexicon=lexicon)


def _counted(sides: Sequence[tuple[Ints, Ints]]) -> Counts:
    """From (entity, key): how many entities hold each key."""
    held = []
    for entity, key in sides:
        once = np.unique(key ^ entity.astype(np.int64) * 0x9E3779B97F4A7C1, return_index=True)[1]
        held.append(key[once])
    keys, counts = distinct(np.concatenate(held))
    return Counts(keys, counts.astype(np.int32))


def _held(values: FieldValues, fields: int) -> Floats:
    """[3, field]: its values; the distinct ones that occur once; and twice."""
    _, first, counts = np.unique(values.key, return_index=True, return_counts=True)
    weights = counts, counts == 1, counts == 2
    return np.array([np.bincount(values.field[first], each, fields) for each in weights])


def _fillers(fields: Sequence[Field], values: FieldValues) -> Ints:
    found: list[Ints] = [np.zeros(0, np.int64)]
    for place in (place for place, field in enumerate(fields) if field.kind in FILLED_KINDS):
        keys, counts = distinct(values.key[values.field == place])
        if len(keys):
            usual = np.median(np.repeat(counts, counts))
            fewest = max(FILLER_HOLDERS, FILLER_SHARE * counts.sum(), FILLER_EXCESS * usual)
            found.append(keys[counts >= fewest])
    return np.concatenate(found)


def _without(values: FieldValues, keys: Ints) -> FieldValues:
    if not len(keys):
        return values
    rows = np.flatnonzero(find(keys, values.key) < 0)
    return values.rows(rows, offsets(owners(values.starts)[rows], len(values.starts) - 1))


def _implied(sides: Sequence[FieldValues], fields: int) -> Floats:
    """Measured on pairs within one graph, so a postcode is seen to imply its town.

    Pairs that agree in most other fields too may be duplicates, and are left out.
    """
    agreed, tested = np.zeros((2, fields, fields))
    for values in sides:
        entity = owners(values.starts)
        first = firsts(entity * fields + values.field)
        table = np.zeros((len(values.starts) - 1, fields), np.int64)
        table[entity[first], values.field[first]] = values.key[first]
        for field in range(fields):
            order = np.argsort(table[:, field], kind="stable")
            keys = table[order, field]
            rows = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] != 0))
            rows = rows[:: len(rows) // SAMPLE_PAIRS + 1]
            one, other = table[order[rows]], table[order[rows + 1]]
            known = (one != 0) & (other != 0)
            equal = known & (one == other)
            rest_equal, rest = (m.sum(axis=1, keepdims=True) - m - 1 for m in (equal, known))
            counted = known & (2 * rest_equal <= rest)
            agreed[field] += (equal & counted).sum(axis=0)
            tested[field] += counted.sum(axis=0)
    implied: Floats = agreed / (tested + PRIOR_PAIRS)
    return implied.astype(np.float32)
