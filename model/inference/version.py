"""What one training run was given and what it found: the part of a bundle that the user owns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from moalign.model.compute.arrays import Bools, Ints
from moalign.model.features.content import Items, Sources
from moalign.model.findings import Summary
from moalign.model.graph.graph import Graph, rows_about
from moalign.model.graph.original import Original
from moalign.model.graph.sides import Side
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
    id: str = UNSAVED

    def thumbnails(self, side: Side, entity: int) -> list[bytes]:
        return rows_about(self.pictures[side], "entity", entity)["picture"].to_list()

    @cached_property
    def alignable(self) -> list[Bools]:
        return [graph.entities["alignable"].to_numpy() for graph in self.graphs]
