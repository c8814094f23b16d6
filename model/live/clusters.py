"""Clusters as they stand now, under their ids: one entity's, or all in a table."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from moalign.model.graph.sides import Side
from moalign.model.live import tables
from moalign.model.live.changes import Key
from moalign.model.live.overlay import Overlay
from moalign.model.live.results import GRAPH_NAMES, Cluster, Member
from moalign.model.resolution.clusters import named, spelled

MOST_MEMBERS = 100  # that a reply lists
MOST_PAIRS = 10_000  # of one cluster. Each member of a larger one is linked only to its surest
_MOVED = {"side": pl.Int8, "id": pl.String, "cluster": pl.Int64, "probability": pl.Float32}


def cluster_of(live: Overlay, key: Key) -> Cluster:
    if live.has_moved(key):
        everyone = live.members(key)
        id, size = _id_of(live, everyone), len(everyone)
    else:
        id, size = live.trained.cluster(key), live.trained.size(key)
    pool, members = live.trained.version.pool, []
    for (side, own), probability in live.members(key, MOST_MEMBERS).items():
        source = pool.origin(own)[0] if pool else GRAPH_NAMES[side]
        members.append(Member(own, GRAPH_NAMES[side], source, live.label((side, own)), probability))
    return Cluster(spelled(id), size, members)


def _id_of(live: Overlay, members: dict[Key, float]) -> int:
    """By the rule that the next training will follow."""
    trained = live.trained
    earlier = {trained.cluster(key): key for key in members}
    others = (other for key in earlier.values() for other in trained.members(key))
    keys = [*members, *(key for key in others if key not in members and live.exists(key))]
    labels = np.maximum(np.arange(len(keys)) - len(members) + 1, 0)
    return int(named(labels, keys, np.array([*map(trained.cluster, keys)]))[0])


def memberships(live: Overlay, wanted: Collection[Key] | None = None) -> pl.DataFrame:
    """`side`, `id`, `cluster`, `probability` and `label` of each entity that can have a match.

    Others than those `wanted` may be left out.
    """
    version, parts = live.trained.version, []
    moved = pl.DataFrame(list(_moved(live)), schema=_MOVED | {"label": pl.String}, orient="row")
    for side in version.nodes.sides:
        entities, own = version.graphs[side].entities, moved.filter(side=side)
        trained = entities.select(
            side=pl.lit(side, pl.Int8),
            id="id",
            cluster=pl.Series(version.clusters.ids[side]),
            probability=pl.Series(version.clusters.probability[side]),
            label="label",
        )
        kept = tables.unchanged(live, side)
        neighbours = entities["id"].filter(kept & ~version.alignable[side])
        if wanted is not None:
            numbers = version.graphs[side].numbers(id for its, id in wanted if its is side)
            kept &= np.isin(np.arange(len(kept)), numbers)
        parts.append(trained.filter(kept & version.alignable[side]).join(own, on="id", how="anti"))
        parts.append(own.filter(~pl.col("id").is_in(neighbours.implode())))
    return pl.concat(parts)


def _moved(live: Overlay) -> Iterator[tuple[Side, str, int, float, str | None]]:
    done: set[Key] = set()
    for key in list(live.moved()):
        if key not in done and live.exists(key) and live.has_moved(key):
            done.update(members := live.members(key))
            id = _id_of(live, members)
            yield from ((*each, id, sure, live.label(each)) for each, sure in members.items())


def table(live: Overlay, min_probability: float = 0) -> pl.DataFrame:
    """A row for each entity. One that is less sure of its cluster than that stands alone."""
    found, pool = memberships(live), live.trained.version.pool
    is_doubtful = (pl.col("probability") < min_probability) & pl.col("cluster").is_duplicated()
    doubtful = found.filter(is_doubtful)
    keys = ((Side(side), id) for side, id in doubtful.select("side", "id").iter_rows())
    alone = named(np.arange(doubtful.height), keys, doubtful["cluster"].to_numpy(), inherit=False)
    doubtful = doubtful.with_columns(
        cluster=pl.Series(alone), probability=1 - pl.col("probability")
    )
    found = pl.concat([found.filter(~is_doubtful), doubtful])
    origins = (
        pool.origins(found["id"])
        if pool
        else found.select(source=pl.Series(GRAPH_NAMES).gather(found["side"]), own_id="id")
    )
    return found.select(
        cluster_id=spelled_ids(found["cluster"]),
        id=origins["own_id"],
        source=origins["source"],
        label="label",
        probability="probability",
    ).sort(
        -pl.len().over("cluster_id").cast(pl.Int64),
        "cluster_id",
        -pl.col("probability"),
        "source",
        "id",
    )


def spelled_ids(ids: pl.Series) -> pl.Series:
    return pl.Series([*map(spelled, ids)], dtype=pl.String)


def links(live: Overlay) -> pl.DataFrame:
    """The pairs within each cluster: of a left and a right entity, or of any two in a pool."""
    members = memberships(live).sort("probability", "id", descending=[True, False])
    is_pooled, ends = live.trained.version.pool is not None, []
    for side in Side:
        own = members.filter(side=Side.LEFT if is_pooled else side).drop("side")
        own = own.with_columns(
            size=pl.len().over("cluster"), is_head=pl.col("cluster").is_first_distinct()
        )
        ends.append(own.select("cluster", pl.exclude("cluster").name.prefix(f"{side}_")))
    left, right = ends
    heads = [end.filter(f"{side}_is_head") for side, end in zip(Side, ends, strict=True)]
    sizes = heads[0].join(heads[1], on="cluster")
    small = sizes.filter(pl.col("left_size").cast(pl.Int64) * pl.col("right_size") <= MOST_PAIRS)
    joins = (left.join(small, on="cluster", how="semi"), right), (left, heads[1]), (heads[0], right)
    pairs = pl.concat(one.join(other, on="cluster") for one, other in joins)
    pairs = pairs.filter(pl.col("left_id") < pl.col("right_id")) if is_pooled else pairs
    scored = tables.links(live, None).select(
        "left_id", "right_id", "probability", "similarity", "source"
    )
    return (
        pairs.unique(["left_id", "right_id"])
        .join(scored, on=["left_id", "right_id"], how="left")
        .select(
            "left_id",
            "right_id",
            pl.coalesce("probability", pl.min_horizontal("left_probability", "right_probability")),
            "left_label",
            "right_label",
            "similarity",
            accepted=True,
            source=pl.col("source").fill_null("model"),
        )
        .sort("left_id", "probability", "right_id", descending=[False, True, False])
    )
