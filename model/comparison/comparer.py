"""All the comparisons, fitted to the links so far."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from moalign.index.disk import on_disk
from moalign.model.blocking.keys import Keys
from moalign.model.comparison.bridges import Bridges
from moalign.model.comparison.digits import Digits
from moalign.model.comparison.embeddings import Embeddings
from moalign.model.comparison.fields import Fields
from moalign.model.comparison.names import Names
from moalign.model.comparison.neighbours import Neighbours
from moalign.model.comparison.pretrained import Meaning, Pictures
from moalign.model.comparison.protocol import (
    NO_CEILING,
    Compared,
    Comparison,
    Feature,
    Lesson,
    Pairs,
    Prepared,
    Sign,
    View,
)
from moalign.model.comparison.sizes import Sizes
from moalign.model.comparison.spelling import AllText, BorrowedText
from moalign.model.comparison.types import Types
from moalign.model.comparison.values import Values
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.features.profiles import Profiles
from moalign.model.findings import Evidence
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side

COMPARISONS: tuple[type[Comparison], ...] = (
    Sizes,
    Neighbours,
    Bridges,
    Fields,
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
    completeness: Floats  # by pair: that of its less complete entity

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for part in self.parts for feature in part.features)

    def matrix(self) -> Floats:
        """[pair, feature]"""
        columns = [column for part in self.parts for column in part.features.values()]
        return np.stack(columns, dtype=np.float32).T

    def baseline(self) -> Floats:
        """The matrix without its evidence, which is what reasons are measured from."""
        columns = [
            part.ordinary.get(feature, column * (feature.sign is Sign.CONTEXT))
            for part in self.parts
            for feature, column in part.features.items()
        ]
        return np.stack(columns, dtype=np.float32).T

    def ceiling(self) -> Floats:
        ceilings = [part.ceiling for part in self.parts if part.ceiling is not None]
        lowest: Floats = np.min(
            [np.full(len(self.completeness), NO_CEILING, np.float32), *ceilings], axis=0
        )
        return lowest

    def named_after(self) -> Floats:
        odds = (part.named_after for part in self.parts if part.named_after is not None)
        return sum(odds, np.zeros_like(self.completeness))


@dataclass(frozen=True)
class Comparer:
    comparisons: tuple[Comparison, ...]
    beliefs: Beliefs

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        with ThreadPoolExecutor(2) as pool:  # relations and attributes take about as long
            return cls(
                tuple(pool.map(lambda kind: kind.fitted(lesson), COMPARISONS)), lesson.beliefs
            )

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
        return replace(view, prepared=on_disk(prepared))

    def keys(self, side: Side, view: View) -> Keys:
        """What blocking finds these entities by."""
        return Keys(
            neighbours=self[Neighbours].telling(side, view, self.beliefs),
            partners=self.beliefs.by_side[side],
            terms=view.profiles.bags.get("keys"),
            vectors=view.vectors,
        )

    def similarities(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> dict[str, Floats]:
        return self.pairs(views, ends).similarities

    def pairs(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> Pairs:
        """With their similarities."""
        pairs = Pairs(views, ends, self.beliefs, {})
        for comparison in self.comparisons:
            pairs.similarities.update(comparison.similarities(pairs))
        return pairs

    def compare(
        self,
        views: Sequence[View],
        ends: tuple[Ints, Ints],
        similarities: dict[str, Floats] | None = None,
    ) -> Findings:
        """`similarities` spares computing those again."""
        pairs = (
            Pairs(views, ends, self.beliefs, similarities)
            if similarities
            else self.pairs(views, ends)
        )
        parts = [comparison.compare(pairs) for comparison in self.comparisons]
        return Findings(parts, np.minimum(*map(pairs.completeness, Side)))

    def compare_through(
        self, direct: Findings, rows: Ints, pairs: Pairs, words: Sequence[Wording] = ()
    ) -> Findings:
        """Some `rows` of `direct`, with the known entity's partner speaking for it where it can.

        `pairs` hold those partners, which are of the new entity's own graph, and `words` tell of
        them. A row of -1 is for an entity that has no partner.
        """

        def own(part: Compared) -> Compared:
            def reasons(
                pair: int, weights: Mapping[Feature, float], _: object
            ) -> Iterator[Evidence]:
                for each in part.reasons(pair, weights, words):
                    yield replace(each, description=f"By its linked entity: {each.description}")

            return replace(part, reasons=reasons)

        def kept(part: Compared) -> Compared:
            features = {k: np.append(column, 0)[rows] for k, column in part.features.items()}
            return Compared(features, lambda pair, *rest: part.reasons(int(rows[pair]), *rest))

        parts = [
            own(comparison.compare(pairs)) if comparison.WITHIN_GRAPH else kept(part)
            for comparison, part in zip(self.comparisons, direct.parts, strict=True)
        ]
        return Findings(parts, np.minimum(*map(pairs.completeness, Side)))
