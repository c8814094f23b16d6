"""One training run: what it found, and how it treats entities that it has never seen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from index.bundle import current_version, read_version, write_version
from model.arrays import Bools, Floats, Ints
from model.devices import choose_device
from model.encoder.encoder import Encoder, embeddings
from model.errors import InputError
from model.features.content import Embedder, Sources
from model.features.newcomers import Newcomers
from model.features.profiles import Vocabulary
from model.findings import Evidence, Summary
from model.graph.graph import Graph, Side, categories, rows_about
from model.graph.record import Record
from model.graph.records import record_of
from model.matching.evidence import View
from model.matching.matcher import Matcher, oriented
from model.matching.nearby import Nearby
from model.matching.reasons import Reasons, percent
from model.matching.softmax import Softmax
from model.matching.wording import Wording, by_place
from model.placing import Placed, Placer
from model.ranking import Ranking
from model.settings import Settings
from model.storage import from_contents, to_contents


@dataclass(frozen=True, eq=False)
class Version:
    """Its fields, with theirs, are the bundle's format."""

    settings: Settings
    summary: Summary
    hashes: Mapping[str, str]
    sources: Sources
    graphs: tuple[Graph, ...]
    pictures: tuple[pl.DataFrame, ...]  # by side: entity, thumbnail
    seeds: Ints
    vocabulary: Vocabulary
    encoder: Encoder
    encoded: tuple[Floats, ...]
    indexes: tuple[dict[str, Nearby], ...]  # by side and kind of vector
    matcher: Matcher | None
    softmax: Softmax | None  # in the matcher's place
    ranking: Ranking
    id: str = field(default="", init=False)
    device: str = field(default="cpu", init=False)

    @classmethod
    def load(cls, bundle: Path, version: str | None = None, device: str = "auto") -> Self:
        version, device = version or current_version(bundle), choose_device(device)
        loaded = from_contents(cls, read_version(bundle, version))
        vars(loaded).update(id=version, device=device)
        return loaded

    def save(self, bundle: Path) -> str:
        return write_version(bundle, to_contents(self))

    def warm(self) -> None:
        """Load the models and compile the kernels, so that no request waits for them."""
        self._embedder.warm()
        for side in Side:
            for entity in (self.ranking.left, self.ranking.right)[side][:1].tolist():
                record = replace(record_of(self.graphs[side], entity), pictures=())
                with suppress(InputError):  # it may have had nothing but pictures
                    (placed,) = self.place(side, [record])
                    self.explain(side, placed, placed.others[:1].tolist())

    def vectors(self, side: Side) -> Floats:
        """In half precision. The product of a left and a right one is their similarity."""
        return self.encoded[side]

    def embeddings(self, side: Side) -> Floats:
        return embeddings(self.encoded[side])

    def thumbnails(self, side: Side, entity: int) -> list[bytes]:
        return rows_about(self.pictures[side], "entity", entity)["picture"].to_list()

    def ranks(self, pairs: Ints, among: Bools | None = None) -> Ints:
        """The exact rank of each pair's right entity, among all that can be linked or `among`."""
        seeded = np.isin(np.arange(len(self.graphs[1])), self.seeds[:, 1])
        among = self._alignable[1] if among is None else among & self._alignable[1]
        return self.ranking.ranks(
            pairs, self.encoded, among, seeded & (not self.settings.many_to_one)
        )

    def place(self, side: Side, records: Sequence[Record]) -> list[Placed]:
        """Encode new entities, find their candidates, and weigh them as training did."""
        if not records:
            return []
        new = Newcomers.of(
            side, records, self.graphs[side], self._places[side], self.vocabulary, self._embedder
        )
        return self.placer.place(side, new)

    def compare(self, placed: Placed, others: Sequence[Placed]) -> tuple[Floats, Floats]:
        """The log-odds and similarity of a new entity with new entities of the other graph."""
        similarity = np.array([placed.vector @ other.vector for other in others], np.float32)
        if self.softmax:
            return self.softmax.log_odds(similarity), similarity
        assert self.matcher
        log_odds = np.zeros(len(others), np.float32)
        for rows, views, _, pairs in self._batches(placed.side, placed, others):
            log_odds[rows] = self.matcher.log_odds(self.matcher.weigh(views, pairs), self.device)
        return log_odds, similarity

    def explain(
        self, side: Side, subject: int | Placed, others: Sequence[int | Placed]
    ) -> list[tuple[Evidence, ...]]:
        """The evidence for and against each of `others`, strongest first."""
        if self.softmax:
            vector = self._vector(side, subject)
            cosines = [float(vector @ self._vector(side.other, other)) for other in others]
            weights = self.softmax.log_odds(np.array(cosines)).tolist()
            return [
                (Evidence("context", weight, f"Their embeddings are {percent(cosine)} alike"),)
                for cosine, weight in zip(cosines, weights, strict=True)
            ]
        assert self.matcher
        told: dict[int, tuple[Evidence, ...]] = {}
        for rows, views, graphs, pairs in self._batches(side, subject, others):
            words = [Wording(graphs[s], self.graphs[s], self._relations[s]) for s in Side]
            reasons = Reasons(self.matcher, views, words, pairs)
            told.update(zip(rows, reasons(), strict=True))
        return [told[row] for row in range(len(others))]

    def _vector(self, side: Side, entity: int | Placed) -> Floats:
        if isinstance(entity, Placed):
            return entity.vector
        return np.asarray(self.encoded[side][entity], np.float32)

    def _batches(
        self, side: Side, subject: int | Placed, others: Sequence[int | Placed]
    ) -> Iterator[tuple[list[int], tuple[View, View], tuple[Graph, Graph], tuple[Ints, Ints]]]:
        """Those of `others` that share a View, each time with all that weighing them needs."""

        def home(side: Side, entity: int | Placed) -> tuple[Graph, View, int]:
            if isinstance(entity, Placed):
                assert entity.batch[1]
                return entity.batch[0], entity.batch[1], entity.row
            assert self.matcher
            return self.graphs[side], self.matcher.views[side], entity

        graph, view, row = home(side, subject)
        homes = [home(side.other, other) for other in others]
        for their_graph, their_view in {id(v): (g, v) for g, v, _ in homes}.values():
            rows = [n for n, (_, v, _) in enumerate(homes) if v is their_view]
            pairs = oriented(side, np.full(len(rows), row), np.array([homes[n][2] for n in rows]))
            yield rows, oriented(side, view, their_view), oriented(side, graph, their_graph), pairs

    @cached_property
    def placer(self) -> Placer:
        learned = self.encoder, self.encoded, self.indexes, self.matcher, self.softmax
        return Placer(*learned, self.ranking, self._alignable, self.device)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self.sources, self.device)

    @cached_property
    def _alignable(self) -> list[Bools]:
        return [graph.entities["alignable"].to_numpy() for graph in self.graphs]

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        """By side: each relation's place."""
        names = [categories(graph.edges["relation"]) for graph in self.graphs]
        roles = self.vocabulary.roles
        return [dict(zip(names[s], roles[s].places.tolist(), strict=True)) for s in Side]

    @cached_property
    def _relations(self) -> list[dict[int, str]]:
        return [
            by_place(list(p), self.vocabulary.roles[s].places) for s, p in enumerate(self._places)
        ]
