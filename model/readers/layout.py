"""What people put around a table's rows: a second row of headings, footnotes and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from moalign.model.readers.values import read_quantity

MARGIN = 30  # rows above and below a table that are looked at
FOOTNOTE = (
    r"(?i)[*†‡©¹²³]|\(?[a-z\d]\) "
    r"|(data )?(sources?|notes?|quellen?|hinweis|fuentes?|notas?|stand|last updated) ?:"
)
SENTENCE = 6  # words, which few names have
TOTAL_WORD = r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|ergebnis|zwischensumme|gesamtergebnis)"


def with_one_header_row(grid: pl.DataFrame) -> pl.DataFrame:
    """Headings that span two rows join those below a group's heading. Other grids stay as they are.

    The group's name is kept only where it tells two columns apart, as in `Home city`.
    """
    is_wide = grid.head(MARGIN).select(pl.sum_horizontal(pl.exclude("line").is_not_null()) > 1)
    start = is_wide.to_series().arg_max() or 0
    if len(rows := grid.drop("line").slice(start, 2).rows()) < 2:
        return grid
    upper, lower = rows
    if not (
        upper[0]
        and lower[0] in (None, upper[0])
        and None in upper
        and all(above or below for above, below in zip(upper, lower, strict=True))
        and all(re.search(r"[^\W\d]|^(19|20)\d\d$", cell) for cell in (*upper, *lower) if cell)
    ):
        return grid
    uses, groups = Counter(lower), pl.Series(upper, dtype=pl.String).forward_fill()
    names = [
        group if name in (None, group) else name if uses[name] == 1 else f"{group} {name}"
        for group, name in zip(groups, lower, strict=True)
    ]
    header = pl.DataFrame([[grid[start, "line"], *names]], grid.schema, orient="row")
    return pl.concat([grid.head(start), header, grid.slice(start + 2)])


def footnotes(body: pl.DataFrame) -> list[str]:
    """The last rows, if they are remarks. A name with no other cell filled is still an entity."""
    rows, found = body.tail(MARGIN + 1).rows(), 0
    for count in range(1, len(rows) if body.width > 2 else 0):
        line, text, *rest = rows[-count]
        if any(rest):
            break
        is_apart = line > rows[-count - 1][0] + 1
        if re.match(FOOTNOTE, text) or (is_apart and len(text.split()) >= SENTENCE):
            found = count
    return [row[1] for row in rows[len(rows) - found :]]


def totals(table: pl.DataFrame) -> list[int]:
    """The rows that sum up others. Total is also a company, so the word alone proves nothing."""
    texts = table.select(pl.col(pl.String))
    if table.height < 3 or table.width < 2 or not texts.width:
        return []
    first = texts.select(pl.coalesce(pl.all())).to_series()
    named = first.str.contains(rf"(?i)^{TOTAL_WORD}\b|\b{TOTAL_WORD}:?$").arg_true().to_list()
    figures = {row: _figures(texts.row(row)) for row in named}
    rows = [row for row in named if figures[row] is not None]
    found = set()
    if rows[-1:] == [table.height - 1] and re.fullmatch(f"(?i){TOTAL_WORD}:?", first[-1]):
        found.add(rows[-1])
    for column in {column for row in rows for column in figures[row] or ()}:
        values = np.array([_number(cell) or 0 for cell in texts[:, column]], float)
        stated, values[rows] = values[rows], 0
        sums = np.r_[0, values.cumsum()[rows]]  # a total starts at the top, or after another one
        found |= {
            row
            for n, row in enumerate(rows)
            if stated[n] and np.isclose(sums[n + 1] - sums[: n + 1], stated[n], 1e-6, 0.01).any()
        }
    return sorted(found)


def _figures(row: Sequence[str | None]) -> list[int] | None:
    """The columns of the numbers, if nothing else follows the row's first cell."""
    columns = [column for column, cell in enumerate(row) if cell][1:]
    return columns if all(_number(row[column]) is not None for column in columns) else None


def _number(cell: str | None) -> float | None:
    return quantity[0] if cell and (quantity := read_quantity(cell)) else None
