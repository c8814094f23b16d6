"""Tables as files. A user's text never becomes a spreadsheet formula."""

import codecs
import io
from collections.abc import Iterable
from itertools import chain
from typing import IO

import orjson
import polars as pl

from moalign.model.errors import InputError
from moalign.model.readers.values import as_text

SHEET_ROWS = 2**20 - 1  # below the header
CELL_CHARACTERS = 2**15 - 1
XLSX_ESCAPE = r"_(x[0-9A-Fa-f]{4}_)"  # text that a reader would take for an escaped character
FORMULA = r"^\s*[-=+@]"
PLAIN_NUMBER = r"^-\d+(\.\d+)?$"
PLAIN_ID = r"^[-+@][\w.-]*$"  # such as @handle: it can call nothing, and must still join
NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"

Parts = Iterable[pl.DataFrame]


def tsv(parts: Parts, file: IO[bytes], separator: str = "\t") -> None:
    for number, part in enumerate(parts):
        header, rows = _delimited(part, separator)
        file.write((rows if number else header + rows).encode())


def csv(parts: Parts, file: IO[bytes]) -> None:
    """With a byte-order mark, without which Excel garbles accents."""
    file.write(codecs.BOM_UTF8)
    tsv(parts, file, ",")


def parquet(parts: Parts, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (part.to_arrow() for part in parts)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd", use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def xlsx(table: pl.DataFrame) -> bytes:
    from openpyxl import Workbook  # slow to import, and seldom needed
    from openpyxl.cell import WriteOnlyCell

    if table.height > SHEET_ROWS:
        raise InputError(
            f"{table.height:,} rows do not fit in a sheet, which holds {SHEET_ROWS:,}. "
            "Use another format."
        )
    table = _flat(table)
    for column in table.select(pl.col(pl.String)):
        if len(rows := (column.str.len_chars() > CELL_CHARACTERS).arg_true()):
            raise InputError(
                f'Row {rows[0] + 1:,} of "{column.name}" does not fit in a cell of a sheet, which '
                f"holds {CELL_CHARACTERS:,} characters. Use another format."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("MoAlign")
    sheet.freeze_panes = "A2"

    def kept_as_text(text: str) -> object:
        if not text.startswith(("=", "#")):  # else openpyxl would store a formula or an error
            return text
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    sheet.append([*map(kept_as_text, table.columns)])
    texts = pl.col(pl.String).str.replace_all(NOT_IN_XML, "\ufffd")
    table = table.with_columns(texts.str.replace_all(XLSX_ESCAPE, "_x005F_$1"))
    for row in table.iter_rows():
        sheet.append([kept_as_text(value) if isinstance(value, str) else value for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """A vector or any other nested value becomes one cell of JSON, and a category its text."""

    def flat(column: pl.Series) -> pl.Series:
        if isinstance(column.dtype, pl.Array) and column.dtype.inner.is_float():
            return ("[" + column.cast(pl.List(pl.String)).list.join(",") + "]").alias(column.name)
        if column.dtype.is_nested():
            cells = [v if v is None else orjson.dumps(v, str).decode() for v in column.to_list()]
            return pl.Series(column.name, cells, pl.String)
        if column.dtype == pl.Duration or getattr(
            column.dtype, "time_zone", None
        ):  # no sheet holds them
            return pl.Series(column.name, map(as_text, column), pl.String)
        return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column

    return table.with_columns(map(flat, table))


def _delimited(table: pl.DataFrame, separator: str) -> tuple[str, str]:
    """The header and the rows.

    A spreadsheet may cut at another separator than ours, so a value with any is quoted.
    """

    def field(text: pl.Expr, harmless: str) -> pl.Expr:
        risky = text.str.contains(FORMULA) & ~text.str.contains(harmless)
        text = pl.when(risky).then("'" + text).otherwise(text)
        quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        special = rf'["\r\n{separator}]|^$|[,;\t]\s*[-=+@]' + "|[;\t]" * (separator == ",")
        is_vector = text.str.contains(r"^\[[-+\d.,e]*\]$") & (separator != ",")
        return pl.when(text.str.contains(special) & ~is_vector).then(quoted).otherwise(text)

    table = _flat(table)
    header = pl.DataFrame({"name": table.columns}).select(field(pl.col("name"), PLAIN_NUMBER))
    table = table.with_columns(
        field(pl.col(name), PLAIN_ID if name.split("_")[-1] == "id" else PLAIN_NUMBER).alias(name)
        for name in table.select(pl.col(pl.String)).columns
    )
    rows = table.write_csv(
        separator=separator, include_header=False, quote_style="never", float_scientific=False
    )
    return separator.join(header.to_series()) + "\n", rows
