"""A training run into a bundle and out again, by the names of `index/schema.py`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from moalign.index.bundle import current_version, read_version, write_version
from moalign.index.errors import BundleError
from moalign.index.schema import (
    DERIVED,
    GRAPH_TABLES,
    VECTOR_ARRAYS,
    Contents,
    departures,
    sides_of,
)
from moalign.model.features.content import Items, Sources
from moalign.model.findings import Summary
from moalign.model.graph.graph import Attribute, Graph
from moalign.model.graph.original import Original
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Side
from moalign.model.inference.learned import Learned, revision
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.serialisation import from_contents, to_contents
from moalign.model.inference.version import Version
from moalign.model.resolution.clusters import Clusters, groups_of_links
from moalign.model.resolution.ranking import Ranking
from moalign.model.settings import Settings

T = TypeVar("T")
CANDIDATES = ("left", "right", "probability", "similarity", "log_odds", "accepted", "by_right")


def save(predictor: Predictor, bundle: Path) -> Predictor:
    """Add it to the bundle as its current version, and give it that version's id.

    Its clusters take over the ids that they had in the version before.
    """
    with suppress(BundleError):  # there may be none, or a damaged one
        new, earlier = predictor.version, load(bundle)
        clusters = Clusters.of(new.clusters.groups(new.nodes), new.graphs, new.clusters_in(earlier))
        predictor = replace(predictor, version=replace(new, clusters=clusters))
    owned, derived = owned_part(predictor.version), derived_part(predictor.learned)
    contents = Contents(
        manifest={**owned.manifest, **derived.manifest},
        arrays={**owned.arrays, **derived.arrays},
        tables={**owned.tables, **derived.tables},
        indexes=derived.indexes,
    )
    if wrong := list(departures(contents)):
        raise AssertionError(f"This would break the bundle's format: {'; '.join(wrong)}")
    version = replace(predictor.version, id=write_version(bundle, contents))
    return replace(predictor, version=version)


def load(bundle: Path, id: str | None = None) -> Version:
    """By default, the current one."""
    id = id or current_version(bundle)
    return version_in(read_version(bundle, id), id)


def derived_part(learned: Learned) -> Contents:
    contents = to_contents(learned, DERIVED)
    stamped = {"revision": revision(), "parts": contents.manifest}
    return replace(contents, manifest={DERIVED: stamped})


def learned_in(contents: Contents) -> Learned | None:
    """None if other code made it."""
    derived = contents.manifest[DERIVED]
    if not derived or derived["revision"] != revision():
        return None
    return from_contents(Learned, replace(contents, manifest=derived["parts"]))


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
