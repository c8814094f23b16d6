"""The default way to train: rounds of matching, with the encoder learning from their links."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from model.arrays import Bools, Floats, Ints
from model.devices import release_memory
from model.encoder.encoder import Encoder
from model.encoder.grounding import Grounding
from model.errors import InputError
from model.findings import Validation
from model.matching.candidates import postings_of
from model.matching.evidence import Knowledge
from model.matching.matcher import Matcher
from model.training.doubt import DOUBTFUL
from model.training.encoding import train_encoder
from model.training.first_links import first_links
from model.training.outcome import Outcome, ranking_of, validate, with_pinned
from model.training.pool import Decided
from model.training.rounds import Rounds
from model.training.schedule import schedule
from model.training.task import Task
from model.workers import both

HELD_SHARE = 0.5
HELD_SHARE_OF_TABLES = 0.8  # without edges, an anchor is evidence for no other pair
MOST_HELD = 1500
ENOUGH_HELD = 40  # with fewer, the scorer also learns from links that it found itself
FEWEST_LINKS = 3
MANY_LINKS = 24_000  # fewer get fewer steps, or the encoder would learn them by heart


def self_train(task: Task) -> Outcome:
    related = all(graph.edges.height for graph in task.graphs)
    is_held = task.held_out(HELD_SHARE if related else HELD_SHARE_OF_TABLES, MOST_HELD)
    guesses = task.seeds[:0]
    if is_held.sum() < ENOUGH_HELD or not related:
        guesses = first_links(task, task.open(task.seeds[~is_held]))
    self_taught = is_held.sum() < min(ENOUGH_HELD, len(guesses))
    _require_a_start(task, len(guesses) + len(task.seeds), len(guesses) + int(is_held.sum()))
    rounds = Rounds(task, ~is_held, guesses, self_taught)
    plans = schedule(task.settings.rounds, max(task.sizes))
    for number, plan in enumerate(plans):
        task.progress("Matching", number, len(plans))
        knowledge = rounds.learn()
        if plan.encodes:
            encoder, encoded = _encoder(task, knowledge, task.seeds[~is_held], guesses)
            rounds.add_encoder(encoded)
            release_memory()
        rounds.decide(_teachers(rounds, is_held) if plan.teaches else task.seeds[:0], plan)
        if number + 1 == task.settings.rounds:
            validation = _validation(task, rounds.decided, is_held, encoded)
            rounds.pinned = np.ones(len(task.seeds), bool)
    task.progress("Matching", len(plans), len(plans))

    last, scorer, overlap, trust = rounds.decided, rounds.scorer, rounds.overlap, rounds.trust
    views = tuple(replace(v, profiles=v.profiles.without_inputs()) for v in rounds.sieve.views)
    del rounds  # with it and the pairs as they were, gigabytes go on a large graph
    release_memory()
    found = float(last.probability[last.probability > 0.5].sum())
    last = with_pinned(task, task.seeds, last)
    ranking = ranking_of(task, task.seeds, last, encoded)
    del last
    postings = both(lambda side: postings_of(side, views[side], knowledge))
    assert scorer
    matcher = Matcher(knowledge, scorer, scorer, views, postings)
    overlap = max(overlap - int(is_held.sum()), found)
    return Outcome(encoder, encoded, knowledge, ranking, validation, overlap, trust, matcher)


def _encoder(
    task: Task, knowledge: Knowledge, pinned: Ints, guesses: Ints
) -> tuple[Encoder, list[Floats]]:
    """Trained on the pinned seeds and the confident links."""
    links = np.unique(np.r_[knowledge.beliefs.confident(), pinned], axis=0)
    links = links if len(links) else np.r_[guesses, task.seeds]
    grounding, own = Grounding.of(
        task.graphs, task.vocabulary, task.profiles, knowledge, links, task.settings
    )
    steps = math.ceil(task.settings.steps * np.clip(len(links) / MANY_LINKS, 0.2, 1))
    settings = task.settings.model_copy(update={"steps": steps})
    return train_encoder(replace(task, settings=settings), grounding, own, links)


def _validation(
    task: Task, last: Decided, is_held: Bools, encoded: Sequence[Floats]
) -> Validation | None:
    held, pinned = task.seeds[is_held], task.seeds[~is_held]
    asked = with_pinned(task, pinned, last[np.isin(last.left, held[:, 0])])
    ranking = ranking_of(task, pinned, asked, encoded)
    return validate(task, held, pinned, ranking, encoded)


def _require_a_start(task: Task, links: int, teachers: int) -> None:
    if not teachers or links < min(FEWEST_LINKS, *task.sizes):
        given = (
            f"only {len(task.seeds)} seeds can be used" if len(task.seeds) else "there are no seeds"
        )
        raise InputError(
            f"There is nothing to go on: {given}, and the two graphs share too little rare text, "
            "values or pictures to start from. Give some known links with --seeds."
        )


def _teachers(rounds: Rounds, is_held: Bools) -> Ints:
    """The held-out seeds that are not in doubt; if they are too few, likely links as well."""
    task, last = rounds.task, rounds.decided
    held = task.seeds[is_held & (rounds.trust >= DOUBTFUL)]
    if not rounds.self_taught:
        return held
    free = task.open(task.seeds)
    rows = np.flatnonzero((last.probability > 0.6) & free[0][last.left] & free[1][last.right])
    rows = np.random.default_rng(task.settings.seed).permutation(rows)[:MOST_HELD]
    return np.concatenate([held, np.stack([last.left[rows], last.right[rows]], axis=1)])
