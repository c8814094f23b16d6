"""Examples from the bundle that is served, so that they run. In order, they leave no trace."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

import polars as pl

from moalign.app.service.schemas import Description
from moalign.model.errors import InputError
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner

EXAMPLE_ID = "example-1"
EXAMPLE_SIZE = 3
TRIED = 20  # links, for one whose description alone finds its match
# Under a name of their own, they cannot override a verdict that somebody makes later.
SIGNATURE = {"by": "API example"}


def add_examples(schema: dict[str, Any], aligner: Aligner) -> None:
    decided = [id for each in aligner.decisions() for id in (each.left, each.right)]
    pairs = (
        aligner.links(top=1)
        .filter(~pl.col("left_id").is_in(decided), ~pl.col("right_id").is_in(decided))
        .sort(
            pl.col("source").eq_missing("model"),
            "probability",
            descending=True,
            maintain_order=True,
        )
        .head(TRIED)
        .select("left_id", "right_id")
        .rows()
    )
    if not pairs:
        return
    left, right = next((pair for pair in pairs if _finds(aligner, *pair)), pairs[0])
    entity, pairs = _described(aligner, left), pairs[:EXAMPLE_SIZE]
    member = {"id": left, "graph": "left", **SIGNATURE}
    bodies = {
        "/align": {"id": left, "graph": "left", "top_k": 3, "explain": True},
        "/align/batch": {"ids": [id for id, _ in pairs], "graph": "left", "top_k": 1},
        "/encode": entity,
        "/encode/batch": {"entities": [entity | {"embeddings": False}]},
        "/evaluate": {"pairs": [list(pair) for pair in pairs]},
        "/entities": {"id": EXAMPLE_ID} | entity,
        "/clusters/split": member,
        "/clusters/merge": member | {"other": right, "other_graph": "right"},
        "/decisions": {"left": left, "right": right, "verdict": "same", **SIGNATURE},
    }
    for path, body in bodies.items():
        content = schema["paths"][path]["post"]["requestBody"]["content"]
        content["application/json"]["example"] = body

    parameters = {
        ("/search", "get"): {"q": (aligner.label(left, Side.LEFT) or left)[:40]},
        ("/entities", "get"): {"id": left, "graph": "left"},
        ("/entities", "delete"): {"id": EXAMPLE_ID, "graph": "left"},
        ("/decisions", "delete"): {"left": left, "right": right, **SIGNATURE},
        ("/reconcile/preview", "get"): {"id": right},
    }
    for (path, method), values in parameters.items():
        for parameter in schema["paths"][path][method]["parameters"]:
            if parameter["name"] in values:
                parameter["example"] = values[parameter["name"]]


def _described(aligner: Aligner, id: str) -> dict[str, Any]:
    record = aligner.record(id, Side.LEFT)
    content: dict[str, Any] = {
        "text": record.text,
        "attributes": {
            name: values[0] for name, values in list(record.attributes.items())[:10] if values
        },
        "neighbors": [vars(neighbour) for neighbour in record.neighbours[:EXAMPLE_SIZE]],
        "type": list(record.types),
    }
    if not any(content.values()):
        pictures = aligner.thumbnails(id, Side.LEFT)[:1]
        content = {
            "image": [b64encode(picture).decode() for picture in pictures],
            "image_vector": record.picture_vector,
            "text_vector": record.text_vector,
        }
    return {"graph": "left"} | {name: value for name, value in content.items() if value}


def _finds(aligner: Aligner, left: str, right: str) -> bool:
    with suppress(InputError, ValueError):
        record = Description.model_validate(_described(aligner, left)).record()
        return aligner.encode(Side.LEFT, [record])[0].match == right
    return False
