"""A whole training run, from the user's files or tables and a bundle's journal to a Predictor."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from moalign.index.bundle import journal_path
from moalign.index.errors import BundleError
from moalign.model.compute.progress import Progress
from moalign.model.compute.ray_cluster import connected
from moalign.model.graph.sides import Duplicates
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.storage import load, save
from moalign.model.live.retraining import with_journal
from moalign.model.readers.job import Job
from moalign.model.settings import Settings
from moalign.model.training.sources import STATED
from moalign.model.training.trainer import train


def run(
    job: Job,
    settings: Settings,
    bundle: Path | None,
    *,
    device: str,
    ray: str | None,
    progress: Progress,
    remark: Callable[..., None],
) -> Predictor:
    """With a `bundle`, its journal is applied first, and the run is saved as its next version."""
    inputs = job.inputs
    duplicates = _duplicates_so_far(bundle, settings, inputs.pool is not None)
    task = with_journal(bundle, inputs.graphs, job.seeds.pairs, inputs.anchors, duplicates)
    remark(*task.notes)
    originals = [
        replace(original, rows=original.rows.filter(~pl.col("id").is_in(changed)))
        for original, changed in zip(job.inputs.originals, task.changed, strict=True)
    ]
    with ExitStack() as stack:
        predictor = train(
            task.graphs,
            task.seeds,
            settings,
            certain=task.certain,
            forbidden=task.forbidden,
            within=task.within,
            pool=inputs.pool,
            originals=originals,
            device=device,
            hashes={**job.inputs.hashes, **job.seeds.hashes, **task.hashes},
            progress=progress,
            cluster=stack.enter_context(connected(ray, device)) if ray else None,
        )
    if bundle is None:
        return predictor
    progress("Saving", 0, 1)
    return save(predictor, bundle)


def _duplicates_so_far(bundle: Path | None, settings: Settings, is_pooled: bool) -> Duplicates:
    """Whether two decisions can give one entity two partners, before training has looked."""
    if is_pooled or settings.stated_duplicates in STATED:
        return STATED["all" if is_pooled else settings.stated_duplicates]
    if bundle and journal_path(bundle).exists():
        with suppress(BundleError):
            return load(bundle).duplicates
    return Duplicates()
