"""What a training changed: the links and the clusters, against the version before."""

from pathlib import Path

import polars as pl

from moalign.index.bundle import previous_version
from moalign.model.errors import InputError
from moalign.model.inference.version import Version
from moalign.model.live import clusters
from moalign.model.live.model import Model
from moalign.model.live.replay import as_trained
from moalign.model.live.trained import Trained

COLUMNS = {
    **dict.fromkeys(("change", "kind", "cluster_id"), pl.String),
    "size": pl.UInt32,
    **dict.fromkeys(
        ("other_clusters", "left_id", "right_id", "left_label", "right_label"), pl.String
    ),
    "probability": pl.Float32,
}
COUNTED = {"link": ("added", "removed"), "cluster": ("added", "removed", "split", "merged")}
MOST_OTHERS = 100  # ids in one cell


def last_changes(bundle: Path) -> pl.DataFrame:
    if (earlier := previous_version(bundle)) is None:
        raise InputError(f"{bundle} has been trained only once, so there is nothing to compare.")
    return changes(*(Model.open(bundle, id, "cpu") for id in (earlier, None)))


def changes(before: Model, after: Model) -> pl.DataFrame:
    """A row for each link that came or went. Where there are duplicates, also for clusters."""
    old, new = (as_trained(Trained(model, 0)) for model in (before, after))
    members = [clusters.memberships(live) for live in (old, new)]
    links = [
        clusters.links(live).join(own.filter(side=0), left_on="left_id", right_on="id", suffix="_")
        for live, own in zip((old, new), members, strict=True)
    ]
    parts = [
        _lacking(links[1], members[0], before.version).with_columns(change=pl.lit("added")),
        _lacking(links[0], members[1], after.version).with_columns(change=pl.lit("removed")),
    ]
    parts = [part.with_columns(kind=pl.lit("link")) for part in parts]
    if any(before.version.duplicates) or any(after.version.duplicates):
        parts += [part.with_columns(kind=pl.lit("cluster")) for part in _regrouped(*members)]
    parts = [part.with_columns(cluster_id=clusters.spelled_ids(part["cluster"])) for part in parts]
    found = pl.concat([pl.DataFrame(schema=COLUMNS), *parts], how="diagonal").select(*COLUMNS)
    return found.sort("kind", "change", "cluster_id", "left_id", "right_id")


def counts(changes: pl.DataFrame, version: Version) -> str:
    """In a line."""
    kinds = [*COUNTED] if any(version.duplicates) or "cluster" in changes["kind"] else ["link"]

    def of(kind: str) -> str:
        sizes = (
            (change, changes.filter(kind=kind, change=change).height) for change in COUNTED[kind]
        )
        return f"{kind}s " + ", ".join(f"{count:,} {change}" for change, count in sizes)

    return "; ".join(map(of, kinds))


def _lacking(links: pl.DataFrame, members: pl.DataFrame, version: Version) -> pl.DataFrame:
    """The links whose entities are not in one cluster of the other version."""
    for name, side in zip(("left", "right"), (0, 0 if version.pool else 1), strict=True):
        own = members.filter(side=side).select(pl.col("id", "cluster").name.prefix(f"{name}_"))
        links = links.join(own, on=f"{name}_id", how="left")
    together = (pl.col("left_cluster") == pl.col("right_cluster")).fill_null(False)
    return links.filter(~together).select(
        "cluster", pl.selectors.by_name(*COLUMNS, require_all=False)
    )


def _regrouped(old: pl.DataFrame, new: pl.DataFrame) -> list[pl.DataFrame]:
    """Old clusters that are gone or lie in several now; new ones that are new or hold several.

    A cluster that only gains new entities, or loses removed ones, shows in its links alone.
    """
    old, new = (
        own.select("side", "id", "cluster", size=pl.len().over("cluster")) for own in (old, new)
    )
    parts = []
    for own, other, none, several in (
        (old, new, "removed", "split"),
        (new, old, "added", "merged"),
    ):
        met = own.filter(pl.col("size") > 1).join(other, on=["side", "id"], how="left")
        met = met.with_columns(other=clusters.spelled_ids(met["cluster_right"].fill_null(0)))
        found = met.group_by("cluster", "size").agg(
            others=pl.col("other").filter(pl.col("cluster_right").is_not_null()).unique().sort(),
            had_mates=(pl.col("size_right") > 1).any(),
        )
        parts.append(
            found.filter(~pl.col("had_mates") | (pl.col("others").list.len() > 1)).select(
                "cluster",
                "size",
                change=pl.when("had_mates").then(pl.lit(several)).otherwise(pl.lit(none)),
                other_clusters=pl.col("others").list.head(MOST_OTHERS).list.join(" "),
            )
        )
    return parts
