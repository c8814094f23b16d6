"""Embedding on a cluster: each worker loads the model once, and keeps its node's cache."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moalign.model.compute.progress import Progress
from moalign.model.compute.workers import Workers, blocks
from moalign.model.features.pretrained import vision
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.pictures import PictureEmbedder, Pictures, steps_of
from moalign.model.features.pretrained.text import TEXTS_A_STEP, TextEmbedder

Model = tuple[ModelCard, str]  # with its device

_text_embedder, _picture_embedder = cache(TextEmbedder), cache(PictureEmbedder)


def embed_texts(
    like: TextEmbedder, texts: Sequence[str], cluster: Workers, progress: Progress
) -> NDArray[np.float32]:
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    distinct, vectors = list(rows), np.empty((len(rows), like.card.width), np.float32)
    spans = blocks(len(distinct), TEXTS_A_STEP, cluster)
    found = cluster.map(
        _texts, (like.card, cluster.name_of(like.device)), (distinct[span] for span in spans)
    )
    for span, part in zip(spans, found, strict=True):
        vectors[span] = part
        progress("Embedding text", span.stop, len(distinct))
    return vectors[[rows[text] for text in texts]]


def embed_pictures(
    like: PictureEmbedder, pictures: Sequence[bytes | Path], cluster: Workers, progress: Progress
) -> Pictures:
    """The files are read here, since workers cannot see them."""
    count, widths = len(pictures), (like.card.width, vision.LAYOUT_WIDTH)
    vectors, layout = (np.zeros((count, width), np.float32) for width in widths)
    thumbnails = [b""] * count
    problems: dict[int, str] = {}
    steps = steps_of(pictures, problems)
    for rows, part in cluster.map(_pictures, (like.card, cluster.name_of(like.device)), steps):
        vectors[rows], layout[rows] = part.vectors, part.layout
        for row, small in zip(rows, part.thumbnails, strict=True):
            thumbnails[row] = small
        problems.update((rows[n], problem) for n, problem in part.problems.items())
        progress("Embedding pictures", rows[-1] + 1, count)
    return Pictures(vectors, layout, thumbnails, dict(sorted(problems.items())))


def _texts(model: Model, texts: list[str]) -> NDArray[np.float32]:
    return _text_embedder(*model).embed(texts)


def _pictures(model: Model, step: dict[int, bytes]) -> tuple[list[int], Pictures]:
    return list(step), _picture_embedder(*model).embed(list(step.values()))
