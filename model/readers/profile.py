"""A Graph in a few lines, for someone to check that it was read rightly."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from moalign.model.graph.graph import Graph
from moalign.model.graph.names import local_name
from moalign.model.readers.field_kinds import field_kinds
from moalign.model.readers.options import Role
from moalign.model.readers.values import date_of

SAMPLES = 3
SAMPLE_LENGTH = 28


class ColumnProfile(NamedTuple):
    name: str
    role: str
    values: int
    samples: str


def counts(graph: Graph) -> dict[str, int]:
    alignable = int(graph.entities["alignable"].sum())
    return {
        "entities": len(graph),
        "to be aligned": alignable if alignable < len(graph) else 0,
        "edges": graph.edges.height,
        "values": graph.facts.height,
        "pictures": graph.pictures.height,
        "picture vectors": graph.picture_vectors.height,
        "text vectors": graph.text_vectors.height,
    }


def commonest(names: pl.Series, count: int = 8) -> str:
    uses = names.alias("name").value_counts().sort("count", "name", descending=[True, False])
    shown = [f"{local_name(name)} {number:,}" for name, number in uses.head(count).iter_rows()]
    return ", ".join(shown + ["..."] * (uses.height > count))


def column_profiles(graph: Graph, roles: Mapping[str, Role]) -> list[ColumnProfile]:
    """A table's columns in their order, then other attributes by use, with borrowed ones last."""
    found, kinds = {}, field_kinds(graph)
    facts = graph.facts.group_by("attribute").agg(pl.len(), pl.col("text", "number").head(SAMPLES))
    borrowed = [name for name, how in graph.attributes.items() if how.borrowed]
    facts = facts.sort(pl.col("attribute").is_in(borrowed), -pl.col("len").cast(int), "attribute")
    for name, count, texts, numbers in facts.iter_rows():
        how = graph.attributes[name]
        detail = "borrowed" if how.borrowed else kinds.get(name)
        role = f"{how.kind} ({detail})" if detail else how.kind
        samples = " | ".join(
            _sample(*each, how.kind == "date") for each in zip(texts, numbers, strict=True)
        )
        found[name] = ColumnProfile(local_name(name), role, count, samples)
    paths = graph.pictures["path"].head(SAMPLES).drop_nulls()
    others: dict[Role, tuple[int, list[str]]] = {
        "id": (len(graph), graph.entities["id"].head(SAMPLES).to_list()),
        "type": (graph.types.height, graph.types["type"].head(SAMPLES).to_list()),
        "picture": (graph.pictures.height, [Path(path).name for path in paths]),
        "picture_vector": (graph.picture_vectors.height, []),
        "text_vector": (graph.text_vectors.height, []),
    }
    columns = []
    for name, role in roles.items():
        count, texts = others.get(role, (0, []))
        other = ColumnProfile(local_name(name), role, count, " | ".join(map(_sample, texts)))
        columns.append(found.pop(name, other))
    return columns + list(found.values())


def _sample(text: str, number: float | None = None, is_date: bool = False) -> str:
    """The text, and the number or date that was read from it unless that is plain to see."""
    shown = text if len(text) <= SAMPLE_LENGTH else text[: SAMPLE_LENGTH - 3] + "..."
    if number is None or text.removesuffix(".0") == repr(number).removesuffix(".0"):
        return shown
    read = date_of(number) if is_date else f"{number:.10g}"
    return shown if read == text else f"{shown} = {read}"
