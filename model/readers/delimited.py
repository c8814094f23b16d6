"""CSV and its relatives, as a grid of text cells in which no row is the header yet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from moalign.model.errors import InputError
from moalign.model.graph.names import is_heading, name_rank
from moalign.model.readers import limits

SEPARATORS = "\t|;,"  # of two that fit equally well, the first is less likely to be mere text
NO_SEPARATOR = "\x1f"
SAMPLE_LINES = 200
BATCH = 50_000

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES + 1))


def read_delimited(path: Path, text: str, separators: str = SEPARATORS) -> pl.DataFrame:
    """A grid: `line`, then columns named by their position."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```"):  # pasted from a Markdown page
        text = re.sub(r"\A```.*|```\s*\Z", "", text)
    if told := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        text, separators = text[told.end() - 1 :], told[1]
    lines = pl.read_lines(text.encode(), name="text")["text"]
    limits.check_cell(path, len(text) // max(len(lines), 1) // 16)
    separator = separators if told else _separator(lines, separators)
    if '"' not in text or not lines.str.contains(rf'(^|\x{ord(separator):02x}) *"').any():
        return _split(path, lines, separator)
    reader = csv.reader(_lines(lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return grid_of(
            path, _unswallowed(((reader.line_num, row) for row in reader), lines, separator)
        )
    except csv.Error as error:
        if "field limit" in str(error):
            limits.check_cell(path, limits.CELL_BYTES + 1)
        # Quotes that break the rules of CSV are part of the text, if the rows then line up.
        widths = lines.filter(lines != "").str.count_matches(separator, literal=True)
        if widths.n_unique() == 1:
            return _split(path, lines, separator)
        raise InputError(
            f"{path}, line {reader.line_num}: a quote here or above is not closed where its value "
            'ends. Put the whole value in quotes, and write a quote inside it as "".'
        ) from None


def grid_of(path: Path, rows: Iterable[tuple[int, Sequence[str | None]]]) -> pl.DataFrame:
    """The grid of (line, cells) pairs."""
    batches, height, width, rows = [pl.DataFrame(schema={"line": pl.Int64})], 0, 0, iter(rows)
    while batch := list(islice(rows, BATCH)):
        height, width = height + len(batch), max(width, *(len(cells) for _, cells in batch))
        limits.check_shape(path, height, width)
        columns = {
            str(i): pl.Series(
                [cells[i] if i < len(cells) else None for _, cells in batch], dtype=pl.String
            )
            for i in range(width)
        }
        batches.append(pl.DataFrame({"line": [line for line, _ in batch], **columns}))
    return pl.concat(batches, how="diagonal", rechunk=True)


def _unswallowed(
    rows: Iterable[tuple[int, list[str]]], lines: pl.Series, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """Two stray quotes make one value of all the rows between them. Those are given back."""
    start, width = 0, 0
    cut = ",(?! )" if separator == "," else re.escape(separator)  # prose has commas too

    def are_rows(spanned: list[str]) -> bool:
        whole = sum(len(re.findall(cut, line)) == width - 1 for line in spanned)
        return width > 1 and whole > max(len(spanned) / 2, 1)

    for end, row in rows:
        if end > start + 1 and are_rows(spanned := lines[start:end].to_list()):
            yield from enumerate((line.split(separator) for line in spanned), start + 1)
        else:
            yield end, row
            width = max(width, len(row))
        start = end


def _lines(lines: pl.Series) -> Iterator[str]:
    return (line + "\n" for line in lines)


def _split(path: Path, lines: pl.Series, separator: str) -> pl.DataFrame:
    width = 1 + int(lines.str.count_matches(separator, literal=True).to_numpy().max(initial=0))
    limits.check_shape(path, len(lines), width)
    cells = lines.str.splitn(separator, width).struct.rename_fields(list(map(str, range(width))))
    return cells.struct.unnest().with_row_index("line", 1)


def _separator(lines: pl.Series, separators: str) -> str:
    """The one that cuts the most rows into the same number of cells."""
    head = [line[: limits.CELL_BYTES // SAMPLE_LINES] for line in lines.head(SAMPLE_LINES)]
    head = [line for line in head if line.strip()]

    def fit(separator: str) -> int:
        rows = csv.reader(io.StringIO("\n".join(head)), delimiter=separator, skipinitialspace=True)
        widths = Counter(map(len, rows))
        lone = widths.pop(1, 0)
        return max(widths.values(), default=0) if widths.total() >= min(lone, 5 + lone / 2) else 0

    best = max(separators, key=fit)
    return best if fit(best) and not _is_one_column(head, best) else NO_SEPARATOR


def _is_one_column(head: list[str], separator: str) -> bool:
    """`company`, then `Acme, Inc.`; but not a title of one word, then `id, name`."""
    first, *rest = (line.strip(' "') for line in head)
    if separator in first or not is_heading(first):
        return False
    prose = separator == "," and not any(re.search(r",\S", line) for line in rest)
    header = any(is_heading(cell.strip()) for line in rest[:1] for cell in line.split(separator))
    return bool(name_rank(first)) or (prose and not header)
