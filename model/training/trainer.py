"""From two graphs and their seeds to a Predictor."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from moalign.model.blocking.blocker import Blocker
from moalign.model.compute.arrays import Ints, distinct, find, pack, unpack
from moalign.model.compute.devices import choose_device, release_memory
from moalign.model.compute.progress import Progress, silent
from moalign.model.compute.workers import Threads, Workers
from moalign.model.errors import InputError
from moalign.model.features.content import Embedder, Sources, given_items
from moalign.model.graph.graph import Graph
from moalign.model.graph.original import Original
from moalign.model.graph.sides import Side, both
from moalign.model.inference.learned import Learned
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.version import Version
from moalign.model.scoring.general import shipped
from moalign.model.scoring.network import Network
from moalign.model.settings import Settings
from moalign.model.training.outcome import Outcome
from moalign.model.training.self_training import self_train
from moalign.model.training.summary import summarise
from moalign.model.training.task import Task
from moalign.model.training.vectors_only import train_vectors_only

MOST_ENTITIES = 20_000_000  # candidate pairs are counted in 32 bits


def train(
    graphs: Sequence[Graph],
    seeds: Ints,
    settings: Settings,
    *,
    certain: Ints | None = None,
    forbidden: Ints | None = None,
    originals: Sequence[Original] = (Original(), Original()),
    device: str = "auto",
    hashes: Mapping[str, str] = MappingProxyType({}),
    progress: Progress = silent,
    cluster: Workers | None = None,
    general: Network | None = None,
) -> Predictor:
    """Pairs are [pairs, 2]. `certain` ones are seeds never doubted; `forbidden` never link.

    `general` stands in for the general scorer's shipped weights.
    """
    started, device = time.perf_counter(), choose_device(device)
    for side in Side:
        if not graphs[side].entities["alignable"].any():
            raise InputError(f"The {side} graph has no entities to align.")
        if len(graphs[side]) > MOST_ENTITIES:
            raise InputError(f"The {side} graph has over {MOST_ENTITIES:,} entities. Split it.")
    sure, barred = _keys(certain), _keys(forbidden)
    given = distinct(np.r_[_keys(seeds), sure])[0]
    given = given[find(barred, given) < 0]

    sources = Sources.choose(graphs, settings, device)
    embedder = Embedder(sources, device)
    contents = [embedder(graph, progress, cluster=cluster) for graph in graphs]
    task = replace(
        Task.of(graphs, contents, np.stack(unpack(given), axis=1), settings, device),
        certain=find(sure, given) >= 0,
        forbidden=barred,
        progress=progress,
        workers=cluster or Threads(),
        general=general or shipped(),
    )
    release_memory()
    outcome = self_train(task) if settings.matcher else train_vectors_only(task)
    version = Version(
        settings=settings,
        summary=summarise(task, outcome, contents),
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
    )
    learned = learned_from(task, outcome, version)
    summary = replace(version.summary, seconds=time.perf_counter() - started)
    return Predictor(replace(version, summary=summary), learned, device)


def learned_from(task: Task, outcome: Outcome, version: Version) -> Learned:
    """All that new entities need, beside the `version`'s links."""
    _release_anchors(task, outcome, version)
    blockers = both(lambda side: _blocker(outcome, side))
    return Learned(
        vocabulary=task.vocabulary,
        encoder=outcome.encoder,
        encoded=tuple(outcome.encoded),
        blockers=tuple(blockers[s].indexed(task.alignable[s], task.effort) for s in Side),
        matcher=outcome.matcher,
        softmax=outcome.softmax,
    )


def _keys(pairs: Ints | None) -> Ints:
    return np.zeros(0, np.int64) if pairs is None else distinct(pack(pairs[:, 0], pairs[:, 1]))[0]


def _release_anchors(task: Task, outcome: Outcome, version: Version) -> None:
    """Encode again the anchors that ended without a link, as /encode would now see them."""
    for side in Side:
        was_anchor = outcome.encoder.grounding.linked[side] > 0
        entities = np.flatnonzero(was_anchor & (version.ranking.partners(side) < 0))
        if len(entities):
            profiles = task.profiles[side].take(entities)
            outcome.encoded[side][entities] = outcome.encoder(side, profiles, task.device)


def _blocker(outcome: Outcome, side: Side) -> Blocker:
    if matcher := outcome.matcher:
        return Blocker.of(matcher.comparer.keys(side, matcher.views[side]))
    return Blocker({}, {"encoder": outcome.encoded[side]})
