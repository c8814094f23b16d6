"""Known entities as they would arrive through /encode: whole, or with only some of their data."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, Floats, Ints, firsts, rows_of, spans
from moalign.model.features.content import Content, Items
from moalign.model.features.edges import ANY_ROLE, Edges, codes
from moalign.model.features.profiles import Profiles, Vocabulary
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side


class Part(IntEnum):
    """What a caller may send or leave out."""

    NEIGHBOURS = 0
    RELATIONS = 1  # of those neighbours
    LABEL = 2
    FACTS = 3
    TYPES = 4
    PICTURES = 5


@dataclass(frozen=True)
class Augmenter:
    side: Side
    graph: Graph
    edges: Edges
    content: Content
    vocabulary: Vocabulary

    @property
    def parts(self) -> list[Part]:
        """Those that can identify an entity of this graph."""
        kinds = {attribute.kind for attribute in self.graph.attributes.values()}
        present = {
            Part.NEIGHBOURS: len(self.edges.neighbour),
            Part.LABEL: "label" in kinds,
            Part.FACTS: kinds - {"label"},
            Part.PICTURES: "picture" in self.content.items,
        }
        return [part for part, has in present.items() if has] or [Part.FACTS]

    def __call__(self, entities: Ints, rates: Floats, rng: np.random.Generator) -> Profiles:
        """`rates` is [copy, Part]: the share to keep of each part. Any share keeps one row."""
        graph, edges = self.graph, self.edges

        def kept(copy: Ints, part: Ints | Part) -> Bools:
            rate = rates[copy, part]
            keep: Bools = rng.random(len(copy)) < rate
            some = np.flatnonzero(rate > 0)
            keep[some[firsts(copy[some])]] = True
            return keep

        def chosen(owner: Ints, parts: Ints | Part) -> tuple[Ints, Ints]:
            copy, row = rows_of(owner, entities)
            keep = kept(copy, parts if isinstance(parts, Part) else parts[row])
            return copy[keep], row[keep]

        def table(rows: pl.DataFrame, parts: Ints | Part) -> pl.DataFrame:
            copy, row = chosen(rows["entity"].to_numpy(), parts)
            return rows[row].with_columns(entity=pl.Series(copy, dtype=pl.Int32))

        kinds = [Part.LABEL if a.kind == "label" else Part.FACTS for a in graph.attributes.values()]
        part_of = np.array([*kinds, Part.FACTS])  # by attribute; the last is for given vectors
        copies = replace(
            graph,
            entities=graph.entities[entities],
            facts=table(graph.facts, part_of[codes(graph.facts["attribute"])]),
            types=table(graph.types, Part.TYPES),
        )
        items = {}
        for name, own in self.content.items.items():
            parts = part_of[own.attribute] if name == "meaning" else Part.PICTURES
            copy, row = chosen(own.entity, parts)
            if len(row):
                items[name] = Items(copy, own.attribute[row], own.vectors[row])

        copy, group = spans(edges.starts[entities], edges.starts[entities + 1])
        order = np.lexsort((rng.random(len(copy)), copy))
        order = order[kept(copy[order], Part.NEIGHBOURS)]
        index, row = spans(edges.role_starts[group[order]], edges.role_starts[group[order] + 1])
        copy, neighbour = copy[order][index], edges.neighbour[group[order]][index]
        role = np.where(rates[copy, Part.RELATIONS] > 0, edges.role[row], ANY_ROLE)
        some = Edges.of(copy, neighbour, role, len(entities), self.vocabulary.roles[self.side])
        return self.vocabulary.profile(self.side, copies, some, replace(self.content, items=items))
