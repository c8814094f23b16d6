"""All the comparisons, fitted to the links so far."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from moalign.model.blocking.keys import Keys
from moalign.model.comparison.digits import Digits
from moalign.model.comparison.embeddings import Embeddings
from moalign.model.comparison.neighbours import Neighbours
from moalign.model.comparison.pretrained import Meaning, Pictures
from moalign.model.comparison.protocol import (
    Compared,
    Comparison,
    Feature,
    Lesson,
    Pairs,
    Prepared,
    View,
)
from moalign.model.comparison.sizes import Sizes
from moalign.model.comparison.spelling import AllText, BorrowedText, Names
from moalign.model.comparison.types import Types
from moalign.model.comparison.values import Values
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.features.profiles import Profiles
from moalign.model.features.projection import SAMPLE
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side

COMPARISONS: tuple[type[Comparison], ...] = (
    Sizes,
    Neighbours,
    Values,
    Names,
    AllText,
    BorrowedText,
    Meaning,
    Pictures,
    Types,
    Embeddings,
    Digits,
)

Kind = TypeVar("Kind", bound=Comparison)


@dataclass(frozen=True)
class Findings:
    """The evidence of every comparison on some pairs."""

    parts: Sequence[Compared]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for part in self.parts for feature in part.features)

    def matrix(self) -> Floats:
        """[pair, feature]"""
        columns = [column for part in self.parts for column in part.features.values()]
        return np.stack(columns, dtype=np.float32).T


@dataclass(frozen=True)
class Comparer:
    comparisons: tuple[Comparison, ...]
    beliefs: Beliefs

    @classmethod
    def fitted(cls, profiles: Sequence[Profiles], beliefs: Beliefs, seed: int) -> Self:
        links = beliefs.confident()
        lesson = Lesson(profiles, beliefs, links[:: len(links) // SAMPLE + 1], seed)
        with ThreadPoolExecutor(2) as pool:  # relations and attributes take about as long
            return cls(tuple(pool.map(lambda kind: kind.fitted(lesson), COMPARISONS)), beliefs)

    def __getitem__(self, kind: type[Kind]) -> Kind:
        return next(each for each in self.comparisons if isinstance(each, kind))

    def view(self, side: Side, profiles: Profiles, before: View | None = None) -> View:
        """The encoder's vectors and the hubness carry over from `before`."""
        vectors = dict(before.fitted) if before else {}
        for comparison in self.comparisons:
            vectors |= comparison.vectors(side, profiles)
        return self.refreshed(side, View(profiles, {}, vectors, before.hubness if before else {}))

    def refreshed(self, side: Side, view: View) -> View:
        """After only the beliefs have changed."""
        prepared: dict[str, Prepared] = {}
        for comparison in self.comparisons:
            prepared |= comparison.prepared(side, view.profiles, self.beliefs)
        return replace(view, prepared=prepared)

    def keys(self, side: Side, view: View) -> Keys:
        """What blocking finds these entities by."""
        return Keys(
            neighbours=self[Neighbours].telling(side, view, self.beliefs),
            partners=self.beliefs.by_side[side],
            terms=view.profiles.bags.get("keys"),
            vectors=view.vectors,
        )

    def similarities(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for comparison in self.comparisons:
            found |= comparison.similarities(views, ends)
        return found

    def compare(
        self,
        views: Sequence[View],
        ends: tuple[Ints, Ints],
        similarities: dict[str, Floats] | None = None,
    ) -> Findings:
        """`similarities` spares computing those again."""
        pairs = Pairs(views, ends, self.beliefs, similarities or self.similarities(views, ends))
        return Findings([comparison.compare(pairs) for comparison in self.comparisons])
