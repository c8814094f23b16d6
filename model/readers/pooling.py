"""Makes one Graph of several, in which duplicates can be looked for."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import polars as pl

from moalign.index.schema import no_rows
from moalign.model.compute.arrays import Ints
from moalign.model.errors import InputError
from moalign.model.graph.graph import Attribute, Graph
from moalign.model.graph.original import Original
from moalign.model.graph.pool import QUALIFIED, Pool
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph, tables_of
from moalign.model.readers.files import stem_and_format
from moalign.model.readers.ids import GLOBAL_ID
from moalign.model.readers.values import as_text


def source_names(paths: Sequence[Path]) -> list[str]:
    """The files' names; or their folders', if only those differ; or else numbered."""
    whole = [path.absolute() for path in paths]
    stems = [path.name[: len(stem_and_format(path)[0])].strip("`") for path in whole]
    numbered = [f"{stem}{number}" for number, stem in enumerate(stems, 1)]
    options = stems, [path.parent.name for path in whole], numbered
    names = next((each for each in options if len(set(each)) == len(paths)), numbered)
    return [name.replace(":", "_") for name in names]


def pooled(
    names: Sequence[str], graphs: Sequence[Graph], originals: Sequence[Original]
) -> tuple[Graph, Original, Pool]:
    members = _members(names, graphs)
    pool = Pool(tuple(names), pl.concat(members))
    if len(graphs) == 1:
        return graphs[0], originals[0], pool
    attributes: dict[str, Attribute] = {}
    parts = [
        _renamed(tables_of(graph, own["id"]), name, attributes)
        for name, graph, own in zip(names, graphs, members, strict=True)
    ]
    kinds = (field.name for field in fields(Tables) if field.name != "attributes")
    tables = {kind: _stacked(kind, [getattr(part, kind) for part in parts]) for kind in kinds}
    graph = build_graph(Tables(**tables, attributes=attributes), Side.LEFT)
    return graph, _original(originals, members), pool


def shared_iris(graph: Graph, pool: Pool) -> Ints:
    """[pairs, 2]: the entities that two sources give under one IRI."""
    pairs = (
        pool.members.filter(pl.col("own_id").str.contains(GLOBAL_ID))
        .with_columns(first=pl.col("id").first().over("own_id"))
        .filter(pl.col("id") != pl.col("first"))
    )
    return np.sort(np.stack([graph.numbers(pairs["first"]), graph.numbers(pairs["id"])], axis=1))


def _members(names: Sequence[str], graphs: Sequence[Graph]) -> list[pl.DataFrame]:
    """If any id is in two sources, all take their source's name. An IRI does only if it must."""
    everyone, own = pl.concat(graph.entities["id"] for graph in graphs), pl.col("id")
    shared = everyone.filter(everyone.is_duplicated())
    is_unclear = own.is_in(shared.implode())
    if not shared.str.contains(GLOBAL_ID).all():
        is_unclear |= ~own.str.contains(GLOBAL_ID)
    return [
        graph.entities.select(
            id=pl.when(is_unclear).then(QUALIFIED.format(source=name, id="") + own).otherwise(own),
            source=pl.lit(name),
            own_id=own,
        )
        for name, graph in zip(names, graphs, strict=True)
    ]


def _renamed(tables: Tables, source: str, attributes: dict[str, Attribute]) -> Tables:
    """Adds its attributes. One that is written unlike its namesake there takes another name."""
    renamed = {}
    for name, how in tables.attributes.items():
        known = attributes.get(name, how)
        if known.is_value and how.is_value and known != how:
            renamed[name] = f"{name} ({source})"
            attributes[renamed[name]] = how
        else:  # what is text in one source is text in all
            attributes[name] = how if known.is_value or how.kind == "label" else known
    return replace(tables, facts=tables.facts.with_columns(pl.col("attribute").replace(renamed)))


def _stacked(kind: str, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    filled = [table for table in tables if table.height] or tables[:1]
    if any(table.schema != filled[0].schema for table in filled):
        what = kind.replace("_", " ")
        raise InputError(f"The sources' {what} differ in length. Make all with the same model.")
    return pl.concat(filled)


def _original(originals: Sequence[Original], members: Sequence[pl.DataFrame]) -> Original:
    """The tables under each other. A column whose types differ becomes text, if it can."""
    given = [(o.rows, own) for o, own in zip(originals, members, strict=True) if o.rows.height]
    roles = {name: role for each in reversed(originals) for name, role in each.roles.items()}
    if not given:
        return Original(roles, no_rows())
    ids = pl.concat(rows["id"].replace_strict(own["own_id"], own["id"]) for rows, own in given)
    tables = [rows["row"].struct.unnest() for rows, _ in given]
    types = {name: dtype for table in tables for name, dtype in table.schema.items()}
    mixed = {name for table in tables for name in table.columns if table[name].dtype != types[name]}

    def alike(table: pl.DataFrame) -> pl.DataFrame:
        unlike = [table[name] for name in table.columns if name in mixed]
        return table.with_columns(
            pl.Series(column.name, map(as_text, column.to_list()), pl.String) for column in unlike
        )

    rows = pl.concat(map(alike, tables), how="diagonal")
    return Original(roles, pl.DataFrame({"id": ids, "row": rows.to_struct()}))
