"""From graphs and their seeds to a Predictor."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import polars as pl

from moalign.index.disk import on_disk
from moalign.model.blocking.blocker import Blocker
from moalign.model.compute.arrays import Ints
from moalign.model.compute.devices import choose_device, release_memory
from moalign.model.compute.progress import Progress, silent
from moalign.model.compute.workers import Threads, Workers
from moalign.model.errors import InputError
from moalign.model.features.content import Content, given_items
from moalign.model.features.embedding import Embedder, choose_sources
from moalign.model.graph.graph import Graph
from moalign.model.graph.original import Original
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Side
from moalign.model.inference.learned import Learned
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.version import Version
from moalign.model.readers.order import identical_copies
from moalign.model.resolution.clustering import no_pairs
from moalign.model.resolution.clusters import Clusters
from moalign.model.scoring.general import shipped
from moalign.model.scoring.network import Network
from moalign.model.settings import Settings
from moalign.model.training.encoding import picked
from moalign.model.training.outcome import Outcome
from moalign.model.training.sources import check_settings, trained
from moalign.model.training.summary import summarise
from moalign.model.training.task import Task, Within

MOST_ENTITIES = 20_000_000  # candidate pairs are counted in 32 bits


def train(
    graphs: Sequence[Graph],
    seeds: Ints,
    settings: Settings,
    *,
    certain: Ints | None = None,
    confirmed: Ints | None = None,
    forbidden: Ints | None = None,
    within: Within | None = None,
    pool: Pool | None = None,
    originals: Sequence[Original] = (Original(), Original()),
    device: str = "auto",
    hashes: Mapping[str, str] = MappingProxyType({}),
    progress: Progress = silent,
    cluster: Workers | None = None,
    general: Network | None = None,
) -> Predictor:
    """Pairs are [pairs, 2]. `certain` ones are seeds never doubted; `forbidden` never link.
    Those `confirmed` are the certain ones that a reviewer decided.

    A `pool` is given as both graphs. `within` has the decisions within one of two graphs.
    `general` stands in for the general scorer's shipped weights.
    """
    started, device = time.perf_counter(), choose_device(device)
    settings = settings.on(device)
    check_settings(settings.stated_duplicates, settings.matcher, len(pool.sources) if pool else 2)
    for side in Side:
        name = "The input" if pool else f"The {side} graph"
        if not graphs[side].entities["alignable"].any():
            raise InputError(f"{name} has no entities to align.")
        if len(graphs[side]) > MOST_ENTITIES:
            raise InputError(f"{name} has over {MOST_ENTITIES:,} entities. Split it.")

    sources = choose_sources(graphs, settings, device)
    embedder = Embedder(sources, device)
    contents = [
        on_disk(embedder(graph, progress, cluster=cluster)) for graph in graphs[: 1 if pool else 2]
    ]
    contents *= 2 if pool else 1
    task = task_of(graphs, contents, settings, device, pool).given(
        seeds, *(no_pairs() if pairs is None else pairs for pairs in (certain, forbidden))
    )
    task = replace(
        task,
        confirmed=no_pairs() if confirmed is None else confirmed,
        within=within or task.within,
        progress=progress,
        workers=cluster or Threads(),
        general=general or shipped(),
    )
    contents = [content.halved() for content in contents[: len(task.nodes.sides)]]
    contents *= 2 if pool else 1
    release_memory()
    task, outcome = trained(task, contents)
    assert outcome.groups
    version = Version(
        settings=settings,
        summary=summarise(task, outcome, contents, pool),
        hashes=dict(hashes),
        sources=sources,
        graphs=task.graphs,
        originals=tuple(originals),
        pictures=tuple(content.thumbnails for content in contents),
        vectors=tuple(
            {k: v for k, v in content.items.items() if k not in given_items(graph, sources)}
            for graph, content in zip(graphs, contents, strict=True)
        ),
        seeds=task.seeds,
        ranking=outcome.ranking,
        clusters=Clusters.of(outcome.groups, graphs),
        pool=pool,
    )
    learned = learned_from(task, outcome, version)
    summary = replace(version.summary, seconds=time.perf_counter() - started)
    return Predictor(replace(version, summary=summary), learned, device)


def task_of(
    graphs: Sequence[Graph],
    contents: Sequence[Content],
    settings: Settings,
    device: str,
    pool: Pool | None,
) -> Task:
    if not pool:
        return Task.of(graphs, contents, no_pairs(), settings, device)
    task = Task.of(
        graphs, contents, no_pairs(), settings, device, [identical_copies(graphs[0])] * 2
    )
    source = pool.origins(graphs[0].entities["id"])["source"].cast(pl.Enum(pool.sources))
    numbers = source.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return replace(task, within=replace(task.within, source=numbers))


def learned_from(task: Task, outcome: Outcome, version: Version) -> Learned:
    """All that new entities need, beside the `version`'s links."""
    _release_anchors(task, outcome, version)
    sides = [Side.RIGHT] if task.is_pooled else Side  # in a pool, only that one is searched
    blockers = [_blocker(outcome, s).indexed(task.alignable[s], task.effort) for s in sides]
    return Learned(
        vocabulary=task.vocabulary,
        encoder=outcome.encoder,
        encoded=tuple(outcome.encoded),
        blockers=(blockers[0], blockers[-1]),
        matcher=outcome.matcher,
        softmax=outcome.softmax,
    )


def _release_anchors(task: Task, outcome: Outcome, version: Version) -> None:
    """Encode again the anchors that ended without a link, as /encode would now see them."""
    for side in () if task.is_pooled else Side:
        was_anchor = outcome.encoder.grounding.linked[side] > 0
        entities = np.flatnonzero(was_anchor & (version.ranking.partners(side) < 0))
        if len(entities):
            profiles = picked(task.profiles[side], entities)
            outcome.encoded[side][entities] = outcome.encoder(side, profiles, task.device)


def _blocker(outcome: Outcome, side: Side) -> Blocker:
    if matcher := outcome.matcher:
        return Blocker.of(matcher.comparer.keys(side, matcher.views[side]))
    return Blocker({}, {"encoder": outcome.encoded[side]})
