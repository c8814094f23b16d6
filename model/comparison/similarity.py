"""What the comparisons by cosine have in common."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from moalign.model.comparison.protocol import Compared, Comparison, Feature, Pairs, Sign, View
from moalign.model.comparison.wording import Wording, percent
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.compute.dense import dense_dots
from moalign.model.findings import Evidence, EvidenceKind
from moalign.model.graph.sides import Side


def cosines(name: str, views: Sequence[View], ends: tuple[Ints, Ints]) -> Floats:
    """Of a bag of terms or a kind of vector."""
    left, right = views
    if name in left.profiles.bags:
        return left.profiles.bags[name].dots(right.profiles.bags[name], *ends)
    return dense_dots(left.vectors[name], right.vectors[name], *ends)


@dataclass(frozen=True)
class Similarity(Comparison):
    """A few cosines of one thing, told as one reason."""

    MEASURES: ClassVar[tuple[str, ...]]  # the names of bags or vectors
    QUOTED: ClassVar[str]  # the one whose figure the reason gives
    KIND: ClassVar[EvidenceKind]
    SENTENCE: ClassVar[str]
    NEUTRAL: ClassVar[float] = 0.0  # a cosine below it counts against the pair
    HAS_HUBS: ClassVar[bool] = True

    def shown(self, words: Wording, entity: int) -> str | None:
        """What of an entity was looked at, where that is short to say."""
        return None

    def similarities(self, pairs: Pairs) -> dict[str, Floats]:
        views, ends = pairs.views, pairs.ends
        held = views[0].profiles.bags.keys() | views[0].vectors.keys()
        return {name: cosines(name, views, ends) for name in self.MEASURES if name in held}

    def features(self, pairs: Pairs) -> dict[Feature, Floats]:
        features = {}
        for name in filter(pairs.similarities.__contains__, self.MEASURES):
            cosine = pairs.similarities[name].astype(np.float32)
            features[Feature(name, Sign.FOR)] = np.maximum(cosine - self.NEUTRAL, 0)
            if self.NEUTRAL:  # a cosine of exactly 0 is that of an absent vector
                features[Feature(f"{name}_unlike", Sign.AGAINST)] = np.maximum(
                    self.NEUTRAL - cosine, 0
                ) * (cosine != 0)
            if self.NEUTRAL and name == self.QUOTED:
                features[Feature(f"{name}_known", Sign.CONTEXT)] = (cosine != 0).astype(np.float32)
            for side in Side if self.HAS_HUBS else ():
                hubness = _hubness(pairs, name, side)
                features[Feature(f"{name}_over_{side}", Sign.FOR)] = (cosine - hubness) * (
                    cosine != 0
                )
        return features

    def compare(self, pairs: Pairs) -> Compared:
        def reasons(
            row: int, weights: Mapping[Feature, float], words: Sequence[Wording]
        ) -> Iterator[Evidence]:
            ends = [int(pairs.ends[side][row]) for side in Side]
            if self.QUOTED in pairs.similarities and all(map(self._has, pairs.views, ends)):
                sentence = self.SENTENCE.format(percent(pairs.similarities[self.QUOTED][row]))
                if self.HAS_HUBS:
                    sentence += f" (rivals: {percent(_rivals(pairs, self.QUOTED)[row])})"
                yield Evidence(
                    self.KIND, sum(weights.values()), sentence, *map(self.shown, words, ends)
                )

        ordinary = {
            Feature(name, Sign.FOR): np.maximum(_rivals(pairs, name) - self.NEUTRAL, 0)
            for name in self.MEASURES
            if self.HAS_HUBS and name in pairs.similarities
        }
        return Compared(self.features(pairs), reasons, ordinary=ordinary)

    def _has(self, view: View, entity: int) -> bool:
        bag = view.profiles.bags.get(self.QUOTED)
        return bool(
            (view.vectors[self.QUOTED][entity] if bag is None else bag.row(entity)[1]).any()
        )


def _hubness(pairs: Pairs, name: str, side: Side) -> Floats:
    """An entity's was measured against whole ones, so a fragment is held only to its own."""
    own = pairs.views[side].hubness[name][pairs.ends[side]]
    if pairs.views[side.other].completeness is None:
        return own
    other = pairs.views[side.other].hubness[name][pairs.ends[side.other]]
    return other + pairs.completeness(side.other) * (own - other)


def _rivals(pairs: Pairs, name: str) -> Floats:
    mean = (_hubness(pairs, name, Side.LEFT) + _hubness(pairs, name, Side.RIGHT)) / 2
    return np.where(pairs.similarities[name] != 0, mean, 0)
