"""What the encoder takes from the links, besides its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Floats, Ints, firsts
from model.features.anchors import anchor_codes
from model.features.edges import MOST_NAMES, codes
from model.features.profiles import Profiles, Vocabulary
from model.features.projection import Projection
from model.features.scales import Scales
from model.graph.graph import Graph, Side
from model.matching.evidence import Knowledge
from model.settings import Settings

INFERRED_TYPE_BITS = 4


@dataclass(frozen=True)
class Grounding:
    """What the links gave the encoder when it was trained. It must see the same ever after."""

    content: tuple[Floats, ...]  # by side and entity
    linked: tuple[Floats, ...]
    types: tuple[Ints, ...]
    mirrored: tuple[Floats, ...]  # by side and role
    kinds: tuple[Projection, ...]
    scales: Scales
    places: tuple[Ints, ...]  # by side and attribute

    @classmethod
    def of(
        cls,
        graphs: Sequence[Graph],
        vocabulary: Vocabulary,
        profiles: Sequence[Profiles],
        knowledge: Knowledge,
        links: Ints,
        settings: Settings,
    ) -> tuple[Self, list[Floats]]:
        """Also gives, by side, each entity's own anchor code."""
        edges, mirrored = [side.edges for side in profiles], knowledge.mirrors.mirrored
        strength, linked, types = [], [], []
        for side in Side:
            weights = np.sqrt(mirrored[side][edges[side].role] / edges[side].fan)
            strength.append(weights[edges[side].strongest(weights)])
            linked.append(np.isin(np.arange(len(graphs[side])), links[:, side]).astype(np.float32))
            kind = knowledge.kinds[side](profiles[side].signature)
            types.append(_types(graphs[side], kind) * settings.types)
        shared = links if settings.anchors else None
        content, own = anchor_codes(edges, strength, shared, settings.width, settings.seed)
        grounding = cls(
            tuple(content),
            tuple(linked),
            tuple(types),
            mirrored,
            knowledge.kinds,
            Scales.of(knowledge.rules, settings.width, settings.seed),
            tuple(side.attribute_places for side in vocabulary.signatures),
        )
        return grounding, own

    @property
    def first_names(self) -> Ints:
        """Where the left and right roles, then the left and right attributes, start and end."""
        attributes = [min(len(places), MOST_NAMES) + 1 for places in self.places]
        return np.cumsum([1, *map(len, self.mirrored), *attributes])


def _types(graph: Graph, kind: Floats) -> Ints:
    """An entity's first given type, or else the orthant of its kind's leading axes."""
    signs = kind[:, :INFERRED_TYPE_BITS] > 0
    types: Ints = signs @ 2 ** np.arange(signs.shape[1])
    entity = graph.types["entity"].to_numpy()
    first = firsts(entity)
    types[entity[first]] = 2**INFERRED_TYPE_BITS + codes(graph.types["type"])[first]
    return types
