"""How much is known of each entity. That is no evidence, but it says what the evidence is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.comparison.protocol import Compared, Comparison, Feature, Lesson, Pairs, Sign
from moalign.model.graph.sides import Side

GRAPH_SCALE = 4  # brings the logarithm of a graph's size to that of the other features


@dataclass(frozen=True)
class Sizes(Comparison):
    WITHIN_GRAPH = True

    entities: tuple[int, ...]

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        return cls(lesson.schema.sizes)

    def compare(self, pairs: Pairs) -> Compared:
        features = {
            Feature(f"{side}_{name}_size", Sign.CONTEXT): sizes[pairs.ends[side]]
            for side in Side
            for name, sizes in pairs.views[side].profiles.sizes.items()
        }
        if (words := Feature("left_words_size", Sign.CONTEXT)) in features:
            left, right = features[words], features[words._replace(name="right_words_size")]
            features[Feature("words_gap", Sign.CONTEXT)] = np.abs(left - right) * (left * right > 0)
        size = np.log(max(self.entities)) / GRAPH_SCALE
        return Compared(features | {Feature("graph_size", Sign.CONTEXT): np.full(len(pairs), size)})
