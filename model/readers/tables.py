"""Any table format, as columns of text."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from moalign.model.errors import InputError
from moalign.model.readers import limits
from moalign.model.readers.delimited import SEPARATORS, grid_of, read_delimited
from moalign.model.readers.files import Reading, blamed_on, stem_and_format
from moalign.model.readers.layout import footnotes, with_one_header_row
from moalign.model.readers.nested import columns_of, json_rows
from moalign.model.readers.values import as_text

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
TABLE_FORMATS = (
    *("csv", "tsv", "tab", "psv", "txt", *WORKBOOKS),
    *("parquet", "json", "jsonl", "ndjson"),
)
ENTITY_NAMES = ("entities", "nodes", "vertices")
EDGE_NAMES = ("relations", "edges", "relationships", "triples")
HEAD_ROWS = 30  # the header is among the first rows that are not empty
VALUE_BYTES = 8  # what a value costs in memory at the least, however well a run of them packs


Cells = tuple[str | None, ...]
FindHeader = Callable[[list[Cells]], tuple[int, bool]]
"""Given the first rows, says at which the table starts, and whether that one is a header."""


def read_table(
    path: Path,
    reading: Reading,
    find_header: FindHeader,
    separators: str = SEPARATORS,
    keys: tuple[str, ...] = ENTITY_NAMES,
) -> pl.DataFrame:
    """Columns of String, of List(String) and, from Parquet, of Binary or lists of floats.

    A column without a name is called `#3`, by its place. Empty cells are null. Of several lists
    in a JSON file, or sheets in a workbook, one that is named in `keys` comes first.
    """
    match stem_and_format(path)[1]:
        case _ if path in reading.options.frames:
            table = _typed_table(path, reading.options.frames[path], reading)
        case "parquet":
            table = _typed_table(path, _read_parquet(path, reading), reading)
        case "json" | "jsonl" | "ndjson":
            table = _json_table(path, json_rows(path, reading, keys), reading, find_header)
        case format if format in WORKBOOKS:
            from moalign.model.readers.workbooks import read_sheet  # slow to import, seldom needed

            grid = read_sheet(path, reading, keys, is_choosable=keys == ENTITY_NAMES)
            table = _headed(path, grid, reading, find_header)
        case "numbers" | "pdf" | "docx" | "html" | "db" | "sqlite":
            raise InputError(f"{path}: this format is not read. Save it as xlsx or CSV.")
        case "tar" | "tgz" | "7z" | "rar":
            raise InputError(f"{path}: this kind of archive is not read. Unpack it first.")
        case _:
            grid = read_delimited(path, reading.text(path), separators)
            table = _headed(path, grid, reading, find_header)
    # Polars would take these two kinds of name for patterns.
    return pl.DataFrame([c.alias(re.sub(r"^(\*|\^.*\$)$", r"\1#", c.name)) for c in table])


def filled(row: Iterable[object]) -> int:
    return sum(cell is not None for cell in row)


def _cleaned(path: Path, table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    sizes = table.select(pl.col(pl.String).str.len_bytes().max())
    limits.check_cell(path, max((column[0] or 0 for column in sizes), default=0))
    return table


def _headed(
    path: Path, grid: pl.DataFrame, reading: Reading, find_header: FindHeader
) -> pl.DataFrame:
    grid = _cleaned(path, grid)
    grid = grid.select(column.name for column in grid if column.count())
    if grid.width < 2:
        return pl.DataFrame()
    grid = grid.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
    grid = with_one_header_row(grid)
    head = grid.drop("line").head(HEAD_ROWS).rows()
    start, has_header = find_header(head)
    above = [" ".join(filter(None, row)) for row in head[:start]]
    reading.report(path, "rows above the table, skipped", above)
    body = grid.slice(start + has_header)
    remarks = footnotes(body)
    reading.report(path, "remarks below the table, skipped", remarks)
    body = body.head(body.height - len(remarks))
    header = head[start] if has_header else (None,) * (grid.width - 1)
    if has_header:  # files that were joined end to end
        cells = zip(grid.columns[1:], header, strict=True)
        again = pl.all_horizontal(pl.col(column).eq_missing(name) for column, name in cells)
        if len(lines := body.filter(again)["line"]):
            reading.report(path, "lines that repeat the header, skipped", lines)
            body = body.filter(~again)
    last = max((place for place, name in enumerate(header) if name), default=len(header))
    names: dict[str, str] = {}
    for place, (column, name) in enumerate(zip(grid.columns[1:], header, strict=True)):
        lines = body["line"].filter(body[column].is_not_null())
        if place > last and 0 < len(lines) < body.height:
            raise InputError(
                f"{path}, line {lines[0]}: this row has more cells than the header has names. "
                "Put a value that holds the separator in quotes, or name the column."
            )
        if name or len(lines):
            name = " ".join((name or "").split())
            names[column] = name if name not in ("", *names.values()) else f"{name}#{place + 1}"
    return pl.DataFrame([body[column].alias(name) for column, name in names.items()])


def _read_parquet(path: Path, reading: Reading) -> pl.DataFrame:
    from pyarrow import ArrowException, BufferReader, parquet

    data = reading.data(path)
    damage = (pl.exceptions.PolarsError, pl.exceptions.PanicException, ArrowException, OSError)
    with blamed_on(path, *damage):
        footer = parquet.read_metadata(BufferReader(data))
        limits.check_shape(path, footer.num_rows, footer.num_columns)
        groups = map(footer.row_group, range(footer.num_row_groups))
        parts = [group.column(n) for group in groups for n in range(footer.num_columns)]
        size = sum(part.total_uncompressed_size + VALUE_BYTES * part.num_values for part in parts)
        limits.check_size(path, size, len(data))
        return pl.read_parquet(data)


def _typed_table(path: Path, table: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    limits.check_shape(path, *table.shape)
    table = table.with_columns(map(_uuids_as_text, table))
    reading.typed[path] = table
    with blamed_on(path, pl.exceptions.PolarsError):
        flat = pl.DataFrame([part for column in table for part in _flat(path, column, 0)])
    return _cleaned(path, flat)


def _uuids_as_text(column: pl.Series) -> pl.Series:
    """Polars gives a UUID as its 16 bytes, which no picture is as small as."""
    if column.dtype != pl.Binary or not column.count() or (column.bin.size() != 16).any():
        return column
    groups = r"(.{8})(.{4})(.{4})(.{4})(.{12})"
    return column.bin.encode("hex").str.replace(groups, "$1-$2-$3-$4-$5")


def _flat(path: Path, column: pl.Series, depth: int) -> Iterator[pl.Series]:
    """A typed column as columns of text; a struct's fields become `column.field`."""
    limits.check_nesting(path, depth)
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        for part in column.struct.unnest():
            yield from _flat(path, part.alias(f"{column.name}.{part.name}"), depth + 1)
    elif isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float():
        yield column.cast(pl.List(pl.Float64))
    elif dtype in (pl.String, pl.Binary):
        yield column
    elif dtype.is_integer() or dtype in (pl.Date, pl.Categorical, pl.Enum):
        yield column.cast(pl.String)
    elif not dtype.is_nested():
        yield pl.Series(column.name, map(as_text, column.to_list()), pl.String)
    else:
        yield from columns_of(path, [{column.name: value} for value in column.to_list()])


def _json_table(
    path: Path, rows: list[Any], reading: Reading, find_header: FindHeader
) -> pl.DataFrame:
    if all(isinstance(row, dict) for row in rows):
        return _cleaned(path, columns_of(path, rows))
    if any(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: some of its rows are objects and some are not.")
    cells = ([*map(as_text, row if isinstance(row, list) else [row])] for row in rows)
    return _headed(path, grid_of(path, enumerate(cells, 1)), reading, find_header)
