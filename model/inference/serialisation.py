"""Frozen dataclasses to and from a bundle's arrays, tables, indexes and JSON.

This is for the derived part, which only the code that wrote it ever reads. What a stored value
becomes is decided by that code's type hints, never by the file.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
from pydantic import BaseModel

from moalign.index.schema import Contents
from moalign.index.vectors import VectorIndex

T = TypeVar("T")
CLASS = "__class__"
FILED = {"array": np.ndarray, "table": pl.DataFrame, "index": VectorIndex}


def to_contents(value: object, prefix: str) -> Contents:
    """Every file's name starts with `prefix`."""
    files: dict[str, dict[str, Any]] = {kind: {} for kind in FILED}
    filed_as: dict[int, str] = {}  # what is held in two places is stored once

    def plain(value: Any, path: tuple[object, ...]) -> Any:
        for kind, filed in FILED.items():
            if isinstance(value, filed):
                name = filed_as.setdefault(id(value), ".".join(map(str, path)))
                files[kind][name] = value
                return {kind: name}
        if isinstance(value, BaseModel):
            return value.model_dump(mode="json")
        if is_dataclass(value):
            names = (field.name for field in fields(value) if field.init)
            parts = {name: plain(getattr(value, name), (*path, name)) for name in names}
            return {CLASS: type(value).__name__, **parts}
        if isinstance(value, Mapping):  # keys may be a user's, so they name no file
            return {key: plain(item, (*path, n)) for n, (key, item) in enumerate(value.items())}
        if isinstance(value, tuple | list):
            return [plain(item, (*path, n)) for n, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return Contents(plain(value, (prefix,)), files["array"], files["table"], files["index"])


def from_contents(type: type[T], contents: Contents) -> T:
    files: dict[str, Mapping[str, Any]] = {
        "array": contents.arrays,
        "table": contents.tables,
        "index": contents.indexes,
    }

    def typed(hint: Any, value: Any) -> Any:
        hint = getattr(hint, "__value__", hint)
        origin, args = get_origin(hint) or hint, get_args(hint)
        if value is None:
            return None
        if origin in (Union, UnionType):
            return typed(next(arg for arg in args if arg is not NoneType), value)
        for kind, filed in FILED.items():
            if origin is filed:
                return files[kind][value[kind]]
        if origin in (dict, Mapping):
            return {key: typed(args[1], item) for key, item in value.items()}
        if origin is tuple:
            hints = [args[0]] * len(value) if args[-1] is Ellipsis else args
            return tuple(typed(*each) for each in zip(hints, value, strict=True))
        if isinstance(value, dict) and CLASS in value:
            own = _families(origin)[value[CLASS]]
            return own(**{k: typed(_hints(own)[k], v) for k, v in value.items() if k != CLASS})
        return hint.model_validate(value) if hasattr(hint, "model_validate") else value

    result: T = typed(type, contents.manifest)
    return result


def _family(base: Any) -> dict[str, Any]:
    """A class and all that derive from it, by name."""
    family = {base.__name__: base}
    for subclass in base.__subclasses__():
        family |= _family(subclass)
    return family


_families, _hints = cache(_family), cache(get_type_hints)
