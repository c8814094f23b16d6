"""Finds entities by label or id, and ids that are close to a mistyped one."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.live import tables
from moalign.model.live.changes import Key
from moalign.model.live.overlay import Overlay

MAX_QUERY = 200  # characters that count
MAX_WORDS = 8  # each costs a scan
MIN_SIMILARITY = 0.6  # of a near spelling: two slips in five characters
CHUNK = 20_000  # rapidfuzz holds the interpreter lock, and this many take a few milliseconds

Found = list[tuple[tuple[float, ...], str]]  # ids, each after its sort key


class Finder:
    """Scans folded copies of the ids and labels, which needs no index even at a million."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self._tables = [_searchable(graph.entities.filter("alignable")) for graph in graphs]

    def entities(self, live: Overlay, text: str, sides: Sequence[Side], limit: int) -> list[Key]:
        """Those whose label or id holds the text; failing that, labels spelled nearly like it."""
        return self._best(live, _containing, text, sides, limit) or self._best(
            live, partial(_resembling, "name"), text, sides, limit
        )

    def labelled(self, live: Overlay, text: str, side: Side, limit: int) -> list[str]:
        return [id for _, id in self._best(live, _named, text, [side], limit)]

    def near_ids(self, live: Overlay, id: str, sides: Sequence[Side], limit: int) -> list[str]:
        """What an unknown id may have meant: a slip of the hand, a part of an id, or a label."""
        keys = self._best(live, partial(_resembling, "code"), id, sides, limit)
        if len(keys) < limit:
            keys += self._best(live, _containing, id, sides, limit)
        return list(dict.fromkeys(id for _, id in keys))[:limit]

    def _best(
        self,
        live: Overlay,
        scan: Callable[[pl.DataFrame, str, int], Found],
        text: str,
        sides: Sequence[Side],
        limit: int,
    ) -> list[Key]:
        query = str(pl.select(folded(pl.lit(text))).item())
        found = []
        for side in sides if query else ():
            table = self._tables[side]
            if changed := [id for own, id in live.changed if own is side]:
                table = table.filter(~pl.col("id").is_in(changed))
            if live.added:
                table = pl.concat([table, _searchable(tables.added(live, side))])
            found += [(id != text, order, side, id) for order, id in scan(table, query, limit)]
        return [(side, id) for _, _, side, id in sorted(found)[:limit]]


def _searchable(entities: pl.DataFrame) -> pl.DataFrame:
    """`id`, and the forms of it and of `label` that queries are compared with."""
    return entities.select("id", code=folded(pl.col("id")), name=folded(pl.col("label")))


def _named(table: pl.DataFrame, query: str, limit: int) -> Found:
    return [((), id) for id in table["id"].filter(table["name"] == query).head(limit)]


def _containing(table: pl.DataFrame, query: str, limit: int) -> Found:
    """The labels that hold every word, and the ids that hold the query: closest fit first."""
    query = query[:MAX_QUERY]
    code, name, words = pl.col("code"), pl.col("name"), query.split(" ")[:MAX_WORDS]
    in_name = pl.all_horizontal(name.str.contains(word, literal=True) for word in words)
    tier = (
        pl.when(code == query).then(0)
        .when(name == query).then(1)
        .when(name.str.starts_with(query)).then(2)
        .when(name.str.contains(f" {query}", literal=True)).then(3)
        .when(in_name).then(4)
        .otherwise(5)
    )  # fmt: skip
    best = (
        table.lazy()
        .filter(in_name | code.str.contains(query, literal=True))
        .select(
            tier=tier, length=pl.when(in_name).then(name).otherwise(code).str.len_bytes(), id="id"
        )
        .sort("tier", "length", "id")
        .head(limit)
    )
    return [((tier, length), id) for tier, length, id in best.collect().iter_rows()]


def _resembling(column: str, table: pl.DataFrame, query: str, limit: int) -> Found:
    """The rows where a column is spelled most nearly like the query."""
    query, length = query[:MAX_QUERY], pl.col(column).str.len_chars()
    table = table.filter(
        length.is_between(len(query) * MIN_SIMILARITY, len(query) / MIN_SIMILARITY)
    )
    found: Found = []
    for chunk in table.iter_slices(CHUNK):
        choices: Sequence[str] = chunk[column].to_list()
        cutoff = found[-1][0][0] if len(found) == limit else 1 - MIN_SIMILARITY
        near = process.extract(
            query, choices, scorer=OSA.normalized_distance, limit=limit, score_cutoff=cutoff
        )
        found = sorted([*found, *(((gap,), chunk["id"][row]) for _, gap, row in near)])[:limit]
    return found


def folded(text: pl.Expr) -> pl.Expr:
    """Without case, accents, underscores or repeated spaces."""
    plain = text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}", "")
    return plain.str.replace_all(r"[\s_]+", " ").str.strip_chars()
