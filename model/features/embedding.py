"""Runs the pretrained models that two graphs need."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Ints
from moalign.model.compute.progress import Progress, silent
from moalign.model.compute.workers import Workers
from moalign.model.errors import InputError
from moalign.model.features.content import Content, Embed, Items, Sources, given_items, spaced
from moalign.model.features.edges import codes
from moalign.model.features.meaning import needs_meaning
from moalign.model.features.pretrained import remote
from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.text import TextEmbedder
from moalign.model.graph.graph import Graph
from moalign.model.settings import Settings


def choose_sources(graphs: Sequence[Graph], settings: Settings, device: str) -> Sources:
    text_width = _given_width([graph.text_vectors for graph in graphs], "text")
    picture_width = _given_width([graph.picture_vectors for graph in graphs], "picture")
    text = picture = None
    wanted = settings.texts and settings.text_model != "none" and not text_width
    embed = "labels" if settings.embed == "auto" else settings.embed
    if wanted and settings.embed == "auto" and settings.text_model == Settings.of().text_model:
        wanted = needs_meaning(
            [graph.facts[_embedded_facts(graph, embed)] for graph in graphs], graphs
        )
    if wanted and all(len(_embedded_facts(graph, embed)) for graph in graphs):
        text = TextEmbedder.open(settings.text_model, device).card
    pictured = [graph.pictures.height > 0 for graph in graphs]
    if settings.pictures and any(pictured) and not picture_width:
        # Pictures on one side alone are only shown, and patches cost nothing.
        name = settings.picture_model if all(pictured) else "patches"
        picture = PictureEmbedder.open(name, device).card
    return Sources(
        text,
        picture,
        embed,
        text_width if settings.texts else 0,
        picture_width if settings.pictures else 0,
    )


def _given_width(tables: Sequence[pl.DataFrame], what: str) -> int:
    if not all(table.height for table in tables):
        return 0
    left, right = (len(table["vector"][0]) for table in tables)
    if left != right:
        raise InputError(
            f"The left graph's {what} vectors have {left} numbers and the right graph's {right}. "
            "Make both with the same model."
        )
    return left


def _embedded_facts(graph: Graph, embed: Embed) -> Ints:
    if embed == "all":
        return np.arange(graph.facts.height)
    kinds = ("label",) if embed == "labels" else ("label", "text")
    chosen = [a.kind in kinds and not a.borrowed for a in graph.attributes.values()]
    return np.flatnonzero(np.array(chosen, bool)[codes(graph.facts["attribute"])])


@dataclass(frozen=True)
class Embedder:
    """The pretrained models of `sources`, each loaded when it is first needed."""

    sources: Sources
    device: str

    @cached_property
    def _text(self) -> TextEmbedder | None:
        return TextEmbedder(self.sources.text, self.device) if self.sources.text else None

    @cached_property
    def _picture(self) -> PictureEmbedder | None:
        return PictureEmbedder(self.sources.picture, self.device) if self.sources.picture else None

    def warm(self) -> None:
        for embedder in (self._text, self._picture):
            if embedder:
                embedder.warm()

    def __call__(
        self,
        graph: Graph,
        progress: Progress = silent,
        cache: bool = True,
        cluster: Workers | None = None,
    ) -> Content:
        texts = partial(self._texts, graph, progress, cache, cluster)
        pictures = partial(self._pictures, graph, progress, cache, cluster)
        if self._text and graph.pictures.height and not cache:  # a request: one core for each
            with ThreadPoolExecutor(1) as pool:
                job = pool.submit(texts)
                content, meaning = pictures(), job.result()
        else:
            meaning, content = texts(), pictures()
        return replace(content, items=given_items(graph, self.sources) | meaning | content.items)

    def _texts(
        self, graph: Graph, progress: Progress, cache: bool, cluster: Workers | None
    ) -> dict[str, Items]:
        if not (self._text and len(rows := _embedded_facts(graph, self.sources.embed))):
            return {}
        facts = graph.facts[rows]
        texts = [*map(spaced, facts["text"])]
        entity = facts["entity"].to_numpy().astype(np.int64)
        if cluster:
            vectors = remote.embed_texts(self._text, texts, cluster, progress)
        else:
            vectors = self._text.embed(texts, progress, cache)
        return {"meaning": Items(entity, codes(facts["attribute"]), vectors)}

    def _pictures(
        self, graph: Graph, progress: Progress, cache: bool, cluster: Workers | None
    ) -> Content:
        items: dict[str, Items] = {}
        entity, thumbnails, broken = np.zeros(0, np.int64), [], {}
        if self._picture and graph.pictures.height:
            files = graph.pictures.select("path", "data").iter_rows()
            given = [data if path is None else Path(path) for path, data in files]
            if cluster:
                pictures = remote.embed_pictures(self._picture, given, cluster, progress)
            else:
                pictures = self._picture.embed(given, progress, cache)
            broken = pictures.problems
            rows = np.setdiff1d(np.arange(graph.pictures.height), list(broken))
            entity = graph.pictures["entity"].to_numpy().astype(np.int64)[rows]
            thumbnails = [pictures.thumbnails[row] for row in rows]
            for name, vectors in (("picture", pictures.vectors), ("layout", pictures.layout)):
                if len(rows):
                    items[name] = Items(entity, np.full(len(rows), -1), vectors[rows])
        table = pl.DataFrame({"entity": entity, "picture": pl.Series(thumbnails, dtype=pl.Binary)})
        return Content(items, table, broken)
