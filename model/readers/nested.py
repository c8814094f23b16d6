"""JSON and other nested values, as rows and then as flat columns."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from moalign.model.graph.names import name_rank
from moalign.model.readers import limits
from moalign.model.readers.files import Reading, blamed_on
from moalign.model.readers.values import as_text

WRAPPERS = ("data", "result", "results", "response", "hits")
_SPACE = re.compile(r"\s*")


def json_rows(path: Path, reading: Reading, keys: tuple[str, ...]) -> list[Any]:
    """Objects, or lists of cells. Of several lists in a document, one under `keys` comes first."""
    text = reading.text(path).strip()
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    try:
        with blamed_on(path, ValueError):
            while end < len(text):  # one value, or one on each line
                value, end = decoder.raw_decode(text, end)
                values.append(value)
                end = space.end() if (space := _SPACE.match(text, end)) else end
    except RecursionError:
        limits.check_nesting(path, limits.NESTING + 1)
    return _rows(path, values[0], reading, keys) if len(values) == 1 else values


def columns_of(path: Path, records: list[dict[str, Any]]) -> pl.DataFrame:
    """`{"a": {"b": 1}}` is column `a.b`. A column with several values in some row holds lists."""
    columns: dict[str, dict[int, list[str]]] = {}
    for row, record in enumerate(records):
        for name, text in leaves(path, "", record, 0):
            columns.setdefault(name, {}).setdefault(row, []).append(text)
        limits.check_shape(path, len(records), len(columns))
    table, rows = [], range(len(records))
    for name, cells in columns.items():
        if any(len(texts) > 1 for texts in cells.values()):
            column = pl.Series(name, [cells.get(row) for row in rows], pl.List(pl.String))
        else:
            column = pl.Series(name, [cells.get(row, [None])[0] for row in rows], pl.String)
        table.append(column)
    return pl.DataFrame(table)


def _rows(path: Path, value: Any, reading: Reading, keys: tuple[str, ...]) -> list[Any]:
    while isinstance(value, dict) and "id" not in value:
        wrapped = [value[key] for key in WRAPPERS if isinstance(value.get(key), dict)]
        if not wrapped:
            break
        value = wrapped[0]
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = {key: inner for key, inner in value.items() if isinstance(inner, list) and inner}
    tables = [key for key, inner in lists.items() if isinstance(inner[0], dict | list)]
    if tables and "id" not in value:
        main = max(tables, key=lambda key: (key.lower() in keys, len(value[key])))
        reading.report(path, f'lists beside "{main}", skipped', [k for k in tables if k != main])
        header = "columns" in lists and isinstance(value[main][0], list)
        return [value["columns"], *value[main]] if header else lists[main]
    if value and len(lists) == len(value):  # a list for each column
        return [dict(zip(value, row, strict=True)) for row in zip_longest(*lists.values())]
    if not value or not all(isinstance(inner, dict) for inner in value.values()):
        return [value]
    labels = dict.fromkeys(label for inner in value.values() for label in inner)
    by_column = any(key == "id" or name_rank(key) for key in list(value)[:20])
    if (by_column and not any(map(name_rank, labels))) or all(map(str.isdecimal, labels)):
        limits.check_shape(path, len(labels), len(value))  # an object for each, as pandas writes
        return [{key: inner.get(label) for key, inner in value.items()} for label in labels]
    return [{"id": key, **inner} for key, inner in value.items()]


def leaves(path: Path, name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    limits.check_nesting(path, depth)
    if isinstance(value, dict):
        for key, inner in value.items():
            key = (as_text(key) or "").strip()
            yield from leaves(path, f"{name}.{key}" if name else key, inner, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(path, name, inner, depth + 1)
    elif (text := as_text(value)) is not None:
        limits.check_cell(path, len(text))
        yield name, text
