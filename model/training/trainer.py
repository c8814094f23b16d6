"""From two graphs and their seeds to a Version."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from model.arrays import Ints, distinct, find, pack, unpack
from model.devices import choose_device, release_memory
from model.errors import InputError
from model.features.content import Embedder, Sources
from model.features.copies import Copier
from model.features.profiles import profile_graphs
from model.graph.graph import Graph, Side
from model.matching.nearby import SEARCHED, Nearby
from model.placing import Placer
from model.progress import Progress, silent
from model.settings import Settings
from model.training.outcome import Outcome
from model.training.rehearsal import rehearsed
from model.training.self_training import self_train
from model.training.summary import summarise
from model.training.task import Task
from model.training.vectors_only import train_vectors_only
from model.version import Version
from model.workers import Threads, Workers

MOST_ENTITIES = 20_000_000  # candidate pairs are counted in 32 bits


def train(
    graphs: Sequence[Graph],
    seeds: Ints,
    settings: Settings,
    *,
    certain: Ints | None = None,
    forbidden: Ints | None = None,
    device: str = "auto",
    hashes: Mapping[str, str] = MappingProxyType({}),
    progress: Progress = silent,
    cluster: Workers | None = None,
) -> Version:
    """Pairs are [pairs, 2]. `certain` ones are seeds never doubted; `forbidden` never link."""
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
    vocabulary, profiles = profile_graphs(graphs, contents)
    release_memory()
    pairs, is_sure = np.stack(unpack(given), axis=1), find(sure, given) >= 0
    known = tuple(graphs), vocabulary, profiles, pairs, is_sure, barred
    task = Task(*known, settings, device, progress, cluster or Threads())
    outcome = self_train(task) if settings.matcher else train_vectors_only(task)
    _release_anchors(task, outcome)
    indexes, matcher = tuple(_indexes(task, outcome, side) for side in Side), outcome.matcher
    if matcher:
        progress("Preparing for new entities", 0, 1)
        learned = outcome.encoder, outcome.encoded, indexes, matcher, None
        placer = Placer(*learned, outcome.ranking, task.alignable, device)
        copiers = [Copier(s, graphs[s], profiles[s].edges, contents[s], vocabulary) for s in Side]
        scorer = rehearsed(placer, copiers, matcher.scorer, settings.seed)
        matcher = replace(matcher, newcomer_scorer=scorer)
        progress("Preparing for new entities", 1, 1)
    return Version(
        settings=settings,
        summary=summarise(task, outcome, contents, time.perf_counter() - started),
        hashes=dict(hashes),
        sources=sources,
        graphs=task.graphs,
        pictures=tuple(content.thumbnails for content in contents),
        seeds=task.seeds,
        vocabulary=vocabulary,
        encoder=outcome.encoder,
        encoded=tuple(outcome.encoded),
        indexes=indexes,
        matcher=matcher,
        softmax=outcome.softmax,
        ranking=outcome.ranking,
    )


def _keys(pairs: Ints | None) -> Ints:
    return np.zeros(0, np.int64) if pairs is None else distinct(pack(pairs[:, 0], pairs[:, 1]))[0]


def _release_anchors(task: Task, outcome: Outcome) -> None:
    """Encode again the anchors that ended without a link, as /encode would now see them."""
    for side in Side:
        was_anchor = outcome.encoder.grounding.linked[side] > 0
        entities = np.flatnonzero(was_anchor & (outcome.ranking.partners(side) < 0))
        if len(entities):
            profiles = task.profiles[side].take(entities)
            outcome.encoded[side][entities] = outcome.encoder(side, profiles, task.device)


def _indexes(task: Task, outcome: Outcome, side: Side) -> dict[str, Nearby]:
    vectors = outcome.matcher.views[side].vectors if outcome.matcher else {}
    vectors["encoder"] = outcome.encoded[side]
    return {
        name: Nearby.of(vectors[name], task.alignable[side], effort=task.effort)
        for name in SEARCHED
        if name in vectors
    }
