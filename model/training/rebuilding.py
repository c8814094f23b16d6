"""Makes a version's derived part again, when other code made the one that it has."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from moalign.index.bundle import read_version, rebuilding, write_version
from moalign.index.errors import BundleError
from moalign.model.features.content import Content, given_items
from moalign.model.features.embedding import Embedder
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.inference.learned import Learned
from moalign.model.inference.saving import derived_part, learned_in
from moalign.model.inference.version import Version
from moalign.model.readers.build import digest_of
from moalign.model.training.schedule import ENCODER_ROUNDS
from moalign.model.training.self_training import first_round, self_train
from moalign.model.training.trainer import learned_from, task_of
from moalign.model.training.vectors_only import train_vectors_only


def rebuilt(bundle: Path, version: Version, device: str) -> Learned:
    """It is kept beside the version if the bundle can be written, and else made at each opening."""
    with rebuilding(bundle, version.id) as folder:
        with suppress(BundleError):
            if learned := learned_in(read_version(folder)):
                return learned
        learned = _relearned(version, device)
        with suppress(BundleError):
            write_version(folder, derived_part(learned))
        return learned


def _relearned(version: Version, device: str) -> Learned:
    """A short training that starts from the stored links, and whose own links are dropped."""
    settings, ranking = (
        version.settings.model_copy(update={"rounds": ENCODER_ROUNDS}),
        version.ranking,
    )
    embedder = Embedder(version.sources, device)
    contents = [_content(version, side, embedder) for side in version.nodes.sides]
    contents *= 2 if version.pool else 1
    task = task_of(version.graphs, contents, settings, device, version.pool)
    task = replace(task, seeds=version.seeds, duplicates=version.duplicates)
    task = replace(task, certain=np.zeros(len(task.seeds), bool))
    links = task.nodes.of(ranking.left[ranking.accepted], ranking.right[ranking.accepted])
    if settings.matcher:
        outcome = self_train(task, first_round(task, links))
    else:
        outcome = train_vectors_only(task)
    return learned_from(task, outcome, version)


def _content(version: Version, side: Side, embedder: Embedder) -> Content:
    graph, thumbnails = version.graphs[side], version.pictures[side]
    if (vectors := version.vectors[side]) is None:
        return embedder(_with_best_pictures(graph, thumbnails))
    return Content(given_items(graph, version.sources) | dict(vectors), thumbnails, {})


def _with_best_pictures(graph: Graph, thumbnails: pl.DataFrame) -> Graph:
    """An entity whose files are gone, or have changed, has its thumbnails in their place."""

    def is_intact(digest: str, path: str | None, data: bytes | None) -> bool:
        with suppress(OSError):
            return bool(data or (path and digest_of(Path(path).read_bytes()) == digest))
        return False

    pictures = graph.pictures
    intact = [is_intact(*row) for row in pictures.select("digest", "path", "data").iter_rows()]
    lost = pictures["entity"].filter(~pl.Series(intact, dtype=pl.Boolean))
    is_lost = pl.col("entity").is_in(lost.implode())
    small = thumbnails.select(pl.col("entity").cast(pl.Int32), data="picture").filter(is_lost)
    best = pl.concat([pictures.filter(~is_lost), small], how="diagonal")
    return replace(graph, pictures=best.sort("entity", maintain_order=True))
