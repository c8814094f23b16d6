"""A whole training run, from the user's files or tables and a bundle's journal to a Predictor."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl

from moalign.model.compute.progress import Progress
from moalign.model.compute.ray_cluster import connected
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.saving import save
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
    task = with_journal(
        bundle,
        inputs.graphs,
        job.seeds.pairs,
        inputs.anchors,
        inputs.originals,
        STATED.get(settings.stated_duplicates),
    )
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
            confirmed=task.confirmed,
            forbidden=task.forbidden,
            within=task.within,
            pool=inputs.pool,
            originals=originals,
            device=device,
            hashes={**job.inputs.hashes, **job.seeds.hashes, **task.hashes},
            progress=progress,
            cluster=stack.enter_context(connected(ray, device)) if ray else None,
        )
    summary = predictor.version.summary
    titled = zip(summary.sources, inputs.titles, strict=True)
    summary = replace(summary, sources=tuple(replace(each, title=title) for each, title in titled))
    version = replace(predictor.version, summary=summary, ledger=task.ledger)
    predictor = replace(predictor, version=version)
    if bundle is None:
        return predictor
    progress("Saving", 0, 1)
    return save(predictor, bundle)
