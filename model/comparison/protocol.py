"""What every kind of evidence provides. A new kind is one subclass, listed in `comparer.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from moalign.model.comparison.levels import name_matches
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.features.fields.schema import Schema
from moalign.model.features.profiles import Profiles
from moalign.model.features.projection import SAMPLE
from moalign.model.findings import Evidence
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side


class Sign(IntEnum):
    """Which way more of a feature may move a pair's score. The scorer cannot learn otherwise."""

    AGAINST = -1
    CONTEXT = 0
    FOR = 1


class Feature(NamedTuple):
    """One column of the scorer's input. Unless it is context, it is 0 where nothing is known."""

    name: str
    sign: Sign


CEILING = Feature("ceiling", Sign.AGAINST)
"""No input to the scorer. Among the parts of a score, it is what a ceiling took away."""
NO_CEILING = 50.0


class Prepared(ABC):
    """The base of what a comparison works out for each entity, from the links so far."""

    @abstractmethod
    def take(self, entities: slice, profiles: Profiles) -> "Prepared":
        """That of some of the `profiles`."""


@dataclass(frozen=True)
class View:
    """Some of one graph's entities, with all that the comparisons have derived from them."""

    profiles: Profiles
    prepared: dict[str, Prepared]
    fitted: dict[str, Floats]  # vectors that depend on the links
    hubness: dict[str, Floats] = field(default_factory=dict)  # how alike its nearest strangers are
    completeness: Floats | None = None  # of new entities: how much of the usual each has

    @property
    def vectors(self) -> dict[str, Floats]:
        return self.profiles.vectors | self.fitted

    def take(self, entities: slice) -> "View":
        """Some known entities, numbered afresh."""
        return View(
            self.profiles.without_inputs().take(entities),
            {name: each.take(entities, self.profiles) for name, each in self.prepared.items()},
            {name: vectors[entities] for name, vectors in self.fitted.items()},
            {name: values[entities] for name, values in self.hubness.items()},
        )

    def with_encoder(self, vectors: Floats) -> "View":
        return replace(self, fitted=self.fitted | {"encoder": vectors})


@dataclass(frozen=True)
class Lesson:
    """What a comparison is fitted to."""

    schema: Schema
    in_fields: Sequence[Ints]  # by side: the places of the attributes that its fields take
    profiles: Sequence[Profiles]
    counted: Sequence[Bools]  # by side: the entities that rates are measured on
    beliefs: Beliefs
    is_guessed: bool  # the beliefs are only what is most alike: no round has weighed them
    seeds: Ints  # [seeds, 2]: all that are trusted, held out or not
    candidates: tuple[Ints, Ints]  # each entity's best few in the last round
    seed: int

    @cached_property
    def links(self) -> Ints:
        """[links, 2]: a sample of the confident beliefs."""
        links = self.beliefs.confident()
        links = links[self.counted[0][links[:, 0]] & self.counted[1][links[:, 1]]]
        return links[:: len(links) // SAMPLE + 1]


@dataclass(frozen=True)
class Pairs:
    """Candidate pairs, sorted by their left entities."""

    views: Sequence[View]
    ends: tuple[Ints, Ints]
    beliefs: Beliefs
    similarities: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.ends[0])

    @cached_property
    def names(self) -> tuple[Floats, Ints]:
        """As `name_matches` gives them, for a similarity and for the features."""
        left, right = (view.profiles.fields for view in self.views)
        return name_matches(left, right, self.ends)

    def completeness(self, side: Side) -> Floats:
        """Of that end of each pair. What an incomplete entity lacks, its caller left out."""
        own = self.views[side].completeness
        return np.ones(len(self), np.float32) if own is None else own[self.ends[side]]


Reasons = Callable[[int, Mapping[Feature, float], Sequence[Wording]], Iterator[Evidence]]
"""From a pair's row, and what each feature added to its log-odds, to words."""


def no_reasons(*_: object) -> Iterator[Evidence]:
    return iter(())


@dataclass(frozen=True)
class Compared:
    """One comparison's evidence on some pairs. It has no features if it does not apply."""

    features: dict[Feature, Floats] = field(default_factory=dict)
    reasons: Reasons = no_reasons
    ceiling: Floats | None = None  # log-odds that no other evidence can lift a pair above
    ordinary: dict[Feature, Floats] = field(default_factory=dict)
    """A feature's value for the entities' rivals, where its reason is told against that."""
    named_after: Floats | None = None
    """The odds that a bare name means something named after the entity, as New Mexico is."""

    @property
    def weighed(self) -> list[Feature]:
        """All that has a part in a pair's score."""
        return [*self.features, *([] if self.ceiling is None else [CEILING])]


@dataclass(frozen=True)
class Comparison(ABC):
    """Its fields are what it has learned, and are stored in the bundle."""

    WITHIN_GRAPH: ClassVar[bool] = False  # it can compare two entities of one graph, too

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        return cls()

    def vectors(self, side: Side, profiles: Profiles) -> dict[str, Floats]:
        """Its own vectors for some entities."""
        return {}

    def prepared(self, side: Side, profiles: Profiles, beliefs: Beliefs) -> dict[str, Prepared]:
        """Whatever else it needs of each entity. This is asked again in every round."""
        return {}

    def similarities(self, pairs: Pairs) -> dict[str, Floats]:
        """The cosines that also count by how far they stand above an entity's hubness."""
        return {}

    @abstractmethod
    def compare(self, pairs: Pairs) -> Compared: ...
