"""One side of an alignment, whatever files it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import polars as pl


class Side(IntEnum):
    """Which graph. It indexes a (left, right) tuple, or a column of an array of pairs."""

    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> "Side":
        return Side(1 - self)

    def __str__(self) -> str:
        return self.name.lower()


Kind = Literal["label", "text", "number", "date"]


@dataclass(frozen=True)
class Attribute:
    """How an attribute's values are read, so that a new entity's are read the same way."""

    kind: Kind
    borrowed: bool = False  # its values belong to a node one hop away
    decimal_comma: bool = False
    day_first: bool = False


@dataclass(frozen=True)
class Graph:
    """Entities are numbered by their row in `entities`; the other tables refer to those numbers.

    Every table is sorted by its columns from left to right, and holds no row twice. Names are
    `pl.Enum`s with sorted categories, so their physical codes are dense and reproducible.
    """

    entities: pl.DataFrame
    """`id` String, `label` String or null, `alignable` Boolean (else it is only a neighbour)."""
    edges: pl.DataFrame
    """`head` Int32, `relation` Enum, `tail` Int32."""
    facts: pl.DataFrame
    """`entity` Int32, `attribute` Enum, `text` String, `number` Float64. Labels are facts too.

    `number` is null for text, and a decimal year for a date.
    """
    types: pl.DataFrame
    """`entity` Int32, `type` Enum."""
    pictures: pl.DataFrame
    """`entity` Int32, `digest` String (of the file's bytes), and `path` String or `data` Binary."""
    picture_vectors: pl.DataFrame
    """`entity` Int32, `vector` Array(Float32): given in place of pictures."""
    text_vectors: pl.DataFrame
    """`entity` Int32, `vector` Array(Float32): given in place of a text model's."""
    attributes: Mapping[str, Attribute]
    """One for each category of `facts["attribute"]`, in that order."""

    def __len__(self) -> int:
        return self.entities.height
