"""The OpenAPI document's examples and key."""

from base64 import b64encode
from typing import Any

import polars as pl

from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner

EXAMPLE_ID = "example-1"
EXAMPLE_SIZE = 3


def describe_key(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}]


def add_examples(schema: dict[str, Any], aligner: Aligner) -> None:
    """Examples from the bundle that is served, so that they run. In order, they leave no trace."""
    best = aligner.links(top=1).sort(pl.col("source").ne_missing("model"), maintain_order=True)
    pairs = best.head(EXAMPLE_SIZE).select("left_id", "right_id").rows()
    if not pairs:
        return
    left, right = pairs[0]
    record = aligner.record(left, Side.LEFT)
    content: dict[str, Any] = {
        "text": record.text,
        "attributes": {
            name: values[0] for name, values in list(record.attributes.items())[:10] if values
        },
        "neighbors": [vars(neighbour) for neighbour in record.neighbours[:EXAMPLE_SIZE]],
        "type": list(record.types),
    }
    if not any(content.values()):
        pictures = aligner.thumbnails(left, Side.LEFT)[:1]
        content = {
            "image": [b64encode(picture).decode() for picture in pictures],
            "image_vector": record.picture_vector,
            "text_vector": record.text_vector,
        }
    entity = {"graph": "left"} | {name: value for name, value in content.items() if value}
    bodies = {
        "/align": {"id": left, "graph": "left", "top_k": 3, "explain": True},
        "/align/batch": {"ids": [id for id, _ in pairs], "graph": "left", "top_k": 1},
        "/encode": entity,
        "/encode/batch": {"entities": [entity]},
        "/evaluate": {"pairs": [list(pair) for pair in pairs]},
        "/entities": {"id": EXAMPLE_ID} | entity,
        "/clusters/split": {"id": left, "graph": "left"},
        "/clusters/merge": {"id": left, "graph": "left", "other": right, "other_graph": "right"},
        "/decisions": {"left": left, "right": right, "verdict": "same"},
    }
    for path, body in bodies.items():
        schema["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"] = (
            body
        )

    parameters = {
        ("/search", "get"): {"q": (aligner.label(left, Side.LEFT) or left)[:40]},
        ("/entities", "get"): {"id": left, "graph": "left"},
        ("/entities", "delete"): {"id": EXAMPLE_ID, "graph": "left"},
        ("/decisions", "delete"): {"left": left, "right": right},
        ("/reconcile/preview", "get"): {"id": right},
    }
    for (path, method), values in parameters.items():
        for parameter in schema["paths"][path][method]["parameters"]:
            if parameter["name"] in values:
                parameter["example"] = values[parameter["name"]]
