"""Training without the matcher, as in the paper: seeds teach the encoder, and its vectors rank."""

from collections.abc import Sequence

import numpy as np

from model.arrays import Bools, Floats, Ints, pack, unpack
from model.dense import dense_dots
from model.encoder.grounding import Grounding
from model.errors import InputError
from model.graph.graph import Side
from model.matching.beliefs import Beliefs
from model.matching.evidence import Knowledge
from model.matching.nearby import Nearby
from model.matching.softmax import Softmax
from model.ranking import MOST_CANDIDATES, Ranking
from model.training.encoding import train_encoder
from model.training.outcome import Outcome, ranking_of, validate, with_pinned
from model.training.pool import Decided
from model.training.task import Task

HELD_SHARE, MOST_HELD = 0.1, 500
FEWEST_SEEDS = 2


def train_vectors_only(task: Task) -> Outcome:
    if len(task.seeds) < FEWEST_SEEDS:
        raise InputError("Without the matcher, only seeds can teach the encoder. Give --seeds.")
    is_held = task.held_out(HELD_SHARE, MOST_HELD)
    held, taught = task.seeds[is_held], task.seeds[~is_held]
    beliefs = Beliefs.of(taught[:, 0], taught[:, 1], np.ones(len(taught)), task.sizes)
    knowledge = Knowledge.of(task.profiles, beliefs)
    # Held-out seeds may be anchors for others: no entity ever sees its own code.
    grounding, own = Grounding.of(
        task.graphs, task.vocabulary, task.profiles, knowledge, task.seeds, task.settings
    )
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
    links = float(final.accepted.sum() - len(task.seeds))
    trust = np.ones(len(task.seeds))
    return Outcome(encoder, encoded, knowledge, final, validation, links, trust, softmax=softmax)


def _nearest(
    task: Task, encoded: Sequence[Floats], queries: Ints, among: Bools
) -> tuple[tuple[Ints, Ints], Floats]:
    nearby = Nearby.of(encoded[1], among, task.device, task.effort)
    found = nearby.search(encoded[0], queries, MOST_CANDIDATES)
    left, right = unpack(np.sort(task.allowed(pack(*found))))
    return (left, right), dense_dots(encoded[0], encoded[1], left, right)
