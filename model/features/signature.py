"""What kind of thing an entity is: its given types, and the relations and attributes it has."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.index.disk import stacked
from moalign.model.compute.arrays import Floats, Ints, distinct, find, slices
from moalign.model.compute.sparse import Sparse
from moalign.model.compute.tensors import halved
from moalign.model.features.edges import MOST_NAMES, Edges, codes, commonest
from moalign.model.features.facts import Columns
from moalign.model.features.projection import sparse_axes
from moalign.model.graph.graph import Graph

WIDTH = 128  # axes that are kept of a graph's traits: further ones are mostly single relations
KIND_WIDTH = 48  # and of those, the ones on which two graphs agree best
BLOCK = 2**15  # entities at a time
FEWEST_HOLDERS = 5  # of a text value, for it to count as a category
GIVEN_TYPE_WEIGHT = 3.0  # a stated type says more than any one relation


@dataclass(frozen=True)
class Signatures:
    """One graph's map from an entity's traits to a short vector."""

    roles: int
    attribute_places: Ints
    type_places: Ints
    categories: Ints  # sorted hashes of the commonest (attribute, text) pairs
    axes: Floats

    @classmethod
    def of(cls, graph: Graph, columns: Columns, edges: Edges, roles: int, seed: int) -> Self:
        wordings, holders = distinct(columns.wordings[columns.wordings != 0])
        common = np.argsort(-holders, kind="stable")[:MOST_NAMES]
        categories = np.sort(wordings[common[holders[common] >= FEWEST_HOLDERS]])
        places = commonest(graph.facts["attribute"]), commonest(graph.types["type"])
        unfitted = cls(roles, *places, categories, np.zeros((0, WIDTH), np.float32))
        traits = unfitted._traits(graph, columns, edges)
        return replace(unfitted, axes=sparse_axes(traits.scipy(), WIDTH, seed))

    def __call__(self, graph: Graph, columns: Columns, edges: Edges) -> Floats:
        traits = self._traits(graph, columns, edges)
        blocks = map(traits.take, slices(len(traits), BLOCK))
        return stacked(halved(block.scipy() @ self.axes) for block in blocks)

    def _traits(self, graph: Graph, columns: Columns, edges: Edges) -> Sparse:
        category = find(self.categories, columns.wordings)
        typed = graph.types["entity"].to_numpy(), self.type_places[codes(graph.types["type"])]
        attributes, types = (
            p.max(initial=0) + 1 for p in (self.attribute_places, self.type_places)
        )
        blocks = [
            (edges.entity[edges.group], edges.role, self.roles, 1.0),
            (columns.entity, self.attribute_places[columns.attribute], attributes, 1.0),
            (*typed, types, GIVEN_TYPE_WEIGHT),
            (columns.entity[category >= 0], category[category >= 0], len(self.categories), 1.0),
        ]
        first = np.cumsum([0, *(width for _, _, width, _ in blocks)])
        counts = Sparse.of(
            np.concatenate([entity for entity, *_ in blocks]),
            np.concatenate([trait + first[i] for i, (_, trait, _, _) in enumerate(blocks)]),
            np.concatenate([np.full(len(entity), weight) for entity, _, _, weight in blocks]),
            (len(graph), int(first[-1])),
        )
        return replace(counts, weights=np.log1p(counts.weights)).unit()
