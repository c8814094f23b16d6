"""The vectors of the text and picture models: as they are, and whitened by the links."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from moalign.index.disk import stacked
from moalign.model.comparison.protocol import Lesson
from moalign.model.comparison.similarity import Similarity
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, Rows, slices
from moalign.model.compute.dense import present
from moalign.model.features.profiles import Profiles
from moalign.model.features.projection import BLOCK, Projection, invariant_axes
from moalign.model.graph.sides import Side

RIDGE = 0.5  # of the mean variance: whitening more would blow up directions that hold only noise
LAYOUT_WEIGHT = 0.5  # beside the model's vector, which knows more


@dataclass(frozen=True)
class Whitened(Similarity):
    """Plays down the directions in which linked entities' vectors differ."""

    WITHIN_GRAPH = True
    NEUTRAL = 0.4  # about a near stranger's
    VECTOR: ClassVar[str]
    whitening: Projection | None

    @classmethod
    def inputs(cls, profiles: Profiles, rows: Rows) -> Floats:
        return profiles.vectors[cls.VECTOR][rows]

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        if cls.VECTOR not in lesson.profiles[0].vectors:
            return cls(None)
        left, right = (cls.inputs(lesson.profiles[side], lesson.links[:, side]) for side in Side)
        both = present(left) & present(right)
        return cls(invariant_axes(left[both], right[both], RIDGE))

    def vectors(self, side: Side, profiles: Profiles) -> dict[str, Floats]:
        if self.whitening is None:
            return {}
        blocks = (self.inputs(profiles, span) for span in slices(len(profiles), BLOCK))
        return {f"fitted_{self.VECTOR}": stacked(map(self.whitening, blocks))}


class Meaning(Whitened):
    VECTOR, MEASURES, QUOTED = "meaning", ("meaning", "fitted_meaning"), "meaning"
    KIND, SENTENCE = "text", "The names mean {} the same"

    def shown(self, words: Wording, entity: int) -> str | None:
        return words.label(entity)


class Pictures(Whitened):
    VECTOR, MEASURES, QUOTED = "picture", ("picture", "layout", "fitted_picture"), "fitted_picture"
    KIND, SENTENCE = "picture", "The pictures are {} alike"

    @classmethod
    def inputs(cls, profiles: Profiles, rows: Rows) -> Floats:
        vectors = profiles.vectors["picture"][rows]
        if "layout" in profiles.vectors:
            vectors = np.c_[vectors, LAYOUT_WEIGHT * profiles.vectors["layout"][rows]]
        return vectors
