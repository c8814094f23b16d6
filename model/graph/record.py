"""One entity as a user describes it, outside any file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Neighbour:
    """An entity of the same graph. `out` means that the described entity is the edge's head."""

    id: str
    relation: str | None = None
    direction: Literal["out", "in"] | None = None


@dataclass(frozen=True)
class Record:
    """Any one kind of content is enough. `text` is the entity's name or description."""

    neighbours: tuple[Neighbour, ...] = ()
    text: str | None = None
    attributes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    types: tuple[str, ...] = ()
    pictures: tuple[bytes, ...] = ()
    picture_vector: tuple[float, ...] | None = None
    text_vector: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Ignored:
    """A part of a record that could not be used. `field` is its name in a request."""

    field: str
    value: str
    reason: str
