"""What one training run was given and what it found: the part of a bundle that the user owns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, Ints
from moalign.model.features.content import Items, Sources
from moalign.model.findings import Summary
from moalign.model.graph.graph import Graph, rows_about
from moalign.model.graph.original import Original
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Duplicates, Side
from moalign.model.resolution.clusters import Clusters
from moalign.model.resolution.groups import Nodes
from moalign.model.resolution.ranking import Ranking
from moalign.model.settings import Settings

UNSAVED = "unsaved"


@dataclass(frozen=True, eq=False)
class Version:
    """Every tuple is by side."""

    settings: Settings
    summary: Summary
    hashes: Mapping[str, str]
    sources: Sources
    graphs: tuple[Graph, ...]
    originals: tuple[Original, ...]
    pictures: tuple[pl.DataFrame, ...]  # entity, thumbnail
    vectors: tuple[Mapping[str, Items] | None, ...]  # the pretrained models'; None if not kept
    seeds: Ints
    ranking: Ranking
    clusters: Clusters
    pool: Pool | None = None  # then the right graph is the left one
    ledger: pl.DataFrame | None = None
    """As `LEDGER` in the schema. Without one, the ids of the rows that it absorbed are its own."""
    id: str = UNSAVED

    def thumbnails(self, side: Side, entity: int) -> list[bytes]:
        return rows_about(self.pictures[side], "entity", entity)["picture"].to_list()

    @cached_property
    def alignable(self) -> list[Bools]:
        return [graph.entities["alignable"].to_numpy() for graph in self.graphs]

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes((len(self.graphs[0]), len(self.graphs[1])), self.pool is not None)

    @cached_property
    def duplicates(self) -> Duplicates:
        if self.pool:
            return Duplicates(True, True)
        return Duplicates(*(source.duplicates is not None for source in self.summary.sources))

    def opposite(self, side: Side) -> Side:
        """The side of an entity's candidates. A pool's entities are all on the left."""
        return Side.LEFT if side or self.pool else Side.RIGHT

    def clusters_in(self, earlier: "Version") -> Ints:
        """By node: the id of its cluster in another version; 0 if that lacks it."""
        found = []
        for side in self.nodes.sides:
            numbers = earlier.graphs[side].numbers(self.graphs[side].entities["id"])
            is_comparable = side in earlier.nodes.sides
            found.append(earlier.clusters.ids[side][numbers] * (numbers >= 0) * is_comparable)
        return np.concatenate(found)
