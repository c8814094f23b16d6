"""What can be exported, each as a table."""

from typing import TYPE_CHECKING, Literal

import polars as pl

from moalign.model.graph.sides import Side

if TYPE_CHECKING:
    from moalign.model.live.aligner import Aligner


Content = Literal["links", "clusters", "joined", "unmatched", "embeddings"]
Written = Content | Literal["changes"]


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
            return embeddings(aligner)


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
        parts.append(_of_side(pl.concat([aligner.unmatched(side), weak]), side))
    return pl.concat(parts)


def embeddings(aligner: "Aligner") -> pl.DataFrame:
    parts = []
    for side in aligner.version.nodes.sides:
        names, vectors = aligner.embeddings(side)
        table = names.with_columns(
            entity_embedding=pl.Series(vectors[:, 0]), context_embedding=pl.Series(vectors[:, 1])
        )
        parts.append(_of_side(table, side))
    return pl.concat(parts)


def _of_side(table: pl.DataFrame, side: Side) -> pl.DataFrame:
    return table.select(pl.lit(str(side)).alias("graph"), pl.all()).sort("id")
