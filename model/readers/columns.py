"""Finds the header of a table of entities, and gives each column its role."""

import re
from itertools import pairwise
from pathlib import Path

import polars as pl

from moalign.model.errors import InputError
from moalign.model.graph.names import (
    NAME_WORDS,
    THING_WORDS,
    by_name_rank,
    is_heading,
    name_rank,
    words,
)
from moalign.model.readers.attributes import CODE_WORDS, CONTACT_WORDS
from moalign.model.readers.files import Reading, examples
from moalign.model.readers.ids import shape
from moalign.model.readers.options import Role
from moalign.model.readers.pictures import PICTURE_WORDS, is_picture
from moalign.model.readers.tables import Cells, filled
from moalign.model.readers.values import read_date

ID_NAMES = (
    *("id", "entity id", "identifier", "uri", "iri", "uuid", "guid", "uid", "key", "pk"),
    *("qid", "entity", "node"),
)
ROW_NUMBER_NAMES = ("", "unnamed 0", "index", "index level 0", "row", "no", "nr")
TYPE_NAMES = ("type", "types", "rdf type", "entity type", "node type", "class", "kind")
FULL_ROW = 0.8  # the share of its cells that a header fills, and a title does not
DISTINCT_IDS = 0.9  # a column named like an id may repeat a few
SHORTEST_COUNT = 10  # rows: fewer may count up from 1 by chance
LONGEST_NAME = 60  # characters, on average: longer text is more likely a description
SHORTEST_VECTOR = 32  # numbers, for a list to be a vector without a name that says so
VECTOR_WORDS = {"vector", "vectors", "embedding", "embeddings"}
TEXT_WORDS = {"text", "description", *NAME_WORDS}


def find_header(head: list[Cells]) -> tuple[int, bool]:
    """The first full row, or the first with a usual column name if a title comes before it."""
    width = max(map(filled, head))
    for start, row in enumerate(head):
        usual = any(_plain(cell) in ("id", "uri", "name", "label", "title") for cell in row if cell)
        below_title = width < 3 or all(filled(above) < filled(row) for above in head[:start])
        if usual and below_title and filled(row) > width / 2 and not any(map(_is_value, row)):
            return start, True
    if len(head[0]) == 1:  # a bare list, whose first line may well be an entity
        first, second = (is_heading(row[0] or "") for row in (head[0], head[:2][-1]))
        words_below = min((len(words(row[0] or "")) for row in head[1:]), default=0)
        if first or second:
            return int(not first), True
        return 0, len(words(head[0][0] or "")) == 1 < words_below
    start = next(
        i for i, row in enumerate(head) if filled(row) + (row[0] is None) >= FULL_ROW * width
    )
    named = any(name_rank(cell) or _plain(cell) in ID_NAMES for cell in head[start] if cell)
    return start, named or not _is_data(head[start], head[start + 1 :])


def assign_roles(path: Path, table: pl.DataFrame, reading: Reading) -> dict[str, Role | None]:
    """None for a column whose values are to decide between text, number and date."""
    told = {name: reading.options.role(reading.side, name) for name in table.columns}
    roles = {name: told[name] or _role(table[name]) for name in table.columns}
    ids = [name for name in told if told[name] == "id"]
    if len(ids) > 1:
        raise InputError(f"{path}: only one column can be the id, not {examples(ids)}.")
    free = [name for name in table.columns if not roles[name] and table[name].dtype == pl.String]
    if not ids and (found := _id_column(table, free)):
        roles[found] = "id"
    for name in free:  # the order of rows is no evidence
        if not roles[name] and _is_row_number(table[name]):
            roles[name] = "skip"
            reading.note(path, f'column "{name}" only numbers the rows, and is skipped.')
    return roles


def natural_key(table: pl.DataFrame, names: list[str]) -> str | None:
    """For a table without ids: a code or a name that tells every row apart."""
    codes = [name for name in names if (CODE_WORDS - CONTACT_WORDS) & set(words(name)[-1:])]
    labels = by_name_rank([name for name in names if name_rank(name)])
    texts = [name for name in names if values_of(table[name]).str.contains(r"\p{L}").all()]
    codes += [n for n in table.columns[:1] if n in texts and _is_code(table[n])]
    others = filter(None, [most_name_like(table, texts)])
    keys = (table[name] for name in (*codes, *labels, *others))
    return next((key.name for key in keys if _is_key(key) and not key.has_nulls()), None)


def most_name_like(table: pl.DataFrame, names: list[str]) -> str | None:
    """Of these text columns, the one whose values are most often distinct, wordy and short."""

    def score(name: str) -> float:
        texts = values_of(table[name]).unique()
        fit = int(texts.str.contains(r"^[^@/]*\p{L}[\p{L} ]").sum()) + len(texts) / 10
        length = int(texts.str.len_chars().sum()) / max(len(texts), 1)
        named = 4 if set(NAME_WORDS) & set(words(name)) else 2 if _plain(name) in THING_WORDS else 1
        return named * fit * min(1, LONGEST_NAME / max(length, 1))

    return max((name for name in table.columns if name in names), key=score, default=None)


def values_of(column: pl.Series) -> pl.Series:
    """Every value in a column that may hold lists."""
    values = column.explode() if isinstance(column.dtype, pl.List) else column
    return values.drop_nulls().cast(pl.String)


def _role(column: pl.Series) -> Role | None:
    parts = set(words(column.name))
    if column.dtype == pl.Binary:
        return "picture"
    if _is_vector(column, named=bool(parts & VECTOR_WORDS)):
        return "text_vector" if parts & TEXT_WORDS else "picture_vector"
    if _plain(column.name) in TYPE_NAMES:
        return "type"
    values = values_of(column)
    pictures = is_picture(values, named=bool(parts & PICTURE_WORDS)).sum()
    return "picture" if pictures > len(values) / 2 and _plain(column.name) != "id" else None


def _is_vector(column: pl.Series, named: bool) -> bool:
    cells = column.drop_nulls().head(10).to_list()
    texts = [" ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in cells]
    fewest = 2 if named else SHORTEST_VECTOR
    numbers = rf"\[?\s*(?:[-+]?[\d.]+(?:e[-+]?\d+)?(?:[\s,;]+|\]?$)){{{fewest},}}\]?"
    return bool(texts) and all(re.fullmatch(numbers, text) and "." in text for text in texts)


def _id_column(table: pl.DataFrame, names: list[str]) -> str | None:
    names = [name for name in names if table[name].count()]
    named = [name for wanted in ID_NAMES for name in names if _plain(name) == wanted]
    likely = [name for name in names if "id" in words(name)[:1] + words(name)[-1:]]
    likely += [name for name in names if _plain(name) in ROW_NUMBER_NAMES and name[:1] != "#"]
    likely += [n for n in names if n == "#1" and table.width > 1 and _is_code(table[n])]
    likely += [name for name in names if _is_row_number(table[name])]
    sure = [
        name for name in named if _plain(name) in ID_NAMES[:2] or _is_key(table[name], DISTINCT_IDS)
    ]
    return next(iter(sure + [name for name in likely if _is_key(table[name], DISTINCT_IDS)]), None)


def _is_key(column: pl.Series, share: float = 1) -> bool:
    return column.dtype == pl.String and column.drop_nulls().n_unique() >= share * len(column)


def _is_code(column: pl.Series) -> bool:
    return bool(values_of(column).str.contains(r"^\S*\d\S*$|^\w+://\S+$").all())


def _is_row_number(column: pl.Series) -> bool:
    numbers = column.cast(pl.Int64, strict=False)
    counts_up = numbers.count() == len(column) > 1 and (numbers.diff().drop_nulls() == 1).all()
    named = _plain(column.name) in ROW_NUMBER_NAMES
    return counts_up and (named or (numbers[0] in (0, 1) and len(column) >= SHORTEST_COUNT))


def _is_data(row: Cells, below: list[Cells]) -> bool:
    """It holds values, other than a run of years, or starts with a code like those below it."""
    found = [cell for cell in row if cell and _is_value(cell)]
    years = [int(cell) for cell in found if re.fullmatch(r"(19|20)\d\d", cell)]
    if len(years) == len(found) > 1 and all(0 < b - a <= 10 for a, b in pairwise(years)):
        return all(re.fullmatch(r"(19|20)\d\d", other[-1] or "") for other in below)
    shapes = {shape(other[0] or "") for other in (row, *below)}
    return bool(found) or (bool(below) and len(shapes) == 1 and "9" in shapes.pop())


def _is_value(cell: str | None) -> bool:
    return bool(cell and (re.fullmatch(r"-?[\d.,]+|\w+://.*", cell) or read_date(cell)))


def _plain(name: str) -> str:
    return " ".join(words(re.sub(r"^#\d+$", "", name)))
