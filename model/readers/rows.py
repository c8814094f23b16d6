"""One row of a user's table, as a Record."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from moalign.model.errors import InputError, argument
from moalign.model.graph.record import Neighbour, Record
from moalign.model.readers.nested import leaves
from moalign.model.readers.pictures import picture_bytes, read_vectors

ROW = Path("the row")
FIELDS = {"text": "own_text", "type": "type", "image": "picture", "neighbors": "neighbours"}
FIELDS |= {"image_vector": "picture_vector", "text_vector": "text_vector"}
"""The fields of `/encode` serve too, where the table has no column of that name."""


def record_from(row: Mapping[str, Any] | str, roles: Mapping[str, str]) -> Record:
    """`roles` says what each column was taken for in training. A string is a name."""
    if isinstance(row, str):
        return Record(text=row)
    if not hasattr(row, "items"):
        raise InputError(f"{argument('row')} must be a dict, a row of pandas, or a name.", "row")
    parts: dict[str, Any] = {}
    attributes: dict[str, tuple[str, ...]] = {}
    for name, given in row.items():
        name, value = str(name), given.tolist() if hasattr(given, "tolist") else given
        role = roles.get(name) or FIELDS.get(name)
        if role in ("id", "skip") or _is_missing(value):
            continue
        values = value if isinstance(value, list | tuple) else [value]
        if role == "picture":
            parts["pictures"] = tuple(data for each in values for data in picture_bytes(each))
        elif role in ("picture_vector", "text_vector"):
            vectors = read_vectors(ROW, pl.Series([name]), pl.Series(name, [value], strict=False))
            parts[role] = tuple(vectors["vector"][0]) if vectors.height else None
        elif role == "neighbours":
            parts[role] = tuple(_neighbour(each) for each in values)
        elif role == "type":
            names = (part.strip() for each in values for part in re.split("[;|]", str(each)))
            parts["types"] = tuple(filter(None, names))
        elif role == "own_text":
            parts["text"] = str(value)
        else:
            for key, text in leaves(ROW, name, list(values), 0):
                attributes[key] = (*attributes.get(key, ()), text)
    return Record(attributes=attributes, **parts)


def _is_missing(value: object) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _neighbour(given: object) -> Neighbour:
    if not isinstance(given, Mapping):
        return Neighbour(str(given))
    if "id" not in given or given.get("direction") not in (None, "out", "in"):
        raise InputError("A neighbour has an id, and may have a direction: out or in.", "neighbors")
    return Neighbour(str(given["id"]), given.get("relation"), given.get("direction"))
