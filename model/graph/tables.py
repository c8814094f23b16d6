"""Any table format, as columns of text."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from model.errors import InputError
from model.graph import limits
from model.graph.delimited import SEPARATORS, grid_of, read_delimited
from model.graph.files import Reading, blamed_on, examples, stem_and_format
from model.graph.values import spell

TABLE_FORMATS = (
    *("csv", "tsv", "tab", "psv", "txt", "xlsx", "xlsm"),
    *("parquet", "json", "jsonl", "ndjson"),
)
HEAD_ROWS = 30  # the header is among the first rows that are not empty

Cells = tuple[str | None, ...]
FindHeader = Callable[[list[Cells]], tuple[int, bool]]
"""Given the first rows, says at which the table starts, and whether that one is a header."""


def read_table(
    path: Path, reading: Reading, find_header: FindHeader, separators: str = SEPARATORS
) -> pl.DataFrame:
    """Columns of String, of List(String) and, from Parquet, of Binary or lists of floats.

    A column without a name is called `#3`, by its place. Empty cells are null.
    """
    match stem_and_format(path)[1]:
        case "parquet":
            table = _cleaned(path, _read_parquet(path, reading))
        case "json" | "jsonl" | "ndjson":
            table = _cleaned(path, _read_json(path, reading))
        case "xlsx" | "xlsm":
            table = _headed(path, _read_sheet(path, reading), reading, find_header)
        case "xls" | "ods" | "numbers" | "zip":
            raise InputError(f"{path}: this format is not read. Save it as xlsx or CSV.")
        case _:
            grid = read_delimited(path, reading.text(path), separators)
            table = _headed(path, grid, reading, find_header)
    # Polars would take these two kinds of name for patterns.
    return pl.DataFrame([c.alias(re.sub(r"^(\*|\^.*\$)$", r"\1#", c.name)) for c in table])


def filled(row: Cells) -> int:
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
    head = grid.drop("line").head(HEAD_ROWS).rows()
    start, has_header = find_header(head)
    above = [" ".join(filter(None, row)) for row in head[:start]]
    reading.report(path, "rows above the table, skipped", above)
    body = grid.slice(start + has_header)
    header = head[start] if has_header else (None,) * (grid.width - 1)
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


def _read_sheet(path: Path, reading: Reading) -> pl.DataFrame:
    import openpyxl  # slow to import, and seldom needed

    data = reading.data(path)
    damage = (zipfile.BadZipFile, KeyError, ValueError, TypeError, OSError, SyntaxError)
    with blamed_on(path, *damage), warnings.catch_warnings(action="ignore"):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        limits.check_size(path, sum(part.file_size for part in parts), len(data))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # a file's own statement of its size is often wrong
        sizes = {
            title: sum(map(filled, islice(sheet.values, HEAD_ROWS)))
            for title, sheet in sheets.items()
            if sheet.sheet_state == "visible"
        }
        # The first that is a table, rather than a cover page or a few remarks.
        used = [title for title, size in sizes.items() if size]
        tables = [title for title in used if sizes[title] > max(sizes.values()) / 3]
        title = reading.options.sheet if len(sheets) > 1 else None
        title = title or next(iter(tables or sheets))
        if title not in sheets:
            raise InputError(f'{path} has no sheet "{title}", only {examples(list(sheets), 20)}.')
        others = [other for other in used if other != title]
        reading.report(path, f'sheets beside "{title}", skipped (--sheet picks one)', others)
        return grid_of(path, _sheet_rows(path, sheets[title]))


def _sheet_rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str | None]]]:
    for line, row in enumerate(sheet.rows, 1):
        cells = [_as_text(cell.value, cell.number_format) for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        limits.check_shape(path, 1, len(cells))
        if cells:
            yield line, cells


def _as_text(value: object, number_format: str | None = None) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and value % 1 == 0 and abs(value) < 1e16:
        padded = number_format and not number_format.strip("0")  # 501, shown as 00501
        return str(int(value)).zfill(len(number_format or "") if padded else 0)
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return None if value is None else str(value).encode(errors="ignore").decode()


def _read_parquet(path: Path, reading: Reading) -> pl.DataFrame:
    with blamed_on(path, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        scan = pl.scan_parquet(reading.data(path))
        limits.check_shape(path, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        table = scan.collect()
        return pl.DataFrame([part for column in table for part in _flat(path, column, 0)])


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
    elif dtype.is_integer() or dtype == pl.Date:
        yield column.cast(pl.String)
    else:
        yield from _columns_of(path, [{column.name: value} for value in column.to_list()])


def _read_json(path: Path, reading: Reading) -> pl.DataFrame:
    text = reading.text(path).strip()
    decoder, values, end = json.JSONDecoder(strict=False), [], 0
    try:
        with blamed_on(path, ValueError):
            while end < len(text):  # one value, or one on each line
                value, end = decoder.raw_decode(text, end)
                values.append(value)
                while end < len(text) and text[end].isspace():
                    end += 1
    except RecursionError:
        limits.check_nesting(path, limits.NESTING + 1)
    records = _records(values[0]) if len(values) == 1 else values
    return _columns_of(path, [_as_object(record) for record in records])


def _records(value: Any) -> list[Any]:
    """The rows of `[...]`, of `{"data": [...]}` and of `{"an id": {...}}`."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = [
        v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict | list)
    ]
    if lists and "id" not in value:
        return max(lists, key=len)
    if value and all(isinstance(inner, dict) for inner in value.values()):
        return [{"id": key, **inner} for key, inner in value.items()]
    return [value]


def _as_object(record: Any) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    cells = record if isinstance(record, list) else [record]
    return {f"#{place}": cell for place, cell in enumerate(cells, 1)}


def _columns_of(path: Path, records: list[dict[str, Any]]) -> pl.DataFrame:
    columns: dict[str, dict[int, list[str]]] = {}
    for row, record in enumerate(records):
        for name, text in _leaves(path, "", record, 0):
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


def _leaves(path: Path, name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    limits.check_nesting(path, depth)
    if isinstance(value, dict):
        for key, inner in value.items():
            key = (_as_text(key) or "").strip()
            yield from _leaves(path, f"{name}.{key}" if name else key, inner, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(path, name, inner, depth + 1)
    elif (text := _as_text(value)) is not None:
        limits.check_cell(path, len(text))
        yield name, text
