"""What one training run works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from moalign.index.vectors import Effort
from moalign.model.comparison.protocol import Lesson
from moalign.model.compute.arrays import Bools, Ints, find
from moalign.model.compute.progress import Progress, silent
from moalign.model.compute.workers import Threads, Workers
from moalign.model.features.content import Content
from moalign.model.features.profiles import Profiles, Vocabulary, profile_graphs
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.scoring.general import shipped
from moalign.model.scoring.network import Network
from moalign.model.settings import Settings


@dataclass(frozen=True)
class Task:
    graphs: tuple[Graph, ...]
    vocabulary: Vocabulary
    profiles: tuple[Profiles, ...]
    seeds: Ints  # [seeds, 2], sorted
    certain: Bools  # by seed: never doubted
    forbidden: Ints  # sorted keys of pairs
    settings: Settings
    device: str
    progress: Progress = silent
    workers: Workers = field(default_factory=Threads)
    general: Network = field(default_factory=shipped)

    @classmethod
    def of(
        cls,
        graphs: Sequence[Graph],
        contents: Sequence[Content],
        seeds: Ints,
        settings: Settings,
        device: str,
    ) -> Self:
        """Any seed may be doubted, and any pair linked."""
        vocabulary, profiles = profile_graphs(graphs, contents, settings.seed)
        return cls(
            graphs=tuple(graphs),
            vocabulary=vocabulary,
            profiles=profiles,
            seeds=seeds,
            certain=np.zeros(len(seeds), bool),
            forbidden=np.zeros(0, np.int64),
            settings=settings,
            device=device,
        )

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.graphs[0]), len(self.graphs[1])

    @cached_property
    def alignable(self) -> tuple[Bools, ...]:
        return tuple(graph.entities["alignable"].to_numpy() for graph in self.graphs)

    @property
    def effort(self) -> Effort | None:
        """Of every search by vector, unless its size is left to decide."""
        return "exact" if self.settings.exact_search else None

    def lesson(
        self,
        beliefs: Beliefs,
        seeds: Ints | None = None,
        candidates: tuple[Ints, Ints] | None = None,
    ) -> Lesson:
        """What the comparisons are fitted to."""
        schema, in_fields = self.vocabulary.schema, []
        for side in Side:
            names = [name for field in schema.fields for name in field.attributes[side]]
            is_taken = np.isin(list(self.graphs[side].attributes), names)
            in_fields.append(self.vocabulary.signatures[side].attribute_places[is_taken])
        return Lesson(
            schema=schema,
            in_fields=in_fields,
            profiles=self.profiles,
            beliefs=beliefs,
            is_guessed=candidates is None,
            seeds=self.seeds[:0] if seeds is None else seeds,
            candidates=candidates or (self.seeds[:0, 0], self.seeds[:0, 1]),
            seed=self.settings.seed,
        )

    def allowed(self, keys: Ints) -> Ints:
        return keys[find(self.forbidden, keys) < 0] if len(self.forbidden) else keys

    def open(self, pinned: Ints) -> tuple[Bools, ...]:
        """By side: the entities that may still get a partner, beside the `pinned` pairs."""
        masks = tuple(mask.copy() for mask in self.alignable)
        for side in Side:
            if side is Side.LEFT or not self.settings.many_to_one:
                masks[side][pinned[:, side]] = False
        return masks

    def held_out(self, share: float, most: int) -> Bools:
        """By seed: a random choice among those whose entities are alignable and in no other."""
        usable = np.ones(len(self.seeds), bool)
        for side in Side:
            entity = self.seeds[:, side]
            usable &= self.alignable[side][entity]
            if side is Side.LEFT or not self.settings.many_to_one:
                usable &= np.bincount(entity)[entity] == 1
        rows = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(usable))
        return np.isin(np.arange(len(usable)), rows[: min(round(len(rows) * share), most)])
