"""Training without the matcher, as in the paper: seeds teach the encoder, and its vectors rank."""

from collections.abc import Sequence

import numpy as np

from moalign.model.blocking.vectors import VectorSearch
from moalign.model.comparison.comparer import Comparer
from moalign.model.compute.arrays import Bools, Floats, Ints, pack, unpack
from moalign.model.compute.dense import dense_dots
from moalign.model.errors import InputError, argument
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side
from moalign.model.resolution.overlap import Count
from moalign.model.resolution.ranking import MOST_CANDIDATES, Ranking
from moalign.model.scoring.softmax import Softmax
from moalign.model.training.decided import Decided
from moalign.model.training.encoding import train_encoder
from moalign.model.training.grounding import ground
from moalign.model.training.outcome import Outcome, ranking_of, validate, with_pinned
from moalign.model.training.task import Task

HELD_SHARE, MOST_HELD = 0.1, 500  # enough to fit two numbers; the encoder needs the rest
FEWEST_SEEDS = 2  # each is the other's negative


def train_vectors_only(task: Task) -> Outcome:
    if len(task.seeds) < FEWEST_SEEDS:
        raise InputError(f"Without the matcher, only seeds teach. Give {argument('seeds')}.")
    is_held = task.held_out(HELD_SHARE, MOST_HELD)
    held, taught = task.seeds[is_held], task.seeds[~is_held]
    beliefs = Beliefs.of(taught[:, 0], taught[:, 1], np.ones(len(taught)), task.sizes)
    comparer = Comparer.fitted(task.lesson(beliefs))
    # Held-out seeds may be anchors for others: no entity ever sees its own code.
    grounding, own = ground(task, comparer, task.seeds)
    encoder, encoded = train_encoder(task, grounding, own, taught)

    pairs, similarity = _nearest(task, encoded, held[:, 0], task.open(taught)[Side.RIGHT])
    softmax = Softmax.fitted(pairs[0], similarity, np.isin(pack(*pairs), pack(*held.T)))

    def ranking(pinned: Ints, pairs: tuple[Ints, Ints], similarity: Floats) -> Ranking:
        scores = softmax.log_odds(similarity), softmax.probability(pairs[0], similarity)
        return ranking_of(
            task, pinned, with_pinned(task, pinned, Decided(*pairs, *scores)), encoded
        )

    validation = validate(task, held, taught, ranking(taught, pairs, similarity), encoded)
    everyone = np.flatnonzero(task.alignable[Side.LEFT])
    final = ranking(
        task.seeds, *_nearest(task, encoded, everyone, task.open(task.seeds)[Side.RIGHT])
    )
    links = Count(float(final.accepted.sum() - len(task.seeds)), 0.0)
    trust = np.ones(len(task.seeds))
    return Outcome(encoder, encoded, comparer, final, validation, links, trust, softmax=softmax)


def _nearest(
    task: Task, encoded: Sequence[Floats], queries: Ints, among: Bools
) -> tuple[tuple[Ints, Ints], Floats]:
    nearby = VectorSearch.of(encoded[1], among, task.device, task.effort)
    found = nearby.search(encoded[0], queries, MOST_CANDIDATES)
    left, right = unpack(np.sort(task.allowed(pack(*found))))
    return (left, right), dense_dots(encoded[0], encoded[1], left, right)
