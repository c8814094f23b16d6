"""Tables as files. A user's text never becomes a spreadsheet formula."""

import io

import orjson
import polars as pl

from moalign.model.errors import InputError
from moalign.model.readers.values import as_text

SHEET_ROWS = 2**20 - 1  # below the header
PLAIN_NUMBER = r"^-\d+(\.\d+)?$"
PLAIN_ID = r"^[-+@][\w.-]*$"  # such as @handle: it can call nothing, and must still join
NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def tsv(table: pl.DataFrame) -> bytes:
    return _defused(_flat(table)).write_csv(separator="\t", float_scientific=False).encode()


def csv(table: pl.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel garbles accents."""
    return _defused(_flat(table)).write_csv(float_scientific=False).encode("utf-8-sig")


def parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


def xlsx(table: pl.DataFrame) -> bytes:
    from openpyxl import Workbook  # slow to import, and seldom needed
    from openpyxl.cell import WriteOnlyCell

    if table.height > SHEET_ROWS:
        raise InputError(
            f"{table.height:,} rows do not fit in a sheet, which holds {SHEET_ROWS:,}. "
            "Use another format."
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

    sheet.append(table.columns)
    table = _flat(table).with_columns(pl.col(pl.String).str.replace_all(NOT_IN_XML, "\ufffd"))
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


def _defused(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe goes before text that starts like a formula, unless it is harmless."""

    def defused(name: str) -> pl.Expr:
        text, harmless = pl.col(name), PLAIN_ID if name.split("_")[-1] == "id" else PLAIN_NUMBER
        risky = text.str.contains(r"^\s*[-=+@]") & ~text.str.contains(harmless)
        return pl.when(risky).then("'" + text).otherwise(text).alias(name)

    return table.with_columns(map(defused, table.select(pl.col(pl.String)).columns))
