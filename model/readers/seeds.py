"""Known links, from two columns or from any format that MoAlign exports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Ints
from moalign.model.errors import InputError
from moalign.model.graph.graph import Graph
from moalign.model.graph.names import words
from moalign.model.graph.original import Original
from moalign.model.graph.sides import Side
from moalign.model.readers.delimited import SEPARATORS
from moalign.model.readers.files import Reading, examples
from moalign.model.readers.ids import MADE_ID, resolve
from moalign.model.readers.mappings import read_mappings
from moalign.model.readers.options import DEFAULTS, ReadOptions
from moalign.model.readers.tables import Cells, filled, read_table

SIDE_NAMES = (  # the surest first
    ("left", "right"),
    ("ltable", "rtable"),
    ("source", "target"),
    ("subject", "object"),
    ("(entity|id) ?1", "(entity|id) ?2"),
)
VERDICT_NAMES = ("label", "match", "is match", "matching", "same", "verdict", "accepted")
CLUSTER_COLUMNS = {"cluster_id", "id"}
STRAYS = 0.02  # this share of pairs may have an unknown id that the other graph happens to use
YES, NO = ("1", "1.0", "true", "yes", "same"), ("0", "0.0", "false", "no", "different")

Known = tuple[pl.Series, pl.Series]  # the ids of the left and the right graph


@dataclass(frozen=True)
class Seeds:
    pairs: Ints
    """[n, 2] entity numbers, sorted. An entity that the file links twice is in two pairs."""
    notes: tuple[str, ...]
    hashes: dict[str, str]


def read_seeds(
    path: Path,
    graphs: tuple[Graph, Graph],
    options: ReadOptions = DEFAULTS,
    originals: Sequence[Original] = (Original(), Original()),
) -> Seeds:
    """By `originals`, rows that had no id can be named by their numbers."""
    reading = Reading(options.for_source("seeds"))
    known = _ids_in_order(graphs[0], originals[0]), _ids_in_order(graphs[1], originals[1])
    rows, sides_named = None if path in options.frames else read_mappings(path, reading), True
    if rows is None:
        rows, sides_named = _read_columns(path, known, reading)
    if rows.is_empty():
        reading.note(path, "it holds no pairs.")
        return Seeds(np.empty((0, 2), np.int64), tuple(reading.notes), reading.hashes)
    if _is_swapped(path, rows, known, sides_named):
        reading.note(path, "its right ids come first, so its columns are read swapped.")
        rows = _swapped(rows)
    found = _match(path, rows, known, reading)
    reading.report(
        path, "repeated pairs", _shown(found.filter(~pl.struct("*").is_first_distinct()))
    )
    found = found.unique()
    is_pooled = graphs[0] is graphs[1]
    for column in () if is_pooled else found:
        twice = column.filter(column.is_duplicated()).unique().sort()
        reading.report(path, f"conflicts: {column.name} ids with several partners, all kept", twice)
    pairs = np.stack([graphs[side].numbers(found[str(side)]) for side in Side], 1)
    pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1) if is_pooled else pairs
    return Seeds(np.unique(pairs, axis=0), tuple(reading.notes), reading.hashes)


def _ids_in_order(graph: Graph, original: Original) -> pl.Series:
    """That of its table's rows, if they are its entities."""
    own, rows = graph.entities["id"], original.rows["id"]
    return rows if rows.sort().equals(own.sort()) else own


def _read_columns(path: Path, known: Known, reading: Reading) -> tuple[pl.DataFrame, bool]:
    """`left` and `right`, and whether a header says which is which."""
    either = pl.concat(known)

    def find_header(head: list[Cells]) -> tuple[int, bool]:
        for start, row in enumerate(head):
            if resolve(pl.Series(row, dtype=pl.String), either).count():
                return (
                    (start - 1, True) if start and filled(head[start - 1]) > 1 else (start, False)
                )
            if _named(row) or set(row) >= CLUSTER_COLUMNS:
                return start, True
        return 0, len(head) == 1 and not re.search(r"\d\d|/", str(head[0]))  # a header alone

    table = read_table(path, reading, find_header, SEPARATORS + " ", ("seeds", "links"))
    table = table.select(pl.col(pl.String))
    if table.is_empty():
        return table, False
    if set(table.columns) >= CLUSTER_COLUMNS:
        return _pairs_in_clusters(table, known), True
    if table.width < 2:
        raise InputError(f"{path} needs two columns: a left id and a right id.")
    for column in table.select(c.name for c in table if c.count() and table.width > 2):
        verdicts = column.str.to_lowercase()
        if " ".join(words(column.name)) in VERDICT_NAMES and verdicts.is_in(YES + NO).all():
            agreed = verdicts.is_in(YES).fill_null(False)
            if denied := (~agreed).sum():
                reading.note(path, f'rows whose "{column.name}" is not a yes, skipped: {denied:,}')
            table = table.filter(agreed).drop(column.name)
            break
    names = named = _named(tuple(table.columns))
    if not names:
        # The two columns with the most distinct ids, without the row numbers that pandas adds.
        numbered = table.width > 2 and table.columns[0] == "#1" and table.columns[1] != "#2"
        names = table.columns[numbered:]
        best = sorted(names, key=lambda name: -resolve(table[name], either).count())[:2]
        names = [name for name in names if name in best]
    if len(names) < 2:
        raise InputError(f"{path} needs two columns: a left id and a right id.")
    return pl.DataFrame({"left": table[names[0]], "right": table[names[1]]}), bool(named)


def _pairs_in_clusters(table: pl.DataFrame, known: Known) -> pl.DataFrame:
    """Each entity with its cluster's first on the other side. Pairs imply all the others."""
    id, sides = pl.col("id"), [table, table]
    if not known[0].equals(known[1]):
        named = "source" in table.columns
        by_side = (
            pl.col("source") == str(s) if named else id.is_in(known[s].implode()) for s in Side
        )
        sides = [*map(table.filter, by_side)]
    elif "source" in table.columns:
        qualified = pl.col("source") + ":" + id
        sides = [
            table.with_columns(
                id=pl.when(qualified.is_in(known[0].implode())).then(qualified).otherwise(id)
            )
        ] * 2
    left, right = (sides[side].select("cluster_id", id.alias(str(side))) for side in Side)
    pairs = [
        own.join(other.unique("cluster_id", keep="first"), on="cluster_id").select("left", "right")
        for own, other in ((left, right), (right, left))[: 1 if sides[0] is sides[1] else 2]
    ]
    return pl.concat(pairs).unique()


def _named(row: Cells) -> list[str]:
    """The left and the right column, if the row names both."""
    cells = {" ".join(words(cell)): cell for cell in row if cell}
    for sides in SIDE_NAMES:
        found = [[c for c in cells if re.fullmatch(f"(id )?{side}( id)?", c)] for side in sides]
        if all(found):
            return [cells[max(names, key=len)] for names in found]  # left_id rather than left
    return []


def _is_swapped(path: Path, rows: pl.DataFrame, known: Known, sides_named: bool) -> bool:
    """Where the graphs share ids, most pairs fit either way round, and prove nothing."""
    if (straight := _is_whole(_look_up(rows, known))).all():
        return False
    turned = _is_whole(_look_up(_swapped(rows), known))
    either, gain = (straight & turned).sum(), int(turned.sum()) - int(straight.sum())
    if gain > either:
        return True
    if gain > STRAYS * rows.height and not sides_named:
        raise InputError(
            f"{path}: the graphs share ids, and it is unclear which column is the left graph's. "
            f"{examples(_shown(rows.filter(turned & ~straight)))} fit only if swapped. "
            "Add a header that names the columns left_id and right_id."
        )
    return False


def _match(path: Path, rows: pl.DataFrame, known: Known, reading: Reading) -> pl.DataFrame:
    """The pairs whose ids the graphs have, the right way round."""
    whole = _is_whole(found := _look_up(rows, known))
    other = found if whole.all() else _look_up(_swapped(rows), known)
    turned = found["left"].is_null() & found["right"].is_null() & _is_whole(other)
    reading.report(
        path, "pairs with their two ids swapped, turned round", _shown(rows.filter(turned))
    )
    if not (whole | turned).any():
        raise InputError(
            f"{path}: none of its pairs, such as {examples(_shown(rows), 1)}, is of a left and a "
            f'right entity. The graphs\' ids look like "{known[0][0]}" and "{known[1][0]}".'
        )
    for side in rows.columns:
        unknown = rows[side].filter(found[side].is_null() & ~turned).fill_null("")
        reading.report(path, f"pairs skipped for an id that the {side} graph lacks", unknown)
        respelled = rows[side].filter(
            (found[side] != rows[side]) & ~found[side].str.contains(MADE_ID)
        )
        reading.report(path, f"{side} ids matched despite their spelling", respelled)
    return pl.concat([found.filter(whole), other.filter(turned)])


def _look_up(pairs: pl.DataFrame, known: Known) -> pl.DataFrame:
    return pl.DataFrame([resolve(ids, side) for ids, side in zip(pairs, known, strict=True)])


def _is_whole(pairs: pl.DataFrame) -> pl.Series:
    return pairs["left"].is_not_null() & pairs["right"].is_not_null()


def _swapped(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.select(left="right", right="left")


def _shown(pairs: pl.DataFrame) -> pl.Series:
    return pairs["left"].fill_null("") + " = " + pairs["right"].fill_null("")
