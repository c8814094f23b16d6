"""pandas, Polars and Arrow tables to Polars, and back to the kind that was given."""

import os
import sys
from collections.abc import Iterable
from typing import Any, Literal

import polars as pl
import pyarrow as pa

from moalign.model.errors import InputError
from moalign.model.readers.pictures import picture_bytes
from moalign.model.readers.values import as_text

Library = Literal["pandas", "polars", "pyarrow"]
Table = Any
"""A pandas or Polars DataFrame, or an Arrow table."""


def library_of(*tables: object) -> Library:
    """That of the first that is a table; Polars if none is."""
    for table in tables:
        if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
            return "pandas"
        if isinstance(table, pa.Table | pa.RecordBatch | pl.DataFrame | pl.LazyFrame):
            return "polars" if isinstance(table, pl.DataFrame | pl.LazyFrame) else "pyarrow"
    return "polars"


def as_library(table: pl.DataFrame, library: Library) -> Table:
    if library == "polars":
        return table
    if library == "pyarrow":
        return table.to_arrow()
    import pandas

    # Whole numbers with gaps would become floats, which round long ids.
    gapped = [column for column in table if column.dtype.is_integer() and column.has_nulls()]
    return table.to_pandas().assign(
        **{c.name: pandas.array(c.to_list(), dtype=str(c.dtype)) for c in gapped}
    )


def as_polars(table: Table, name: str) -> pl.DataFrame:
    """`name` is the argument's."""
    if library_of(table) == "pandas":
        return _from_pandas(table, name)
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, pl.DataFrame) or hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise InputError(
        f"`{name}` must be a pandas, Polars or Arrow table, or a path, not {type(table).__name__}."
    )


def as_pairs(pairs: Table | Iterable[tuple[object, object]], name: str) -> pl.DataFrame:
    """A table as it is; or pairs of ids, as the columns `left_id` and `right_id`."""
    if library_of(pairs) != "polars" or isinstance(pairs, pl.DataFrame | pl.LazyFrame):
        return as_polars(pairs, name)
    try:
        given = pairs.items() if isinstance(pairs, dict) else pairs
        rows = [(as_id(left), as_id(right)) for left, right in given]
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must be a table, or pairs of a left and a right id.") from None
    return pl.DataFrame(rows, {"left_id": pl.String, "right_id": pl.String}, orient="row")


def id_pairs(pairs: Table | Iterable[tuple[object, object]]) -> list[tuple[str, str]]:
    """The columns `left_id` and `right_id`, or else the first two."""
    table = as_pairs(pairs, "pairs")
    if table.width < 2 or table.is_empty():
        raise InputError("`pairs` needs at least one row of a left and a right id.", "pairs")
    named = {"left_id", "right_id"} <= set(table.columns)
    ends = table.select("left_id", "right_id") if named else table[:, :2]
    return [(as_id(left), as_id(right)) for left, right in ends.iter_rows()]


def as_id(id: object) -> str:
    """As the readers spell it: 7, 7.0 and "7" are one id."""
    return as_text(id.item() if hasattr(id, "item") else id) or ""


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _from_pandas(table: Any, name: str) -> pl.DataFrame:
    index = table.index
    if any(level is not None and level not in table for level in index.names):
        table = table.reset_index()
    elif index.names == [None] and index.dtype.kind not in "iu" and "id" not in table:
        table = table.rename_axis("id").reset_index()
    names = [str(column) for column in table.columns]
    if len(set(names)) < len(names):
        twice = next(each for each in names if names.count(each) > 1)
        raise InputError(f'`{name}` has two columns called "{twice}". Rename one.')
    return pl.DataFrame([_column(names[n], table.iloc[:, n]) for n in range(len(names))])


def _column(name: str, cells: Any) -> pl.Series:
    """Arrow refuses a column of mixed types, paths or Pillow's pictures."""
    try:
        return pl.Series(name, pa.array(cells, from_pandas=True))
    except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError):
        values = [None if gap else cell for cell, gap in zip(cells, cells.isna(), strict=True)]
    if any(hasattr(value, "save") for value in values):
        return pl.Series(name, [v and picture_bytes(v)[0] for v in values], pl.Binary)
    texts = map(as_text, values)
    return pl.Series(name, texts, pl.String)
