"""Everything about entities that does not depend on any link."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from model.arrays import Floats, Ints, firsts, offsets, unit
from model.features.content import Content, Items
from model.features.edges import Edges, Roles, both_ways
from model.features.facts import Columns, Facts
from model.features.projection import Projection, shared_axes
from model.features.signature import Signatures
from model.features.spelling import Rarity, Terms
from model.graph.graph import Graph, Side
from model.sparse import Sparse
from model.workers import both

WIDTHS = {"meaning": 256, "picture": 448, "layout": 96}
"""The principal axes kept of each kind of vector."""


@dataclass(frozen=True)
class Profiles:
    """A batch of one graph's entities: all of them in training, or a few new ones."""

    edges: Edges
    facts: Facts
    bags: dict[str, Sparse]
    vectors: dict[str, Floats]  # the mean of an entity's items; zero if it has none
    signature: Floats
    items: dict[str, Items]  # only the encoder reads these

    def __len__(self) -> int:
        return len(self.signature)

    def take(self, entities: Ints) -> "Profiles":
        """Some of them, numbered afresh."""
        items = {name: items.take(entities) for name, items in self.items.items()}
        return Profiles(
            self.edges.take(entities),
            self.facts.take(entities),
            {name: bag.take(entities) for name, bag in self.bags.items()},
            {name: vectors[entities] for name, vectors in self.vectors.items()},
            self.signature[entities],
            {name: some for name, some in items.items() if len(some.entity)},
        )

    @cached_property
    def sizes(self) -> dict[str, Floats]:
        """How much of each kind of data each entity has, on a log scale."""
        starts = {"neighbours": self.edges.starts, "facts": self.facts.starts}
        starts |= {k: self.bags[k].starts for k in ("label_words", "words") if k in self.bags}
        sizes = {name: np.log1p(s[1:] - s[:-1], dtype=np.float32) for name, s in starts.items()}
        if "picture" in self.vectors:
            sizes["pictures"] = self.vectors["picture"].any(axis=1).astype(np.float32)
        return sizes


@dataclass(frozen=True)
class Vocabulary:
    """The statistics of both graphs that turn any entity of either into a profile."""

    roles: tuple[Roles, ...]
    signatures: tuple[Signatures, ...]
    rarity: dict[str, Rarity]  # of the bags that both graphs fill
    axes: dict[str, tuple[Projection, ...]]  # of the vectors that both graphs have

    def profile(self, side: Side, graph: Graph, edges: Edges, content: Content) -> Profiles:
        """`graph` holds the entities' own facts; `edges` may point beyond it."""
        columns = Columns.of(graph)
        return self._profile(side, graph, edges, content, columns, columns.terms())

    def _profile(
        self,
        side: Side,
        graph: Graph,
        edges: Edges,
        content: Content,
        columns: Columns,
        terms: dict[str, Terms],
    ) -> Profiles:
        signatures, count = self.signatures[side], len(graph)
        facts = Facts(
            offsets(columns.entity, count),
            signatures.attribute_places[columns.attribute],
            columns.number,
            self.rarity["facts"].weigh(terms["facts"], len(columns.entity)),
        )
        bags = {k: r.weigh(terms[k], count) for k, r in self.rarity.items() if k != "facts"}
        items, vectors = {}, {}
        for name, axes in self.axes.items():
            vectors[name] = np.zeros((count, axes[side].matrix.shape[1]), np.float32)
            if raw := content.items.get(name):
                items[name] = own = replace(raw, vectors=axes[side](unit(raw.vectors)))
                starts = firsts(own.entity)
                vectors[name][own.entity[starts]] = unit(np.add.reduceat(own.vectors, starts))
        return Profiles(edges, facts, bags, vectors, signatures(graph, columns, edges), items)


def profile_graphs(
    graphs: Sequence[Graph], contents: Sequence[Content]
) -> tuple[Vocabulary, tuple[Profiles, ...]]:
    roles = both(lambda s: Roles.of(graphs[s]))
    edges = both(
        lambda s: Edges.of(*both_ways(graphs[s], roles[s].places), len(graphs[s]), roles[s])
    )
    columns = [Columns.of(graph) for graph in graphs]
    terms = [side.terms() for side in columns]
    left, right = (content.items for content in contents)
    vocabulary = Vocabulary(
        roles,
        tuple(Signatures.of(graphs[s], columns[s], edges[s], len(roles[s])) for s in Side),
        {
            name: Rarity.of([side[name] for side in terms])
            for name in terms[0]
            if name == "facts" or all(len(side[name].row) for side in terms)
        },
        {
            name: shared_axes(unit(left[name].vectors), unit(right[name].vectors), width)
            for name, width in WIDTHS.items()
            if name in left and name in right
        },
    )
    return vocabulary, tuple(
        vocabulary._profile(s, graphs[s], edges[s], contents[s], columns[s], terms[s]) for s in Side
    )
