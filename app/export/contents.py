"""What can be exported, each as a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import polars as pl

from moalign.model.graph.sides import Side

if TYPE_CHECKING:
    from moalign.model.live.aligner import Aligner


Content = Literal["links", "clusters", "joined", "unmatched", "embeddings"]
Written = Content | Literal["changes"]


VECTORS_A_PART, ROWS_A_PART = 10_000, 200_000


def parts_of(
    aligner: "Aligner",
    content: Content,
    top: int | None = None,
    min_probability: float | None = None,
) -> Iterator[pl.DataFrame]:
    """As `table_of`, in at least one part. Vectors are never all held."""
    if content == "embeddings":
        return embeddings(aligner)
    table = table_of(aligner, content, top, min_probability)
    return table.iter_slices(ROWS_A_PART) if table.height else iter([table])


def table_of(
    aligner: "Aligner",
    content: Content,
    top: int | None = None,
    min_probability: float | None = None,
) -> pl.DataFrame:
    """`top` turns links into each left entity's best candidates."""
    match content:
        case "links":
            return aligner.links(top, min_probability)
        case "clusters":
            return aligner.clusters(min_probability)
        case "joined":
            return aligner.joined(min_probability)
        case "unmatched":
            return unmatched(aligner, min_probability)
        case "embeddings":
            return pl.concat(embeddings(aligner))


def unmatched(aligner: "Aligner", min_probability: float | None = None) -> pl.DataFrame:
    """The entities that the links exported at this `min_probability` leave out."""
    links, kept = aligner.links(), aligner.links(min_probability=min_probability)
    if aligner.version.pool:  # a link is listed from one end alone
        turned = {"left_id": "right_id", "left_label": "right_label"}
        links, kept = (pl.concat([each, each.with_columns(**turned)]) for each in (links, kept))
    parts = []
    for side in aligner.version.nodes.sides:
        weak = links.join(kept, on=f"{side}_id", how="anti")
        weak = weak.select(id=f"{side}_id", label=f"{side}_label").unique()
        parts.append(_of_side(pl.concat([aligner.unmatched(side), weak]).sort("id"), side))
    return pl.concat(parts)


def embeddings(aligner: "Aligner") -> Iterator[pl.DataFrame]:
    for side in aligner.version.nodes.sides:
        for names, vectors in aligner.embeddings_by_id(side, VECTORS_A_PART):
            entity, context = (pl.Series(vectors[:, row]) for row in (0, 1))
            table = names.with_columns(entity_embedding=entity, context_embedding=context)
            yield _of_side(table, side)


def _of_side(table: pl.DataFrame, side: Side) -> pl.DataFrame:
    return table.select(pl.lit(str(side)).alias("graph"), pl.all())
