"""A table with a row for each edge, beside a table of entities or as a whole graph."""

import re
from pathlib import Path

import polars as pl

from moalign.model.errors import InputError, argument
from moalign.model.graph.names import words
from moalign.model.readers.attributes import infer_attributes, unified
from moalign.model.readers.build import Tables
from moalign.model.readers.columns import DISTINCT_IDS
from moalign.model.readers.delimited import SEPARATORS
from moalign.model.readers.files import Reading
from moalign.model.readers.ids import resolve, shape
from moalign.model.readers.records import UNNAMED_RELATION
from moalign.model.readers.tables import EDGE_NAMES, Cells, filled, read_table
from moalign.model.readers.values import read_date

SAMPLE = 50  # triples of each relation, which tell whether it is an attribute
# Under both shares, of tails that are heads too and that look like ids, tails are values.
LINKED_TAILS, ID_SHAPED_TAILS = 0.2, 0.5
NAMES = {
    "head": "(head|source|src|from|subject|subj|start|h|s|(entity|node|id) ?1)( id| entity| node)?",
    "relation": "(relation|relationship|rel|predicate|pred|property|edge|type|label|r|p)"
    "( id| type| name)?",
    "tail": "(tail|target|dst|to|object|obj|end|t|o|(entity|node|id) ?2)( id| entity| node)?",
}


def read_edges(path: Path, ids: pl.Series, reading: Reading) -> pl.DataFrame:
    """`head`, `relation`, `tail`. `ids` are those of the table of entities, if there is one."""

    def find_header(head: list[Cells]) -> tuple[int, bool]:
        named = next((i for i, row in enumerate(head) if _named(row)), None)
        if named is not None:
            return named, True
        width = min(3, max(map(filled, head)))
        known = [resolve(pl.Series(row, dtype=pl.String), ids).count() for row in head]
        start = next(i for i, row in enumerate(head) if filled(row) >= width)
        first = next((i for i, count in enumerate(known) if count), 0)
        # Under a header of unknown words, both ends of most rows are entities.
        if start == first - 1 and known.count(0) == first and filled(head[start]) > 1:
            return start, True
        return start, False

    table = read_table(path, reading, find_header, SEPARATORS + " ", (*EDGE_NAMES, "links"))
    if table.is_empty():
        reading.note(path, "it holds no edges.")
        return Tables().edges
    edges = _edges(path, table, ids, reading)
    if ids.is_empty():
        return edges
    ends = pl.concat([edges["head"], edges["tail"]]).unique().sort()
    found = resolve(ends, ids)
    if not found.count():
        raise InputError(
            f'{path}: none of its ids, such as "{ends[0]}", is in the table of entities, which has '
            f'"{ids[0]}". If the wrong column was taken for the id, {argument("roles")} can give '
            "another the role id."
        )
    reading.report(path, "ids that have no row, added as entities", ends.filter(found.is_null()))
    changed = found != ends
    reading.report(path, "ids matched despite their spelling", ends.filter(changed))
    respell = pl.col("head", "tail").replace(ends.filter(changed), found.filter(changed))
    return edges.with_columns(respell)


def as_triples(table: pl.DataFrame) -> pl.DataFrame | None:
    """The table of a file that is a whole graph, if it has a row for each triple and not entity."""
    names = tuple(table.columns)
    if (parts := _named(names)) and (len(parts), table.width) in ((2, 2), (3, 3), (3, 4)):
        return None if _is_period(table[parts["head"]]) else table
    if table.dtypes != [pl.String] * 3:
        return None
    heads, relations, tails = table
    if heads.name != "#1":  # what was taken for a header may be the first triple
        ends = pl.concat([heads, tails])
        if not (relations.name in relations or heads.name in ends or tails.name in ends):
            return None
        table = pl.concat([pl.DataFrame([names], schema=table.schema, orient="row"), table])
    repeats = heads.to_frame().select(pl.all().approx_n_unique()).item() < DISTINCT_IDS * len(heads)
    repeats = repeats or tails.is_in(heads.implode()).sum() > len(tails) / 2
    if not repeats or table[:, 1].n_unique() == table.height:
        return None
    return table.rename(dict(zip(names, NAMES, strict=True)))


def read_triples(path: Path, table: pl.DataFrame, reading: Reading) -> Tables:
    """A relation whose tails are neither heads nor shaped like them is an attribute."""
    triples = _edges(path, table, pl.Series(dtype=pl.String), reading)
    chance = pl.col("head").hash(1) ^ pl.col("tail").hash(2)  # the order of rows decides nothing
    sample = triples.group_by("relation").agg(pl.col("head", "tail").bottom_k_by(chance, SAMPLE))
    heads, seen = triples["head"], sample.explode("head", "tail")
    shapes = set(map(shape, seen["head"].unique()))
    linked = set(heads.filter(heads.is_in(seen["tail"].implode())).unique())
    literal = [
        relation
        for relation, _, tails in sample.iter_rows()
        if sum(tail in linked for tail in tails) < LINKED_TAILS * len(tails)
        and sum(shape(tail) in shapes for tail in tails) < ID_SHAPED_TAILS * len(tails)
    ]
    is_fact = pl.col("relation").is_in(literal)
    facts = triples.filter(is_fact).select(id="head", attribute="relation", text="tail")
    attributes = infer_attributes(path, facts, reading)
    return Tables(edges=triples.filter(~is_fact), facts=facts, attributes=attributes)


def _edges(path: Path, table: pl.DataFrame, ids: pl.Series, reading: Reading) -> pl.DataFrame:
    table = table.select(pl.col(pl.String))
    if table.width < 2:
        raise InputError(f"{path}: an edge needs two or three columns: head, relation and tail.")
    columns = _named(tuple(table.columns))
    if not columns:
        # The two columns that hold the most ids are the ends; by default, the first and third.
        head = table.head(1000)
        places = sorted(range(table.width), key=lambda i: (i not in (0, 2), i))
        places.sort(key=lambda i: -round(2 * resolve(head[:, i], ids).count() / head.height))
        columns = {"head": table.columns[min(places[:2])], "tail": table.columns[max(places[:2])]}
    rest = [name for name in table.columns if name not in columns.values()]
    if "relation" not in columns and rest and rest[0].lower() != "weight":
        columns["relation"] = rest.pop(0)
    reading.report(path, "further columns, skipped", rest)
    edges = table.select(
        head=pl.col(columns["head"]),
        relation=pl.coalesce(columns.get("relation", pl.lit(None)), pl.lit(UNNAMED_RELATION)),
        tail=pl.col(columns["tail"]),
    )
    broken = edges.filter(pl.col("head").is_null() | pl.col("tail").is_null())
    cases = broken.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    reading.report(path, "edges that lack an end, skipped", cases)
    return edges.with_columns(unified(edges["relation"])).drop_nulls()


def _named(row: Cells) -> dict[str, str]:
    """The column of each part of an edge, if the row names both ends."""
    found = {
        part: cell
        for cell in reversed(row)
        for part, pattern in NAMES.items()
        if cell and len(cell) < 30 and re.fullmatch(pattern, " ".join(words(cell)))
    }
    return found if "head" in found and "tail" in found else {}


def _is_period(starts: pl.Series) -> bool:
    """`start` and `end`, or `from` and `to`, may be when an entity began and ended."""
    if starts.name.lower() not in ("start", "from") or starts.dtype != pl.String:
        return False
    return all(read_date(t) or re.fullmatch(r"[12]\d{3}", t) for t in starts.drop_nulls().head(50))
