"""A sheet of an xlsx, xls, xlsb or ods workbook, as a grid of text cells."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from moalign.model.errors import InputError, argument
from moalign.model.readers import limits
from moalign.model.readers.delimited import grid_of
from moalign.model.readers.files import Reading, blamed_on, examples
from moalign.model.readers.sheet_markup import ODS_PART, Markup, markup_of
from moalign.model.readers.values import as_text

TOP_ROWS = 30  # by which a sheet is told from a cover page


def read_sheet(
    path: Path, reading: Reading, keys: tuple[str, ...], is_choosable: bool
) -> pl.DataFrame:
    """The user's choice, or else a sheet named in `keys`, or else the first that holds a table."""
    data = reading.data(path)
    damage = (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, LookupError, OSError)
    with blamed_on(path, *damage):
        archive = None
        if not data.startswith(b"\xd0\xcf\x11\xe0"):  # xls, or any workbook with a password
            archive = zipfile.ZipFile(io.BytesIO(data))
            limits.check_size(path, sum(part.file_size for part in archive.infolist()), len(data))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        has_merges = not (archive and ODS_PART in archive.namelist())
        listed = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        sheets = {
            each.name: book.get_sheet_by_name(each.name, load_merged_cells=has_merges)
            for each in listed
        }
        visible = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
        sizes = {title: size for title in visible if (size := _size(sheets[title]))}
        tables = [title for title, size in sizes.items() if size > max(sizes.values()) / 3]
        title = reading.options.sheet if len(sheets) > 1 and is_choosable else None
        title = title or ([t for t in sizes if t.lower() in keys] or tables or [*sheets])[0]
        if title not in sheets:
            raise InputError(f'{path} has no sheet "{title}", only {examples(list(sheets), 20)}.')
        markup = markup_of(archive, title) if archive else Markup()
    if markup.uncalculated:
        raise InputError(
            f"{path}: the formulas in {examples(markup.uncalculated)} have no stored values. "
            "Open the workbook in a spreadsheet program, and save it again."
        )
    advice = f" ({argument('sheet')} picks one)" * is_choosable
    others = [other for other in sizes if other != title]
    reading.report(path, f'sheets beside "{title}", skipped{advice}', others)
    merges = sheets[title].merged_cell_ranges if has_merges else markup.merges
    heights = {start: end[0] - start[0] for start, end in merges}
    return grid_of(path, _rows(path, sheets[title], markup, heights))


def _size(sheet: CalamineSheet) -> int:
    return sum(cell != "" for row in sheet.to_python(nrows=TOP_ROWS) for cell in row)


def _rows(
    path: Path, sheet: CalamineSheet, markup: Markup, heights: dict[tuple[int, int], int]
) -> Iterator[tuple[int, list[str | None]]]:
    """A cell that is merged downwards holds for each of its rows."""
    limits.check_shape(path, sheet.height, sheet.width)
    top, left = sheet.start or (0, 0)
    spanning: dict[int, tuple[str, int]] = {}  # by column: a text, and its last row
    for row, values in enumerate(sheet.to_python(), top):
        cells: list[str | None] = []
        for column, value in enumerate(values, left):
            text = as_text(value, markup.digits.get((row, column), 0)) or None
            if text and (row, column) in heights:
                spanning[column] = text, row + heights[row, column]
            elif column in spanning and row <= spanning[column][1]:
                text = spanning[column][0]
            cells.append(text)
        if any(cells):
            yield row + 1, cells
