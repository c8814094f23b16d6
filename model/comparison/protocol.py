"""What every kind of evidence provides. A new kind is one subclass, listed in `comparer.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Self

from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.features.profiles import Profiles
from moalign.model.findings import Evidence
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side


class Sign(IntEnum):
    """Which way more of a feature may move a pair's score. The scorer cannot learn otherwise."""

    AGAINST = -1
    CONTEXT = 0
    FOR = 1


class Feature(NamedTuple):
    """One column of the scorer's input."""

    name: str
    sign: Sign
    is_relative: bool = False  # its reason is measured from a typical candidate's value, not 0


class Prepared:
    """The base of what a comparison works out for each entity, from the links so far."""


@dataclass(frozen=True)
class View:
    """Some of one graph's entities, with all that the comparisons have derived from them."""

    profiles: Profiles
    prepared: dict[str, Prepared]
    fitted: dict[str, Floats]  # vectors that depend on the links
    hubness: dict[str, Floats] = field(default_factory=dict)  # how alike its nearest strangers are

    @property
    def vectors(self) -> dict[str, Floats]:
        return self.profiles.vectors | self.fitted

    def with_encoder(self, vectors: Floats) -> "View":
        return replace(self, fitted=self.fitted | {"encoder": vectors})


@dataclass(frozen=True)
class Lesson:
    """What a comparison is fitted to."""

    profiles: Sequence[Profiles]
    beliefs: Beliefs
    links: Ints  # [links, 2]: a sample of the confident beliefs
    seed: int


@dataclass(frozen=True)
class Pairs:
    """Candidate pairs, sorted by their left entities."""

    views: Sequence[View]
    ends: tuple[Ints, Ints]
    beliefs: Beliefs
    similarities: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.ends[0])


Reasons = Callable[[int, Mapping[Feature, float], Sequence[Wording]], Iterator[Evidence]]
"""From a pair's row, and what each feature added to its log-odds, to words."""


def no_reasons(*_: object) -> Iterator[Evidence]:
    return iter(())


@dataclass(frozen=True)
class Compared:
    """One comparison's evidence on some pairs. It has no features if it does not apply."""

    features: dict[Feature, Floats] = field(default_factory=dict)
    reasons: Reasons = no_reasons


@dataclass(frozen=True)
class Comparison(ABC):
    """Its fields are what it has learned, and are stored in the bundle."""

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        return cls()

    def vectors(self, side: Side, profiles: Profiles) -> dict[str, Floats]:
        """Its own vectors for some entities."""
        return {}

    def prepared(self, side: Side, profiles: Profiles, beliefs: Beliefs) -> dict[str, Prepared]:
        """Whatever else it needs of each entity. This is asked again in every round."""
        return {}

    def similarities(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> dict[str, Floats]:
        """The cosines that also count by how far they stand above an entity's hubness."""
        return {}

    @abstractmethod
    def compare(self, pairs: Pairs) -> Compared: ...
