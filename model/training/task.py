"""What one training run works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from moalign.index.vectors import Effort
from moalign.model.comparison.protocol import Lesson
from moalign.model.compute.arrays import Bools, Floats, Ints, find, pack, union, unpack
from moalign.model.compute.progress import Progress, silent
from moalign.model.compute.workers import Threads, Workers
from moalign.model.features.content import Content
from moalign.model.features.profiles import Profiles, Vocabulary, profile_graphs
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import ONE_TO_ONE, Duplicates, Side
from moalign.model.resolution.clustering import no_pairs
from moalign.model.resolution.groups import Nodes
from moalign.model.scoring.general import shipped
from moalign.model.scoring.network import Network
from moalign.model.settings import Settings


@dataclass(frozen=True)
class Within:
    """What is known of the duplicates within each source, before the run. Entities are nodes."""

    pairs: Ints = field(default_factory=no_pairs)
    log_odds: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # by pair
    same: Ints = field(default_factory=no_pairs)  # by a person's decision
    different: Ints = field(default_factory=no_pairs)
    copies: Ints = field(default_factory=no_pairs)  # an entity, and an identical one before it
    marks: tuple[Ints, ...] = ()  # [node, kind]: identifiers that only one source has
    source: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # by node of a pool
    without_duplicates: tuple[int, ...] = ()  # of a pool's sources

    @cached_property
    def clean(self) -> Ints:
        """By node of a pool: its source, if that has no duplicates; else -1."""
        return np.where(np.isin(self.source, self.without_duplicates), self.source, -1)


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
    confirmed: Ints = field(default_factory=no_pairs)  # the seeds that a reviewer decided
    duplicates: Duplicates = ONE_TO_ONE
    within: Within = field(default_factory=Within)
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
        copies: Sequence[Ints] = (no_pairs(), no_pairs()),
    ) -> Self:
        """Any seed may be doubted, and any pair linked. `copies` make no value commoner."""
        counted = [
            np.setdiff1d(np.arange(len(graph)), own[:, 1]) if len(own) else None
            for graph, own in zip(graphs, copies, strict=True)
        ]
        vocabulary, profiles = profile_graphs(graphs, contents, settings.seed, counted)
        task = cls(
            graphs=tuple(graphs),
            vocabulary=vocabulary,
            profiles=profiles,
            seeds=seeds,
            certain=np.zeros(len(seeds), bool),
            forbidden=np.zeros(0, np.int64),
            settings=settings,
            device=device,
        )
        if not task.is_pooled:
            return task
        within = Within(copies=copies[0], source=np.zeros(len(graphs[0]), np.int64))
        return replace(task, duplicates=Duplicates(True, True), within=within)

    def among(
        self, graphs: Sequence[Graph], contents: Sequence[Content], copies: Sequence[Ints]
    ) -> Self:
        """Another task of the same run, without seeds."""
        task = self.of(graphs, contents, no_pairs(), self.settings, self.device, copies)
        return replace(task, progress=self.progress, workers=self.workers, general=self.general)

    def given(self, seeds: Ints, certain: Ints, forbidden: Ints) -> Self:
        """With these pairs. `certain` ones are seeds never doubted; `forbidden` never link."""

        def keys(pairs: Ints) -> Ints:
            return union([pack(*(np.sort(pairs, axis=1) if self.is_pooled else pairs).T)])

        sure, barred = keys(certain), keys(forbidden)
        given = np.setdiff1d(np.r_[keys(seeds), sure], barred)
        seeds = np.stack(unpack(given), axis=1)
        return replace(self, seeds=seeds, certain=find(sure, given) >= 0, forbidden=barred)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.graphs[0]), len(self.graphs[1])

    @property
    def is_pooled(self) -> bool:
        """One graph is aligned with itself. Each pair is then weighed once, lower number first."""
        return self.graphs[0] is self.graphs[1]

    @property
    def has_relations(self) -> bool:
        return all(graph.edges.height for graph in self.graphs)

    @property
    def has_anchors(self) -> bool:
        """The encoder has neighbours' codes to go by."""
        return self.has_relations and self.settings.anchors and self.settings.neighbours > 0

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.sizes, self.is_pooled)

    @cached_property
    def counted(self) -> tuple[Bools, ...]:
        """By side: all but the third and later of identical copies, which would drown the rest."""
        copies, mask = self.within.copies, np.ones(len(self.nodes), bool)
        mask[np.delete(copies[:, 1], np.unique(copies[:, 0], return_index=True)[1])] = False
        return tuple(mask[self.nodes.span(side)] for side in Side)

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
            counted=self.counted,
            beliefs=beliefs,
            is_guessed=candidates is None,
            seeds=self.seeds[:0] if seeds is None else seeds,
            candidates=candidates or (self.seeds[:0, 0], self.seeds[:0, 1]),
            seed=self.settings.seed,
        )

    def allowed(self, keys: Ints) -> Ints:
        """Of sorted pairs, those that may be candidates."""
        if self.is_pooled:
            one, other = unpack(keys)
            keys = union([pack(np.minimum(one, other), np.maximum(one, other))[one != other]])
        return keys[find(self.forbidden, keys) < 0] if len(self.forbidden) else keys

    def open(self, pinned: Ints) -> tuple[Bools, ...]:
        """By side: the entities that may still get a partner, beside the `pinned` pairs."""
        masks = tuple(mask.copy() for mask in self.alignable)
        for side in self.duplicates.single:
            masks[side][pinned[:, side]] = False
        return masks

    def held_out(self, share: float, most: int) -> Bools:
        """By seed: a random choice among those whose entities are alignable and in no other."""
        usable = ~np.isin(pack(*self.seeds.T), pack(*self.confirmed.T))  # they are no fair sample
        for side in Side:
            entity = self.seeds[:, side]
            usable &= self.alignable[side][entity]
            if side in self.duplicates.single:
                usable &= np.bincount(entity)[entity] == 1
        rows = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(usable))
        return np.isin(np.arange(len(usable)), rows[: min(round(len(rows) * share), most)])
