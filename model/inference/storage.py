"""What the user owns, into a bundle and out again, by the names of `index/schema.py`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from moalign.index.bundle import current_version, read_version
from moalign.index.schema import (
    GRAPH_TABLES,
    VECTOR_ARRAYS,
    Contents,
    sides_of,
)
from moalign.model.features.content import Items, Sources
from moalign.model.findings import Summary
from moalign.model.graph.graph import Attribute, Graph
from moalign.model.graph.original import Original
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Side
from moalign.model.inference.version import Version
from moalign.model.resolution.clusters import Clusters, groups_of_links
from moalign.model.resolution.ranking import Ranking
from moalign.model.settings import Settings

T = TypeVar("T")
CANDIDATES = ("left", "right", "probability", "similarity", "log_odds", "accepted", "by_right")


def load(bundle: Path, id: str | None = None) -> Version:
    """By default, the current one."""
    id = id or current_version(bundle)
    return version_in(read_version(bundle, id), id)


def version_in(contents: Contents, id: str) -> Version:
    manifest, arrays, tables = contents.manifest, contents.arrays, contents.tables

    def graph(side: Side) -> Graph:
        attributes = {
            how["name"]: Attribute(**{key: value for key, value in how.items() if key != "name"})
            for how in manifest[str(side)]["attributes"]
        }
        return Graph(attributes=attributes, **{n: tables[f"{side}.{n}"] for n in GRAPH_TABLES})

    def original(side: Side) -> Original:
        roles = {column["name"]: column["role"] for column in manifest[str(side)]["columns"]}
        return Original(roles, tables[f"{side}.rows"])

    def vectors(side: Side) -> Mapping[str, Items] | None:
        if (names := manifest[str(side)]["vectors"]) is None:
            return None
        return {
            name: Items(**{part: arrays[f"{side}.{name}.{part}"] for part in VECTOR_ARRAYS})
            for name in names
        }

    sides = [Side(number) for number, _ in enumerate(sides_of(manifest))]

    def each(work: Callable[[Side], T]) -> tuple[T, ...]:
        found = [*map(work, sides)]
        return found[0], found[-1]

    graphs, starts = each(graph), tuple(arrays[f"candidates.{side}_starts"] for side in Side)
    ranking = Ranking(starts=starts, **{name: arrays[f"candidates.{name}"] for name in CANDIDATES})
    if "left.cluster" in arrays:
        clusters = Clusters(
            each(lambda side: arrays[f"{side}.cluster"]),
            each(lambda side: arrays[f"{side}.cluster_probability"]),
        )
    else:  # format 1
        clusters = Clusters.of(groups_of_links(ranking), graphs)
    return Version(
        settings=Settings.model_validate(manifest["settings"]),
        summary=TypeAdapter(Summary).validate_python(manifest["summary"]),
        hashes=manifest["hashes"],
        sources=TypeAdapter(Sources).validate_python(manifest["models"]),
        graphs=graphs,
        originals=each(original),
        pictures=each(lambda side: tables[f"{side}.thumbnails"]),
        vectors=each(vectors),
        seeds=arrays["seeds"],
        ranking=ranking,
        clusters=clusters,
        pool=Pool(tuple(manifest["pool"]), tables["pool.members"]) if manifest["pool"] else None,
        ledger=tables.get("ledger"),
        id=id,
    )


def owned_part(version: Version) -> Contents:
    manifest: dict[str, Any] = {
        "settings": version.settings.model_dump(mode="json"),
        "hashes": dict(version.hashes),
        "models": asdict(version.sources),
        "summary": asdict(version.summary),
        "pool": version.pool and list(version.pool.sources),
        "right": None,
    }
    arrays = {f"candidates.{name}": getattr(version.ranking, name) for name in CANDIDATES}
    arrays["seeds"] = version.seeds
    arrays |= {f"candidates.{side}_starts": version.ranking.starts[side] for side in Side}
    tables: dict[str, Any] = {"pool.members": version.pool.members} if version.pool else {}
    tables |= {} if version.ledger is None else {"ledger": version.ledger}
    for side in version.nodes.sides:
        graph, original, vectors = (
            version.graphs[side],
            version.originals[side],
            version.vectors[side],
        )
        manifest[str(side)] = {
            "attributes": [{"name": name, **asdict(how)} for name, how in graph.attributes.items()],
            "columns": [{"name": name, "role": role} for name, role in original.roles.items()],
            "vectors": None if vectors is None else list(vectors),
        }
        tables |= {f"{side}.{name}": getattr(graph, name) for name in GRAPH_TABLES}
        tables[f"{side}.pictures"] = graph.pictures.with_columns(path=pl.lit(None, pl.String))
        tables |= {f"{side}.thumbnails": version.pictures[side], f"{side}.rows": original.rows}
        arrays[f"{side}.cluster"] = version.clusters.ids[side]
        arrays[f"{side}.cluster_probability"] = version.clusters.probability[side]
        for name, items in (vectors or {}).items():
            arrays[f"{side}.{name}.entity"] = items.entity
            arrays[f"{side}.{name}.attribute"] = items.attribute
            arrays[f"{side}.{name}.vectors"] = items.vectors.astype(np.float16, copy=False)
    return Contents(manifest, arrays, tables)
