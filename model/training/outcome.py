"""What either way of training ends with."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from model.arrays import Floats, Ints, find, pack, unpack
from model.encoder.encoder import Encoder
from model.findings import Validation
from model.graph.graph import Side
from model.matching.assignment import accept
from model.matching.evidence import Knowledge
from model.matching.matcher import Matcher
from model.matching.softmax import Softmax
from model.metrics import rank_scores
from model.ranking import Ranking
from model.training.pool import Decided
from model.training.task import Task

SEED_LOG_ODDS = 20.0


@dataclass(frozen=True)
class Outcome:
    encoder: Encoder
    encoded: Sequence[Floats]
    knowledge: Knowledge
    ranking: Ranking
    validation: Validation | None
    overlap: float  # among unseeded entities
    trust: Floats  # by seed
    matcher: Matcher | None = None
    softmax: Softmax | None = None


def with_pinned(task: Task, pinned: Ints, decided: Decided) -> Decided:
    """The `pinned` pairs join with probability 1, and their entities' other pairs get 0."""
    given = np.sort(pack(pinned[:, 0], pinned[:, 1]))
    keys = pack(*decided.pairs)
    missing = given[find(keys, given) < 0]
    at = np.searchsorted(keys, missing)
    rows = np.searchsorted(keys, given) + np.searchsorted(missing, given)  # once those are in
    del keys
    left, right = (np.insert(decided.pairs[side], at, unpack(missing)[side]) for side in Side)
    open, probability = task.open(pinned), np.insert(decided.probability, at, 0)
    probability *= open[0][left] & open[1][right]
    probability[rows] = 1
    return Decided(left, right, np.insert(decided.log_odds, at, SEED_LOG_ODDS), probability)


def ranking_of(task: Task, pinned: Ints, decided: Decided, encoded: Sequence[Floats]) -> Ranking:
    """`decided` must hold the `pinned` pairs, which are links even if they share an entity."""
    pairs, probability = decided.pairs, decided.probability
    accepted = accept(*pairs, probability, task.settings.many_to_one)
    sure = np.flatnonzero(probability == 1)
    accepted[sure[find(pack(*decided[sure].pairs), pack(pinned[:, 0], pinned[:, 1]))]] = True
    return Ranking.of(pairs, probability, decided.log_odds, accepted, encoded)


def validate(
    task: Task, held: Ints, pinned: Ints, ranking: Ranking, encoded: Sequence[Floats]
) -> Validation | None:
    """How `ranking`, made without them, ranks the `held` seeds."""
    taken = ~task.open(pinned)[Side.RIGHT]
    scores = rank_scores(ranking.ranks(held, encoded, task.alignable[Side.RIGHT], taken))
    return Validation(*astuple(scores)) if scores else None
