"""The default way to train: rounds of matching, with the encoder learning from their links."""

from dataclasses import replace

import numpy as np

from model.arrays import Bools, Ints
from model.encoder.grounding import Grounding
from model.errors import InputError
from model.graph.graph import Side
from model.matching.candidates import postings_of
from model.matching.evidence import Knowledge
from model.matching.matcher import Matcher
from model.parallel import both
from model.training.doubt import DOUBTFUL
from model.training.encoding import train_encoder
from model.training.first_links import first_links
from model.training.outcome import Outcome, ranking_of, validate
from model.training.rounds import Rounds
from model.training.task import Task

HELD_SHARE = 0.3
HELD_SHARE_OF_TABLES = 0.8  # without edges, an anchor is evidence for no other pair
MOST_HELD = 1000
ENOUGH_HELD = 40  # with fewer, the scorer also learns from links that it found itself
FEWEST_LINKS = 3
ENCODER_ROUND = 2  # by now, most links are found
LAST_ROUNDS = 2  # with every seed pinned
SMALL = 5000  # entities a side: every round can afford a full search


def self_train(task: Task) -> Outcome:
    related = all(graph.edges.height for graph in task.graphs)
    is_held = task.held_out(HELD_SHARE if related else HELD_SHARE_OF_TABLES, MOST_HELD)
    guesses = task.seeds[:0]
    if is_held.sum() < ENOUGH_HELD or not related:
        guesses = first_links(task, task.open(task.seeds[~is_held]))
    self_taught = is_held.sum() < min(ENOUGH_HELD, len(guesses))
    _require_a_start(task, len(guesses) + len(task.seeds), len(guesses) + int(is_held.sum()))
    rounds = Rounds(task, ~is_held, guesses, self_taught)

    count, small = task.settings.rounds, max(task.sizes) <= SMALL
    for number in range(count + LAST_ROUNDS):
        task.progress("Matching", number, count + LAST_ROUNDS)
        if number == ENCODER_ROUND:
            knowledge = Knowledge.of(task.profiles, rounds.beliefs())
            links = np.unique(
                np.r_[knowledge.beliefs.confident(), task.seeds[rounds.pinned]], axis=0
            )
            links = links if len(links) else np.r_[guesses, task.seeds]
            grounding, own = Grounding.of(
                task.graphs, task.vocabulary, task.profiles, knowledge, links, task.settings
            )
            encoder, encoded = train_encoder(task, grounding, own, links)
            rounds.encoded = encoded
        if number == count:
            last, pinned = rounds.decided, task.seeds[~is_held]
            ranking = ranking_of(task, pinned, last.pairs, last.log_odds, last.probability, encoded)
            validation = validate(task, task.seeds[is_held], pinned, ranking, encoded)
            rounds.pinned = np.ones(len(task.seeds), bool)
        teachers = _teachers(rounds, is_held, self_taught) if number < count else task.seeds[:0]
        search = small or number in (0, ENCODER_ROUND)
        wide = search or number in (1, count + LAST_ROUNDS - 1)
        rounds.step(teachers, wide=wide, search=search)
    task.progress("Matching", count + LAST_ROUNDS, count + LAST_ROUNDS)

    last, knowledge = rounds.decided, rounds.knowledge
    views = tuple(replace(view, profiles=replace(view.profiles, items={})) for view in rounds.views)
    postings = both(lambda side: postings_of(side, views[side], knowledge))
    assert rounds.scorer
    return Outcome(
        encoder,
        encoded,
        knowledge,
        ranking_of(task, task.seeds, last.pairs, last.log_odds, last.probability, encoded),
        validation,
        max(
            rounds.overlap - int(is_held.sum()),
            float(last.probability[last.probability > 0.5].sum()),
        ),
        rounds.trust,
        Matcher(knowledge, rounds.scorer, rounds.scorer, views, postings),
    )


def _require_a_start(task: Task, links: int, teachers: int) -> None:
    if not teachers or links < min(FEWEST_LINKS, *task.sizes):
        given = (
            f"only {len(task.seeds)} seeds can be used" if len(task.seeds) else "there are no seeds"
        )
        raise InputError(
            f"There is nothing to go on: {given}, and the two graphs share too little rare text, "
            "values or pictures to start from. Give some known links with --seeds."
        )


def _teachers(rounds: Rounds, is_held: Bools, self_taught: bool) -> Ints:
    """The held-out seeds that are not in doubt; if they are too few, likely links as well."""
    task, last = rounds.task, rounds.decided
    held = task.seeds[is_held & (rounds.trust >= DOUBTFUL)]
    if not self_taught:
        return held
    free = task.open(task.seeds)
    rows = np.flatnonzero((last.probability > 0.6) & free[0][last.left] & free[1][last.right])
    rows = np.random.default_rng(task.settings.seed).permutation(rows)[:MOST_HELD]
    return np.r_[held, np.stack([last.pairs[side][rows] for side in Side], axis=1)]
