"""Makes a Graph from plain tables that are keyed by id."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.graph.graph import Attribute, Graph, categories, name_parts
from moalign.model.graph.names import by_name_rank
from moalign.model.graph.sides import Side
from moalign.model.readers.attributes import infer_attributes, read_facts
from moalign.model.readers.files import Reading
from moalign.model.readers.order import content_order

NO_VECTORS = pl.Array(pl.Float32, 1)


def _empty(*names: str) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(names, pl.String))


def _no_vectors() -> pl.DataFrame:
    return pl.DataFrame(schema={"id": pl.String, "vector": NO_VECTORS})


@dataclass(frozen=True)
class Tables:
    """What a reader found, in any order and with any repeats. Every id in it is an entity."""

    entities: pl.DataFrame = field(default_factory=lambda: _empty("id"))
    """`id`; if wanted, `alignable` and a `label` to show, which is no evidence."""
    edges: pl.DataFrame = field(default_factory=lambda: _empty("head", "relation", "tail"))
    facts: pl.DataFrame = field(default_factory=lambda: _empty("id", "attribute", "text"))
    types: pl.DataFrame = field(default_factory=lambda: _empty("id", "type"))
    pictures: pl.DataFrame = field(default_factory=lambda: _empty("id"))
    """`id`, and `path` or `data`."""
    picture_vectors: pl.DataFrame = field(default_factory=_no_vectors)
    """`id`, `vector`."""
    text_vectors: pl.DataFrame = field(default_factory=_no_vectors)
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """How to read the facts. Those left out are worked out from their names and values."""


def build_graph(tables: Tables, side: Side) -> Graph:
    """Reads the values, and numbers the entities in an order that comes from their content."""
    unknown = tables.facts.filter(~pl.col("attribute").is_in(list(tables.attributes)))
    attributes = {**infer_attributes(Path(), unknown, Reading()), **tables.attributes}
    facts = read_facts(tables.facts, attributes)
    owned = {
        "facts": facts.select("id", _enum(facts["attribute"]), "text", "number"),
        "types": tables.types.select("id", _enum(tables.types["type"])),
        "pictures": _with_digests(tables.pictures),
        "picture_vectors": tables.picture_vectors.select("id", "vector"),
        "text_vectors": tables.text_vectors.select("id", "vector"),
    }
    ends = tables.edges["head"], tables.edges["tail"]
    ids, (head, tail, *owners) = _numbered(
        *ends, *(table["id"] for table in (*owned.values(), tables.facts, tables.entities))
    )
    edges = pl.DataFrame({"head": head, "relation": _enum(tables.edges["relation"]), "tail": tail})
    edges = edges.unique()
    owned = {
        name: _distinct(table.select(owner.alias("entity"), pl.exclude("id")))
        for (name, table), owner in zip(owned.items(), owners, strict=False)
    }
    order = content_order(ids, edges, list(owned.values()), side)
    place = pl.Series(np.argsort(order), dtype=pl.Int32)
    edges = edges.with_columns(head=place.gather(edges["head"]), tail=place.gather(edges["tail"]))
    owned = {
        name: table.with_columns(entity=place.gather(table["entity"])).sort(_keys(table)).rechunk()
        for name, table in owned.items()
    }
    used = {name: attributes[name] for name in categories(owned["facts"]["attribute"])}
    entities = _entities(ids.gather(order), tables.entities, owned["facts"], used)
    return Graph(entities, edges.sort(edges.columns).rechunk(), attributes=used, **owned)


def tables_of(graph: Graph, ids: pl.Series) -> Tables:
    """The inverse of `build_graph`, with these `ids` for its entities."""

    def keyed(table: pl.DataFrame, *ends: str) -> pl.DataFrame:
        table = table.with_columns(ids.gather(table[end]).alias(end) for end in ends)
        return table.cast({pl.Enum: pl.String}).rename({"entity": "id"}, strict=False)

    return Tables(
        entities=graph.entities.with_columns(id=ids),
        edges=keyed(graph.edges, "head", "tail"),
        facts=keyed(graph.facts.drop("number"), "entity"),
        types=keyed(graph.types, "entity"),
        pictures=keyed(graph.pictures, "entity"),
        picture_vectors=keyed(graph.picture_vectors, "entity"),
        text_vectors=keyed(graph.text_vectors, "entity"),
        attributes=graph.attributes,
    )


def digest_of(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()


def _numbered(*columns: pl.Series) -> tuple[pl.Series, list[pl.Series]]:
    """The distinct ids in no set order, and each column as places among them."""
    names = pl.Categorical(pl.Categories.random())  # hashes each id once
    coded = [column.cast(names).alias("id") for column in columns]
    distinct = pl.concat(coded).unique()
    codes = distinct.to_physical().to_numpy()
    place = np.zeros(codes.max(initial=0) + 1, np.int32)
    place[codes] = np.arange(len(codes))
    return distinct.cast(pl.String), [pl.Series(place[c.to_physical().to_numpy()]) for c in coded]


def _enum(names: pl.Series) -> pl.Series:
    return names.cast(pl.Enum(names.unique().cast(pl.String).sort()))


def _keys(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in ("number", "path", "data", "vector")]


def _distinct(table: pl.DataFrame) -> pl.DataFrame:
    """One of each fact, type and picture, and one vector an entity, whatever the row order."""
    if "vector" in table.columns and table["entity"].is_unique().all():
        return table
    if "vector" in table.columns or "path" in table.columns:
        table = table.sort(pl.col("vector" if "vector" in table.columns else "path").hash())
    return table.unique(_keys(table), keep="first")


def _with_digests(pictures: pl.DataFrame) -> pl.DataFrame:
    blank = _empty("id", "digest", "path").with_columns(data=pl.lit(None, pl.Binary))
    pictures = pl.concat([blank, pictures], how="diagonal_relaxed")
    digests = [
        digest or digest_of(Path(path).read_bytes() if data is None else data)
        for _, digest, path, data in pictures.iter_rows()
    ]
    return pictures.with_columns(digest=pl.Series(digests, dtype=pl.String))


def _entities(
    ids: pl.Series, given: pl.DataFrame, facts: pl.DataFrame, attributes: Mapping[str, Attribute]
) -> pl.DataFrame:
    """A label that was given comes first, then the value of the most name-like attribute."""
    ranked = by_name_rank([name for name, how in attributes.items() if how.kind == "label"])
    names = (
        facts.filter(pl.col("attribute").is_in(ranked))
        .sort(pl.col("attribute").cast(pl.String).cast(pl.Enum(ranked)), maintain_order=True)
        .unique("entity", keep="first")
    )
    if parts := name_parts(attributes):
        in_order = pl.col("attribute").cast(pl.String).cast(pl.Enum(parts))
        firsts = facts.filter(pl.col("attribute").is_in(parts)).unique(
            ["entity", "attribute"], keep="first"
        )
        whole = firsts.group_by("entity").agg(pl.col("text").sort_by(in_order).str.join(" "))
        names = pl.concat([whole, names["entity", "text"]]).unique("entity", keep="first")
    name = pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    blank = _empty("id", "label").with_columns(alignable=pl.lit(True))
    given = pl.concat([blank, given], how="diagonal_relaxed").unique("id", keep="first")
    return (
        ids.to_frame()
        .join(given, on="id", how="left", maintain_order="left")
        .with_columns(
            pl.col("label").fill_null(name.scatter(names["entity"], names["text"])),
            pl.col("alignable").fill_null(True),
        )
    )
