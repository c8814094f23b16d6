"""What the encoder takes from the links, besides its weights."""

from dataclasses import dataclass

import numpy as np

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.encoder.scales import Scales
from moalign.model.features.edges import MOST_NAMES
from moalign.model.features.projection import Projection


@dataclass(frozen=True)
class Grounding:
    """What the links gave the encoder when it was trained. It must see the same ever after."""

    content: tuple[Floats, ...]  # by side and entity
    linked: tuple[Floats, ...]
    types: tuple[Ints, ...]
    mirrored: tuple[Floats, ...]  # by side and role
    kinds: tuple[Projection, ...]
    scales: Scales
    priority: tuple[Floats, ...]  # by side and attribute: higher for one that tells more
    places: tuple[Ints, ...]  # by side and attribute

    @property
    def first_names(self) -> Ints:
        """Where the left and right roles, then the left and right attributes, start and end."""
        attributes = [min(len(places), MOST_NAMES) + 1 for places in self.places]
        return np.cumsum([1, *map(len, self.mirrored), *attributes])
