"""The default way to train: rounds of matching, with the encoder learning from their links."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from model.arrays import Bools, Floats, Ints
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
from model.training.outcome import Outcome, ranking_of, validate
from model.training.pool import SMALL, Decided
from model.training.rounds import Rounds
from model.training.task import Task
from model.workers import both

HELD_SHARE = 0.5
HELD_SHARE_OF_TABLES = 0.8  # without edges, an anchor is evidence for no other pair
MOST_HELD = 1500
ENOUGH_HELD = 40  # with fewer, the scorer also learns from links that it found itself
FEWEST_LINKS = 3
ENCODER_ROUNDS = 3  # the last ones: by then, most links are found
MANY_LINKS = 24_000  # fewer get fewer steps, or the encoder would learn them by heart
LAST_ROUNDS = 2  # with every seed pinned


def self_train(task: Task) -> Outcome:
    related = all(graph.edges.height for graph in task.graphs)
    is_held = task.held_out(HELD_SHARE if related else HELD_SHARE_OF_TABLES, MOST_HELD)
    guesses = task.seeds[:0]
    if is_held.sum() < ENOUGH_HELD or not related:
        guesses = first_links(task, task.open(task.seeds[~is_held]))
    self_taught = is_held.sum() < min(ENOUGH_HELD, len(guesses))
    _require_a_start(task, len(guesses) + len(task.seeds), len(guesses) + int(is_held.sum()))
    rounds = Rounds(task, ~is_held, guesses, self_taught)
    small, total = max(task.sizes) <= SMALL, task.settings.rounds + LAST_ROUNDS
    encoder_round = task.settings.rounds - ENCODER_ROUNDS

    for number in range(task.settings.rounds):
        task.progress("Matching", number, total)
        knowledge = rounds.learn()
        if number == encoder_round:
            encoder, encoded = _encoder(task, knowledge, task.seeds[~is_held], guesses)
            rounds.add_encoder(encoded)
        search = small or number in (0, encoder_round)
        teachers, crowds = _teachers(rounds, is_held), small or number < 2
        rounds.decide(teachers, wide=search or crowds, search=search, crowds=crowds)
    validation = _validation(task, rounds.decided, is_held, encoded)

    rounds.pinned = np.ones(len(task.seeds), bool)
    for number in range(task.settings.rounds, total):
        task.progress("Matching", number, total)
        knowledge = rounds.learn()
        wide = small or number == total - 1
        rounds.decide(task.seeds[:0], wide=wide, search=small, crowds=small)
    task.progress("Matching", total, total)

    last, scorer = rounds.decided, rounds.scorer
    views = tuple(replace(v, profiles=replace(v.profiles, items={})) for v in rounds.sieve.views)
    postings = both(lambda side: postings_of(side, views[side], knowledge))
    found = float(last.probability[last.probability > 0.5].sum())
    assert scorer
    return Outcome(
        encoder,
        encoded,
        knowledge,
        ranking_of(task, task.seeds, last.pairs, last.log_odds, last.probability, encoded),
        validation,
        max(rounds.overlap - int(is_held.sum()), found),
        rounds.trust,
        Matcher(knowledge, scorer, scorer, views, postings),
    )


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
    rows = np.isin(last.left, held[:, 0])
    pairs, scores = (last.left[rows], last.right[rows]), (last.log_odds, last.probability)
    ranking = ranking_of(task, pinned, pairs, scores[0][rows], scores[1][rows], encoded)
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
