"""Everything about entities that does not depend on any link."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, firsts, offsets, unit
from moalign.model.compute.dense import present
from moalign.model.compute.sparse import Sparse
from moalign.model.features.content import Content, Items
from moalign.model.features.edges import Edges, Roles, both_ways
from moalign.model.features.facts import BAGS, Columns, Facts
from moalign.model.features.fields.schema import Schema
from moalign.model.features.fields.values import FieldValues
from moalign.model.features.projection import Projection, shared_axes
from moalign.model.features.signature import Signatures
from moalign.model.features.spelling import Rarity
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side, each_graph

WIDTHS = {"meaning": 256, "picture": 448, "layout": 96}
"""The principal axes kept of each kind of vector."""


@dataclass(frozen=True)
class Profiles:
    """A batch of one graph's entities: all of them in training, or a few new ones."""

    edges: Edges
    facts: Facts
    fields: FieldValues
    bags: dict[str, Sparse]
    vectors: dict[str, Floats]  # the mean of an entity's items; zero if it has none
    signature: Floats
    items: dict[str, Items]

    def __len__(self) -> int:
        return len(self.signature)

    def take(self, entities: Ints) -> "Profiles":
        """Some of them, numbered afresh."""
        items = {name: items.take(entities) for name, items in self.items.items()}
        return Profiles(
            self.edges.take(entities),
            self.facts.take(entities),
            self.fields.take(entities),
            {name: bag.take(entities) for name, bag in self.bags.items()},
            {name: vectors[entities] for name, vectors in self.vectors.items()},
            self.signature[entities],
            {name: some for name, some in items.items() if len(some.entity)},
        )

    def without_inputs(self) -> "Profiles":
        """Without what only goes into the encoder and a View."""
        return replace(self, signature=self.signature[:, :0], items={})

    @cached_property
    def sizes(self) -> dict[str, Floats]:
        """How much of each kind of data each entity has, on a log scale."""
        starts = {"neighbours": self.edges.starts, "facts": self.facts.starts}
        starts |= {k: self.bags[k].starts for k in ("label_grams", "words") if k in self.bags}
        sizes = {name: np.log1p(s[1:] - s[:-1], dtype=np.float32) for name, s in starts.items()}
        if "picture" in self.vectors:
            sizes["pictures"] = present(self.vectors["picture"]).astype(np.float32)
        return sizes


@dataclass(frozen=True)
class Vocabulary:
    """The statistics of both graphs that turn any entity of either into a profile."""

    schema: Schema
    roles: tuple[Roles, ...]
    signatures: tuple[Signatures, ...]
    rarity: dict[str, Rarity]  # of the bags that both graphs fill
    axes: dict[str, tuple[Projection, ...]]  # of the vectors that both graphs have

    def profile(self, side: Side, graph: Graph, edges: Edges, content: Content) -> Profiles:
        """`graph` holds the entities' own facts; `edges` may point beyond it."""
        columns = Columns.of(graph)
        bags = {k: rarity.weigh(*columns.terms(k)) for k, rarity in self.rarity.items()}
        return self._profile(
            side, graph, edges, content, columns, bags, self.schema.read(side, graph)
        )

    def _profile(
        self,
        side: Side,
        graph: Graph,
        edges: Edges,
        content: Content,
        columns: Columns,
        bags: dict[str, Sparse],
        fields: FieldValues,
    ) -> Profiles:
        signatures, count = self.signatures[side], len(graph)
        facts = Facts(
            offsets(columns.entity, count),
            signatures.attribute_places[columns.attribute],
            columns.number,
            bags["facts"],
        )
        bags = {name: bag for name, bag in bags.items() if name != "facts"}
        items, vectors = {}, {}
        for name, axes in self.axes.items():
            vectors[name] = np.zeros((count, axes[side].matrix.shape[1]), np.float16)
            if raw := content.items.get(name):
                items[name] = own = replace(raw, vectors=axes[side](unit(raw.vectors)))
                starts = firsts(own.entity)
                sums = np.add.reduceat(own.vectors, starts, dtype=np.float32)
                vectors[name][own.entity[starts]] = unit(sums)
        return Profiles(
            edges, facts, fields, bags, vectors, signatures(graph, columns, edges), items
        )


def profile_graphs(
    graphs: Sequence[Graph],
    contents: Sequence[Content],
    seed: int,
    counted: Sequence[Ints | None] = (None, None),
) -> tuple[Vocabulary, tuple[Profiles, ...]]:
    """A value's rarity is among the entities `counted`, by side; None stands for all."""
    each = partial(each_graph, graphs)
    counted = counted[:1] if graphs[0] is graphs[1] else counted
    roles = each(lambda s: Roles.of(graphs[s]))
    edges = each(
        lambda s: Edges.of(*both_ways(graphs[s], roles[s].places), len(graphs[s]), roles[s])
    )
    columns = each(lambda s: Columns.of(graphs[s]))
    filled = {name: found for name in BAGS if (found := _bags(name, columns))}
    left, right = (content.items for content in contents)
    schema, fields = Schema.of(graphs, counted)
    vocabulary = Vocabulary(
        schema,
        roles,
        each(lambda s: Signatures.of(graphs[s], columns[s], edges[s], len(roles[s]), seed)),
        {name: rarity for name, (rarity, _) in filled.items()},
        {
            name: shared_axes(unit(left[name].vectors), unit(right[name].vectors), width)
            for name, width in WIDTHS.items()
            if name in left and name in right
        },
    )
    bags = [{name: sides[side] for name, (_, sides) in filled.items()} for side in Side]
    return vocabulary, each(
        lambda s: vocabulary._profile(
            s, graphs[s], edges[s], contents[s], columns[s], bags[s], fields[s]
        )
    )


def _bags(name: str, columns: Sequence[Columns]) -> tuple[Rarity, Sequence[Sparse]] | None:
    """One kind of bag, if both graphs fill it. Its terms take several times its own memory."""
    each = partial(each_graph, columns)
    terms = each(lambda s: columns[s].terms(name))
    if name != "facts" and not all(len(own.row) for own, _ in terms):
        return None
    bits = Rarity.bits_for(sum(each(lambda s: terms[s][0].different)))
    counts = each(lambda s: terms[s][0].counts(terms[s][1], bits))
    rarity = Rarity.of(counts)
    return rarity, each(lambda s: rarity.weighed(counts[s]))
