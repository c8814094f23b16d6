"""Everything about entities that does not depend on any link."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from moalign.index.disk import on_disk, release_pages, stacked
from moalign.model.compute.arrays import Floats, Ints, Rows, offsets, slices, unit
from moalign.model.compute.dense import present
from moalign.model.compute.devices import release_memory
from moalign.model.compute.sparse import Sparse
from moalign.model.features.content import Content, Items
from moalign.model.features.edges import Edges, Roles, both_ways
from moalign.model.features.facts import BAGS, Columns, Facts
from moalign.model.features.fields.schema import Schema
from moalign.model.features.fields.values import FieldValues
from moalign.model.features.projection import Projection, shared_axes
from moalign.model.features.signature import Signatures
from moalign.model.features.spelling import MOST_BITS, Rarity
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side, each_graph

BLOCK = 2**14  # vectors at a time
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

    def take(self, entities: Rows) -> "Profiles":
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
        columns = Columns.of(graph, {name: rarity.bits for name, rarity in self.rarity.items()})
        return self._profile(side, graph, edges, content, columns, self.schema.read(side, graph))

    def _profile(
        self,
        side: Side,
        graph: Graph,
        edges: Edges,
        content: Content,
        columns: Columns,
        fields: FieldValues,
    ) -> Profiles:
        signatures, count = self.signatures[side], len(graph)
        bags = {k: rarity.weighed(columns.counts.pop(k)) for k, rarity in self.rarity.items()}
        facts = Facts(
            offsets(columns.entity, count),
            signatures.attribute_places[columns.attribute],
            columns.number,
            bags.pop("facts"),
        )
        items, vectors = dict[str, Items](), {}
        for name, axes in self.axes.items():
            raw = content.items.get(name) or Items.none(len(axes[side].mean))
            projected = stacked(
                axes[side](unit(raw.vectors[s])) for s in slices(len(raw.entity), BLOCK)
            )
            own = replace(raw, vectors=projected)
            vectors[name] = stacked(own.means(span) for span in slices(count, BLOCK))
            items |= {name: own} if len(own.entity) else {}
            if count > BLOCK:  # a few new entities must not cost the known ones their pages
                release_pages()
        signature = signatures(graph, columns, edges)
        return on_disk(Profiles(edges, facts, fields, bags, vectors, signature, items))


def profile_graphs(
    graphs: Sequence[Graph],
    contents: Sequence[Content],
    seed: int,
    counted: Sequence[Ints | None] = (None, None),
) -> tuple[Vocabulary, tuple[Profiles, ...]]:
    """A value's rarity is among the entities `counted`, by side; None stands for all."""
    each = partial(each_graph, graphs)
    counted = counted[:1] if graphs[0] is graphs[1] else counted
    schema, fields = Schema.of(graphs, counted)
    release_memory()
    roles = each(lambda s: on_disk(Roles.of(graphs[s])))
    edges = each(
        lambda s: on_disk(
            Edges.of(*both_ways(graphs[s], roles[s].places), len(graphs[s]), roles[s])
        )
    )
    release_memory()
    columns = each(lambda s: Columns.of(graphs[s], dict.fromkeys(BAGS, MOST_BITS)))
    rarity = _rarities(columns)
    left, right = (content.items for content in contents)
    vocabulary = Vocabulary(
        on_disk(schema),
        roles,
        each(lambda s: Signatures.of(graphs[s], columns[s], edges[s], len(roles[s]), seed)),
        rarity,
        {
            name: shared_axes(left[name].vectors, right[name].vectors, width)
            for name, width in WIDTHS.items()
            if name in left and name in right
        },
    )
    release_memory()
    return vocabulary, each(
        lambda s: vocabulary._profile(s, graphs[s], edges[s], contents[s], columns[s], fields[s])
    )


def _rarities(columns: Sequence[Columns]) -> dict[str, Rarity]:
    """Of the bags that both graphs fill."""

    def rarity(name: str) -> Rarity:
        release_pages()
        return on_disk(Rarity.of([side.counts[name] for side in columns]))

    names = [k for k in BAGS if k == "facts" or all(len(c.counts[k].columns) for c in columns)]
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(names, pool.map(rarity, names), strict=True))
