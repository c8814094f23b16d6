"""Finds entities by name or id, and ids that are close to a mistyped one."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl
from anyascii import anyascii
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
WORD_SLIPS = 0.3  # of a word's characters
CHUNK = 20_000  # rapidfuzz holds the interpreter lock, and this many take a few milliseconds

Found = list[tuple[tuple[float, ...], str]]  # ids, each after its sort key


class Finder:
    """Scans folded copies of the ids and labels, which needs no index even at a million."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self._tables = [_searchable(_names(graph)) for graph in graphs]

    def entities(
        self, live: Overlay, text: str, sides: Sequence[Side], limit: int, linked: bool | None
    ) -> list[Key]:
        """Those with a name or id that holds the text; failing that, names spelled nearly so."""
        for scan in (_containing, _misspelt, partial(_resembling, "name")):
            if found := self._best(live, scan, text, sides, limit, linked):
                return found
        return []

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
        linked: bool | None = None,
    ) -> list[Key]:
        query = folded(pl.Series([text])).item()
        found = []
        for side in sides if query else ():
            table = self._tables[side]
            if changed := [id for own, id in live.changed if own is side]:
                table = table.filter(~pl.col("id").is_in(changed))
            if live.added:
                table = pl.concat(
                    [table, _searchable(tables.added(live, side).with_columns(is_label=True))]
                )
            if linked is not None:
                alone = pl.col("id").is_in(tables.unmatched(live, side)["id"].implode())
                table = table.filter(alone != linked)
            found += [(id != text, order, side, id) for order, id in scan(table, query, limit)]
        return [*dict.fromkeys((side, id) for _, _, side, id in sorted(found))][:limit]


def _names(graph: Graph) -> pl.DataFrame:
    """`id`, `label` and `is_label`: a row for each entity's label, and for each other name."""
    named = [name for name, how in graph.attributes.items() if how.kind == "label"]
    facts = graph.facts.filter(pl.col("attribute").is_in([] if graph.name_parts else named))
    others = graph.entities[facts["entity"]].with_columns(name=facts["text"])
    others = others.filter(pl.col("name").ne_missing(pl.col("label"))).drop("label")
    parts = [
        graph.entities.with_columns(is_label=True),
        others.rename({"name": "label"}).with_columns(is_label=False),
    ]
    return pl.concat(parts, how="diagonal").filter("alignable")


def _searchable(names: pl.DataFrame) -> pl.DataFrame:
    """`id`, and the forms of it and of each name that queries are compared with."""
    return names.select("id", "is_label", code=folded(names["id"]), name=folded(names["label"]))


def _named(table: pl.DataFrame, query: str, limit: int) -> Found:
    return [
        ((), id)
        for id in table["id"].filter((table["name"] == query) & table["is_label"]).head(limit)
    ]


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
        .unique("id", keep="first", maintain_order=True)
        .head(limit)
    )
    return [((tier, length), id) for tier, length, id in best.collect().iter_rows()]


def _misspelt(table: pl.DataFrame, query: str, limit: int) -> Found:
    """As `_containing`, with each unknown word taken for the nearest that some name has."""
    known = table["name"].str.extract_all(r"\w+").explode().drop_nulls().unique().to_frame("name")
    words = query[:MAX_QUERY].split(" ")[:MAX_WORDS]
    for place, word in enumerate(words):
        if not known["name"].str.starts_with(word).any():
            near = _resembling("name", known.with_columns(id="name"), word, 1)
            words[place] = near[0][1] if near and near[0][0][0] <= WORD_SLIPS else word
    return _containing(table, " ".join(words), limit)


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


def folded(texts: pl.Series) -> pl.Series:
    """Without case, accents, strokes, underscores or repeated spaces."""
    plain = texts.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}", "")
    letters = plain.str.extract_all(r"[\p{Latin}--a-z]").explode().drop_nulls().unique().to_list()
    plain = (
        plain.str.replace_many(letters, [anyascii(each) for each in letters]) if letters else plain
    )
    return plain.str.replace_all(r"[\s_]+", " ").str.strip_chars()
