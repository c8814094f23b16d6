"""What one training run works on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from moalign.index.vectors import Effort
from moalign.model.compute.arrays import Bools, Ints, find
from moalign.model.compute.progress import Progress
from moalign.model.compute.workers import Threads, Workers
from moalign.model.features.profiles import Profiles, Vocabulary
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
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
    progress: Progress
    workers: Workers = field(default_factory=Threads)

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
