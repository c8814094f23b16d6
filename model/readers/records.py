"""Between a Graph and single entities as users describe them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moalign.model.errors import InputError
from moalign.model.graph.graph import Graph, rows_about
from moalign.model.graph.record import Ignored, Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.readers.build import build_graph, digest_of, tables_of
from moalign.model.readers.people import split_name
from moalign.model.readers.values import is_missing, read_value, tidy

MAX_LABEL = 200  # characters; `text` may be a whole description
UNNAMED_RELATION = "related_to"
VECTOR_FIELDS = {"picture_vector": "image_vector", "text_vector": "text_vector"}

Rows = dict[str, list[tuple[Any, ...]]]  # by the name of a Graph's table


def graph_of(records: Sequence[Record], like: Graph) -> tuple[Graph, list[list[Ignored]]]:
    """The records, in order and without edges, in the vocabulary of `like`; and the misfits."""
    rows: Rows = {name: [] for name in like.blanks}
    ignored = [
        [
            *_add_facts(rows, entity, record, like),
            *_add_types(rows, entity, record, like),
            *_add_vectors(rows, entity, record, like),
        ]
        for entity, record in enumerate(records)
    ]
    for entity, record in enumerate(records):
        pictures = {digest_of(data): data for data in record.pictures}
        rows["pictures"] += [(entity, key, None, pictures[key]) for key in sorted(pictures)]
    tables = {name: _table(found, *like.blanks[name]) for name, found in rows.items()}
    return Graph(attributes=like.attributes, **tables), ignored


def record_of(graph: Graph, entity: int) -> Record:
    """All that the graph knows of an entity. Its names are among its attributes."""
    attributes: dict[str, tuple[str, ...]] = {}
    for _, name, text, _ in rows_about(graph.facts, "entity", entity).iter_rows():
        attributes[name] = (*attributes.get(name, ()), text)
    ids = graph.entities["id"]
    out, into = (
        rows_about(graph.edges, "head", entity),
        rows_about(graph.edges_by_tail, "tail", entity),
    )
    tails = zip(ids.gather(out["tail"]), out["relation"].to_list(), strict=True)
    heads = zip(ids.gather(into["head"]), into["relation"].to_list(), strict=True)
    pictures = []
    for _, _, path, data in rows_about(graph.pictures, "entity", entity).iter_rows():
        with suppress(OSError):  # a bundle outlives its input files
            pictures += [data] if data else [Path(path).read_bytes()] if path else []
    picture_vector, text_vector = (
        next(map(tuple, rows_about(table, "entity", entity)["vector"].to_list()), None)
        for table in (graph.picture_vectors, graph.text_vectors)
    )
    return Record(
        neighbours=(
            *(Neighbour(id, relation, "out") for id, relation in tails),
            *(Neighbour(id, relation, "in") for id, relation in heads),
        ),
        attributes=attributes,
        types=tuple(rows_about(graph.types, "entity", entity)["type"].to_list()),
        pictures=tuple(pictures),
        picture_vector=picture_vector,
        text_vector=text_vector,
    )


def edited(
    graph: Graph, side: Side, added: Mapping[str, Record], removed: Collection[str]
) -> Graph:
    """The graph without `removed`, and with `added` in place of any entities of the same ids."""
    if not added and not removed:
        return graph
    tables, gone = tables_of(graph, graph.entities["id"]), [*removed, *added]
    changes: dict[str, Any] = {}
    for name, rows in _added_rows(graph, added, set(removed) - set(added)).items():
        old: pl.DataFrame = getattr(tables, name)
        kept = old.filter(~pl.col(key).is_in(gone) for key in ("id", "head", "tail") if key in old)
        changes[name] = pl.concat([kept, _table(rows, old.clear(), old.schema)])
    return build_graph(replace(tables, **changes), side)


def _added_rows(graph: Graph, added: Mapping[str, Record], removed: set[str]) -> Rows:
    """Unlike `graph_of`, it keeps unknown attributes and types: training can learn them."""
    rows: Rows = {name: [] for name in graph.blanks}
    for id, record in added.items():
        rows["entities"].append((id, None, True))
        for name, texts in described(record, graph):
            rows["facts"] += [(id, graph.attribute_named(name) or name, text) for text in texts]
        rows["types"] += [(id, [*graph.types_named(name), name][0]) for name in record.types]
        rows["pictures"] += [(id, None, None, data) for data in record.pictures]
        _add_vectors(rows, id, record, graph)
        for other in record.neighbours:
            if other.id in added or (
                other.id not in removed and graph.number(other.id) is not None
            ):
                head, tail = (other.id, id) if other.direction == "in" else (id, other.id)
                rows["edges"].append((head, other.relation or UNNAMED_RELATION, tail))
    return rows


def described(record: Record, like: Graph) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A record's attributes, with its `text` under those that name the graph's entities."""
    if record.text and like.name_parts:
        parts = zip(like.name_parts, split_name(record.text), strict=True)
        yield from ((name, (part,)) for name, part in parts if part)
    elif record.text:
        yield like.main_attribute or "name", (record.text,)
    yield from record.attributes.items()


def label_of(record: Record, like: Graph) -> str | None:
    values = {like.attribute_named(name): texts for name, texts in record.attributes.items()}
    names = (values.get(name) for name in like.name_parts or [like.main_attribute] if name)
    label = record.text or " ".join(texts[0] for texts in names if texts)
    return label[:MAX_LABEL] or None


def _add_facts(rows: Rows, entity: int, record: Record, like: Graph) -> list[Ignored]:
    ignored = []
    if record.text and like.main_attribute is None:
        ignored.append(Ignored("text", record.text, "this graph has no text"))
        record = replace(record, text=None)
    facts = set()
    for given, texts in described(record, like):
        if (name := like.attribute_named(given)) is None:
            ignored.append(Ignored("attributes", given, "this graph has no such attribute"))
            continue
        how = like.attributes[name]
        kept = [text for text in map(tidy, texts) if not is_missing(text, how)]
        facts |= {(entity, name, text, read_value(text, how)) for text in kept}
    rows["entities"].append((str(entity), label_of(record, like), True))
    rows["facts"] += sorted(facts)
    return ignored


def _add_types(rows: Rows, entity: int, record: Record, like: Graph) -> list[Ignored]:
    found = {given: like.types_named(given) for given in record.types}
    rows["types"] += sorted({(entity, names[0]) for names in found.values() if names})
    unknown = [given for given, names in found.items() if not names]
    return [Ignored("type", given, "this graph has no such type") for given in unknown]


def _add_vectors(rows: Rows, entity: int | str, record: Record, like: Graph) -> list[Ignored]:
    ignored = []
    for name, field in VECTOR_FIELDS.items():
        vector, given = getattr(record, name), getattr(like, name + "s")["vector"]
        if vector is None:
            continue
        if given.is_empty():
            reason = "this graph was trained without such vectors"
            ignored.append(Ignored(field, f"{len(vector)} numbers", reason))
        elif len(vector) != given.dtype.size or not np.abs(vector).max() < 1e30:
            raise InputError(f"{field} must hold {given.dtype.size} finite numbers.", field)
        else:
            rows[name + "s"].append((entity, list(vector)))
    return ignored


def _table(rows: list[tuple[Any, ...]], blank: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    if not rows:
        return blank
    columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
    return pl.DataFrame([pl.Series(name, values, dtype) for (name, dtype), values in columns])
