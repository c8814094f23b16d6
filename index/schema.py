"""Bundle format 2: the names and types of all that the user owns. docs/bundle.md explains them.

Changing anything here makes a new format, which needs an upgrade from this one. Whatever is named
`derived` has no schema: it is stamped with the revision of the code that made it, and other code
makes it again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moalign.index.vectors import VectorIndex

FORMAT_VERSION = 2
DERIVED = "derived"
SIDES = ("left", "right")

GRAPH_TABLES: Mapping[str, Mapping[str, Any]] = {
    "entities": {"id": pl.String, "label": pl.String, "alignable": pl.Boolean},
    "edges": {"head": pl.Int32, "relation": pl.Enum, "tail": pl.Int32},
    "facts": {"entity": pl.Int32, "attribute": pl.Enum, "text": pl.String, "number": pl.Float64},
    "types": {"entity": pl.Int32, "type": pl.Enum},
    "pictures": {"entity": pl.Int32, "digest": pl.String, "path": pl.String, "data": pl.Binary},
    "picture_vectors": {"entity": pl.Int32, "vector": pl.Array},
    "text_vectors": {"entity": pl.Int32, "vector": pl.Array},
}
TABLES = {
    **GRAPH_TABLES,
    "thumbnails": {"entity": pl.Int64, "picture": pl.Binary},
    "rows": {"id": pl.String, "row": pl.Struct},
}
"""Each side has them all, as `left.entities` and so on."""
SIDE_ARRAYS = {"cluster": np.int64, "cluster_probability": np.float32}
LEDGER = {"position": pl.Int64, "kind": pl.String, "first": pl.String, "second": pl.String}
"""`ledger`: the journal's rows that stood at training, and the ids that they then applied to."""
POOL_MEMBERS = {"id": pl.String, "source": pl.String, "own_id": pl.String}
"""`pool.members`. A pool has no right side: its candidates are of the left graph at both ends."""

ARRAYS = {
    "seeds": np.integer,
    "candidates.left": np.int32,
    "candidates.right": np.int32,
    "candidates.probability": np.float32,
    "candidates.similarity": np.float32,
    "candidates.log_odds": np.float32,
    "candidates.accepted": np.bool_,
    "candidates.by_right": np.int32,
    "candidates.left_starts": np.integer,
    "candidates.right_starts": np.integer,
}
VECTOR_ARRAYS = {"entity": np.integer, "attribute": np.integer, "vectors": np.float16}
"""For each name in a side's `vectors`, as `left.meaning.entity` and so on."""

# The manifest. A tuple names the keys of an object, and a list stands for any number of its item.
_MODEL = ("name", "revision", "pooling", "input_size", "precision", "width")
_ESTIMATE = ("threshold", "links", "precision", "recall", "precision_range", "recall_range")
_SIDE = {
    "attributes": [("name", "kind", "borrowed", "decimal_comma", "day_first", "field")],
    "columns": [("name", "role")],
    "vectors": None,  # the names of those stored; null if they must be computed again
}
MANIFEST = {
    "settings": None,  # as in docs/settings.md
    "hashes": None,
    "models": {"text": _MODEL, "picture": _MODEL}
    | dict.fromkeys(("embed", "text_width", "picture_width")),
    "left": _SIDE,
    "right": _SIDE,
    "pool": None,  # the names of the sources, unless there are two
    "summary": {
        **dict.fromkeys(("entities", "seeds", "links", "overlap", "warnings", "device", "seconds")),
        **dict.fromkeys(("clusters", "largest_cluster")),
        "sources": [("name", "entities", "duplicates", "title")],
        "validation": ("pairs", "hits_at_1", "hits_at_10", "mrr"),
        "expected": _ESTIMATE,
        "by_threshold": [_ESTIMATE],
        "correspondences": [("kind", "left", "right", "strength", "support", "note")],
        "doubtful_seeds": [("left", "right", "probability")],
    },
    DERIVED: None,
}


@dataclass(frozen=True)
class Contents:
    """What one version holds. Names such as `left.edges` become file names."""

    manifest: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    indexes: Mapping[str, VectorIndex] = field(default_factory=dict)


def no_rows() -> pl.DataFrame:
    """The `rows` of a graph that was not read from a table of entities."""
    return pl.DataFrame(schema={"id": pl.String, "row": pl.Struct({"id": pl.String})})


def sides_of(manifest: Mapping[str, Any]) -> tuple[str, ...]:
    return SIDES[:1] if manifest["pool"] else SIDES


def departures(contents: Contents) -> Iterator[str]:
    """Each way in which `contents` is not of this format."""
    yield from _misshapen(contents.manifest, MANIFEST, "manifest")
    arrays: dict[str, Any] = dict(ARRAYS)
    sides = sides_of(contents.manifest)
    for side in sides:
        arrays |= {f"{side}.{name}": kind for name, kind in SIDE_ARRAYS.items()}
        for name in contents.manifest[side]["vectors"] or ():
            arrays |= {f"{side}.{name}.{part}": kind for part, kind in VECTOR_ARRAYS.items()}
    tables = {f"{side}.{name}": columns for side in sides for name, columns in TABLES.items()}
    tables |= {"ledger": LEDGER} if "ledger" in contents.tables else {}
    tables |= {"pool.members": POOL_MEMBERS} if contents.manifest["pool"] else {}
    held = {*contents.arrays, *contents.tables, *contents.indexes}
    owned = {name for name in held if not name.startswith(DERIVED)}
    yield from (f"{name} is missing or unknown" for name in owned ^ {*arrays, *tables})
    for name in owned & arrays.keys():
        if not np.issubdtype(contents.arrays[name].dtype, arrays[name]):
            yield f"{name} holds {contents.arrays[name].dtype}"
    for name in owned & tables.keys():
        if list(contents.tables[name].schema.items()) != list(tables[name].items()):
            yield f"{name} has the columns {dict(contents.tables[name].schema)}"


def _misshapen(value: Any, shape: Any, where: str) -> Iterator[str]:
    if shape is None or value is None:
        return
    if isinstance(shape, list):
        for item in value:
            yield from _misshapen(item, shape[0], where)
    elif set(value) != set(shape):
        yield f"{where} has the keys {sorted(value)}"
    elif isinstance(shape, dict):
        for key in shape:
            yield from _misshapen(value[key], shape[key], f"{where}.{key}")
