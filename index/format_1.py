"""Reads a version of format 1 as format 2. No file is changed.

Format 1 did not part what the user owns from what the code derives. The second is left behind.
"""

from collections.abc import Mapping
from typing import Any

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
    manifest |= {"models": old.manifest["sources"], DERIVED: None}
    summary, unknown = dict(manifest["summary"]), {"precision_range": None, "recall_range": None}
    summary["expected"] = summary["expected"] and summary["expected"] | unknown
    summary["by_threshold"] = [estimate | unknown for estimate in summary["by_threshold"]]
    manifest["summary"] = summary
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
