"""Text and pictures as vectors, and where those come from."""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from moalign.index.disk import on_disk
from moalign.model.compute.arrays import Floats, Ints, Rows, firsts, rows_of, unit
from moalign.model.features.pretrained.cache import text_content
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.graph.graph import Graph, rows_about

Embed = Literal["labels", "text", "all"]


@dataclass(frozen=True)
class Items:
    """Vectors that belong to entities, any number to each, sorted by entity."""

    entity: Ints
    attribute: Ints  # the attribute's code, or -1
    vectors: Floats

    @classmethod
    def given(cls, table: pl.DataFrame) -> Self:
        entity = table["entity"].to_numpy().astype(np.int64)
        return cls(entity, np.full(len(entity), -1), table["vector"].to_numpy())

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, width), np.float32))

    def means(self, entities: slice) -> Floats:
        """Of length 1 and in half precision; zero for an entity without any."""
        own = self.take(entities)
        starts = firsts(own.entity)
        means = np.zeros((entities.stop - entities.start, own.vectors.shape[1]), np.float16)
        means[own.entity[starts]] = unit(np.add.reduceat(own.vectors, starts, dtype=np.float32))
        return means

    def take(self, entities: Rows) -> "Items":
        owner, rows = rows_of(self.entity, entities)
        return Items(owner, self.attribute[rows], self.vectors[rows])


@dataclass(frozen=True)
class Content:
    """One graph's vectors under `meaning`, `picture` and `layout`, as far as it has them."""

    items: dict[str, Items]
    thumbnails: pl.DataFrame  # entity, picture
    broken: dict[int, str]  # by row of `Graph.pictures`: why it could not be read

    def halved(self) -> Self:
        """In the precision that a bundle keeps."""
        items = {k: replace(v, vectors=v.vectors.astype(np.float16)) for k, v in self.items.items()}
        return replace(self, items=on_disk(items))


@dataclass(frozen=True)
class Sources:
    """Where a run's vectors come from. A model is named only if both graphs need it."""

    text: ModelCard | None
    picture: ModelCard | None
    embed: Embed
    text_width: int  # of given vectors; 0 if there are none
    picture_width: int


def given_items(graph: Graph, sources: Sources) -> dict[str, Items]:
    """The vectors that came with the graph, as far as the run uses them."""
    tables = {
        "meaning": (sources.text_width, graph.text_vectors),
        "picture": (sources.picture_width, graph.picture_vectors),
    }
    return {k: Items.given(table) for k, (width, table) in tables.items() if width and table.height}


def cache_keys(graph: Graph, entity: int) -> list[str]:
    """Those under which an entity's texts and pictures may be in the vector cache."""
    texts = rows_about(graph.facts, "entity", entity)["text"]
    digests = rows_about(graph.pictures, "entity", entity)["digest"]
    return [*(hashlib.sha256(text_content(spaced(text))).hexdigest() for text in texts), *digests]


def spaced(text: str) -> str:
    return text.replace("_", " ")
