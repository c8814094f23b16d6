"""Both graphs' rows side by side, with the columns that the user gave."""

import polars as pl

from moalign.model.graph.graph import Graph
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side
from moalign.model.live import tables
from moalign.model.live.overlay import Overlay
from moalign.model.readers.records import described

MOST_ATTRIBUTES = 100  # of a graph that was no table, which may have thousands of rare ones
SEVERAL = "; "


def joined(live: Overlay, links: pl.DataFrame) -> pl.DataFrame:
    """A row for each left entity, in its table's order, then for each right one without a link."""
    left, right = (_rows(live, side) for side in Side)
    pairs = links.select("probability", "source", id="left_id", partner="right_id")
    both = left.join(pairs, on="id", how="left", maintain_order="left").join(
        right.rename({"id": "partner"}), on="partner", how="full", maintain_order="left_right"
    )
    sides = [
        [column.alias(f"{side}_{column.name}") for column in both[str(side)].struct.unnest()]
        for side in Side
    ]
    return pl.DataFrame([*sides[0], *sides[1], both["probability"], both["source"]])


def with_clusters(live: Overlay, clusters: pl.DataFrame) -> pl.DataFrame:
    """A pool's rows as they were given, after each one's cluster, source and probability."""
    rows, pool = _rows(live, Side.LEFT), live.trained.version.pool
    assert pool
    origins = pool.origins(rows["id"]).rename({"own_id": "id"})
    own = origins.join(
        clusters, on=["source", "id"], how="left", nulls_equal=True, maintain_order="left"
    )
    own, given = own.select("cluster_id", "source", "probability"), rows["left"].struct.unnest()
    return own.hstack(given.rename({name: f"given_{name}" for name in own.columns}, strict=False))


def _rows(live: Overlay, side: Side) -> pl.DataFrame:
    """`id`, and a struct that is named after the side."""
    version = live.trained.version
    graph, given = version.graphs[side], version.originals[side].rows
    wanted = graph.entities.filter(tables.unchanged(live, side) & version.alignable[side])
    given = given.filter(pl.col("id").is_in(wanted["id"].implode()))
    others = wanted.join(given, on="id", how="anti")["id"].sort()
    ids = pl.concat([others, tables.added(live, side)["id"]])
    facts = pl.concat([_facts(graph, others), _added_facts(live, side)])
    columns = _stacked(given["row"].struct.unnest(), _pivoted(facts, ids))
    ids = pl.concat([given["id"], ids])
    if "id" not in columns or columns["id"].has_nulls():  # the table has no such column of its own
        columns = pl.DataFrame([ids, *columns.drop("id", strict=False)])
    return pl.DataFrame({"id": ids, str(side): columns.to_struct()})


def _facts(graph: Graph, ids: pl.Series) -> pl.DataFrame:
    own = [name for name, how in graph.attributes.items() if not how.borrowed]
    facts = graph.facts.filter(pl.col("attribute").is_in(own))
    texts = pl.DataFrame(
        {
            "id": graph.entities["id"].gather(facts["entity"]),
            "attribute": facts["attribute"].cast(pl.String),
            "text": facts["text"],
        }
    )
    return texts.filter(pl.col("id").is_in(ids.implode()))


def _added_facts(live: Overlay, side: Side) -> pl.DataFrame:
    graph, rows = live.trained.version.graphs[side], []
    for (own, id), added in live.added.items():
        if own is side:
            for name, texts in described(added.record, graph):
                rows += [(id, graph.attribute_named(name) or name, text) for text in texts]
    schema = dict.fromkeys(("id", "attribute", "text"), pl.String)
    return pl.DataFrame(rows, schema=schema, orient="row")


def _pivoted(facts: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """A row for each of `ids`, and a column for each of the commonest attributes."""
    uses = facts["attribute"].value_counts().sort("count", "attribute", descending=[True, False])
    cells = facts.group_by("attribute", "id").agg(pl.col("text").str.join(SEVERAL))
    by_name = cells.partition_by("attribute", as_dict=True)
    columns = {"id": ids}
    for name in uses["attribute"].head(MOST_ATTRIBUTES):
        texts = by_name[name,]
        values = ids.replace_strict(texts["id"], texts["text"], default=None)
        columns[name if local_name(name) in columns else local_name(name)] = values
    return pl.DataFrame(columns)


def _stacked(given: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Values that came as text take their column's type. If one cannot, the column is text."""
    if others.is_empty() or given.is_empty():
        return given if others.is_empty() else others
    for column in others.select(name for name in others.columns if name in given):
        dtype = given.schema[column.name]
        if dtype.is_nested():
            others = others.drop(column.name)
            continue
        try:
            others = others.with_columns(column.cast(dtype))
        except pl.exceptions.PolarsError:
            given = given.with_columns(given[column.name].cast(pl.String))
    return pl.concat([given, others], how="diagonal")
