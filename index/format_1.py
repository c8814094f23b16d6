"""Reads a version of format 1 as format 2. No file is changed.

Format 1 did not part what the user owns from what the code derives. The second is left behind.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moalign.index.schema import DERIVED, SIDES, Contents, no_rows

TABLES = ("entities", "edges", "facts", "types", "pictures", "picture_vectors", "text_vectors")
CANDIDATES = ("left", "right", "probability", "similarity", "log_odds", "accepted", "by_right")


def upgraded(old: Contents) -> Contents:
    def array(reference: Mapping[str, str]) -> Any:
        return old.arrays[reference["array"]]

    ranking = old.manifest["ranking"]
    arrays = {f"candidates.{name}": array(ranking[name]) for name in CANDIDATES}
    arrays["seeds"] = array(old.manifest["seeds"])
    manifest = {name: old.manifest[name] for name in ("settings", "hashes", "summary")}
    manifest |= {"models": old.manifest["sources"], "pool": None, DERIVED: None}
    summary, unknown = dict(manifest["summary"]), {"precision_range": None, "recall_range": None}
    summary["expected"] = summary["expected"] and summary["expected"] | unknown
    summary["by_threshold"] = [estimate | unknown for estimate in summary["by_threshold"]]
    manifest["summary"] = summary | _clusters(summary, manifest["settings"], arrays)
    tables: dict[str, Any] = {}
    for number, side in enumerate(SIDES):
        graph = old.manifest["graphs"][number]
        attributes = [
            {"name": name, "field": None, **how} for name, how in graph["attributes"].items()
        ]
        manifest[side] = {"attributes": attributes, "columns": [], "vectors": None}
        arrays[f"candidates.{side}_starts"] = array(ranking["starts"][number])
        tables |= {f"{side}.{name}": old.tables[graph[name]["table"]] for name in TABLES}
        tables[f"{side}.thumbnails"] = old.tables[old.manifest["pictures"][number]["table"]]
        tables[f"{side}.rows"] = no_rows()
    return Contents(manifest, arrays, tables)


def _clusters(
    summary: Mapping[str, Any], settings: Mapping[str, Any], arrays: Mapping[str, Any]
) -> dict[str, Any]:
    """Its clusters are its links, and only `many_to_one` let a graph hold duplicates."""
    sizes = np.unique(
        arrays["candidates.right"][arrays["candidates.accepted"]], return_counts=True
    )[1]
    duplicates = int(sizes.sum()) - len(sizes) if settings["many_to_one"] else None, None
    sources = [
        {"name": name, "entities": entities, "duplicates": repeats}
        for name, entities, repeats in zip(SIDES, summary["entities"], duplicates, strict=True)
    ]
    return {
        "sources": sources,
        "clusters": len(sizes),
        "largest_cluster": int(sizes.max(initial=0)) + 1,
    }
