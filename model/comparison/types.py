"""Whether two entities are the same kind of thing, whatever each graph calls it."""

from dataclasses import dataclass
from typing import Self

from moalign.model.comparison.protocol import Lesson
from moalign.model.comparison.similarity import Similarity
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats
from moalign.model.features.profiles import Profiles
from moalign.model.features.projection import Projection, agreeing_axes
from moalign.model.features.signature import KIND_WIDTH
from moalign.model.graph.sides import Side

RIDGE = 0.15  # of the mean variance: with less, a few hundred links correlate by chance


@dataclass(frozen=True)
class Types(Similarity):
    MEASURES, QUOTED, HAS_HUBS = ("kind",), "kind", False
    NEUTRAL = 0.5  # most candidates are of the right type
    KIND, SENTENCE = "type", "Their types, relations and attributes are {} alike"

    axes: tuple[Projection, ...]  # by side: signatures onto one scale

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        left, right = (lesson.profiles[side].signature[lesson.links[:, side]] for side in Side)
        return cls(agreeing_axes(left, right, KIND_WIDTH, RIDGE))

    def vectors(self, side: Side, profiles: Profiles) -> dict[str, Floats]:
        return {"kind": self.axes[side](profiles.signature)}

    def shown(self, words: Wording, entity: int) -> str | None:
        return words.types(entity)
