"""One side of an alignment, whatever files it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Ints
from moalign.model.graph.names import by_name_rank, local_name, name_part, name_rank, words

Kind = Literal["label", "text", "number", "date"]
MANY_IDS = 20_000  # so many are found without a dictionary, which takes 150 bytes an entity

FieldKind = Literal[
    "person",
    "given_name",
    "family_name",
    "organisation",
    "birth_date",
    "sex",
    "identifier",
    "code",
    "phone",
    "email",
    "address",
    "postcode",
    "coordinates",
    "latitude",
    "longitude",
]
"""What an attribute's values are, beyond their Kind. It decides how two of them are compared."""


@dataclass(frozen=True)
class Attribute:
    """How an attribute's values are read, so that a new entity's are read the same way."""

    kind: Kind
    borrowed: bool = False  # its values belong to a node one hop away
    decimal_comma: bool = False
    day_first: bool = False
    field: FieldKind | None = None  # if the user said so; else it is inferred

    @property
    def is_value(self) -> bool:
        return self.kind in ("number", "date")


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

    `number` is a decimal year for a date. It is null for text, even in an attribute of numbers.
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

    def number(self, id: str) -> int | None:
        """The entity with this id."""
        return self._numbers.get(id)

    def numbers(self, ids: Iterable[str]) -> Ints:
        """The entities with these ids; -1 for an unknown one."""
        if isinstance(ids, pl.Series) and len(ids) > MANY_IDS:
            places = pl.int_range(len(self), eager=True)
            return ids.replace_strict(self.entities["id"], places, default=-1).to_numpy()
        return np.array([self._numbers.get(id, -1) for id in ids], np.int64)

    def attribute_named(self, name: str) -> str | None:
        """The attribute of that name, in any letter case and with or without its namespace."""
        return name if name in self.attributes else self._spellings.get(words(name))

    def types_named(self, name: str) -> list[str]:
        """The type of that name, or those that differ from it in case, prefix or namespace."""
        known = self._bare_types
        bare = {name.lower(), name.rpartition(":")[2].lower()}
        return [name] if name in known else [type for type in known if known[type] in bare]

    @cached_property
    def ids(self) -> list[str]:
        return self.entities["id"].to_list()

    @cached_property
    def main_attribute(self) -> str | None:
        """The attribute that names an entity, or else the one that most often describes it."""
        if labels := [name for name, how in self.attributes.items() if how.kind == "label"]:
            return by_name_rank(labels)[0]
        texts = [name for name, how in self.attributes.items() if how == Attribute("text")]
        uses = dict(self.facts["attribute"].value_counts().iter_rows())
        return max(texts, key=lambda name: uses.get(name, 0), default=None)

    @cached_property
    def name_parts(self) -> tuple[str, str] | None:
        """The attributes of a person's given and family name, if those name the entities."""
        return name_parts(self.attributes)

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(
            self.edges.select("head", "tail").to_numpy().ravel(), minlength=len(self)
        )

    @cached_property
    def edges_by_tail(self) -> pl.DataFrame:
        return self.edges.sort("tail", "relation", "head").rechunk()

    @cached_property
    def blanks(self) -> dict[str, tuple[pl.DataFrame, pl.Schema]]:
        """By name: each table without its rows, and its schema, which Polars would build anew."""
        tables = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: (t.clear(), t.schema) for name, t in tables.items() if name != "attributes"}

    @cached_property
    def _bare_types(self) -> dict[str, str]:
        return {type: local_name(type).lower() for type in categories(self.types["type"])}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self)), strict=True))

    @cached_property
    def _spellings(self) -> dict[tuple[str, ...], str]:
        return {words(name): name for name in self.attributes if words(name)}


def name_parts(attributes: Mapping[str, Attribute]) -> tuple[str, str] | None:
    parts = {
        name: how.field or name_part(name) for name, how in attributes.items() if not how.borrowed
    }
    given, family = (
        [n for n in parts if parts[n] == part] for part in ("given_name", "family_name")
    )
    has_whole = any(
        attributes[name].kind == "label"
        for name in parts.keys() - {*given, *family}
        if name_rank(name)
    )
    return (given[0], family[0]) if given and family and not has_whole else None


def categories(names: pl.Series) -> list[str]:
    """The names that an Enum column can hold, in the order of their codes."""
    assert isinstance(names.dtype, pl.Enum)
    return names.dtype.categories.to_list()


def rows_about(table: pl.DataFrame, key: str, entity: int) -> pl.DataFrame:
    """The rows of one entity, in a table that is sorted by `key`."""
    keys = table[key].to_numpy()
    start, stop = keys.searchsorted(np.array([entity, entity + 1], keys.dtype))
    return table.slice(start, stop - start)
