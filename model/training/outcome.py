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
from model.sparse import dense_dots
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


def ranking_of(
    task: Task,
    pinned: Ints,
    pairs: tuple[Ints, Ints],
    log_odds: Floats,
    probability: Floats,
    encoded: Sequence[Floats],
) -> Ranking:
    """Sorted candidate `pairs`, and the `pinned` ones as links with probability 1."""
    given = np.sort(pack(pinned[:, 0], pinned[:, 1]))
    keys = pack(*pairs)
    missing = given[find(keys, given) < 0]
    at = np.searchsorted(keys, missing)
    rows = np.searchsorted(keys, given) + np.searchsorted(missing, given)  # once those are in
    del keys
    left, right = (np.insert(pairs[side], at, unpack(missing)[side]) for side in Side)
    open = task.open(pinned)
    probability = np.insert(probability, at, 0) * (open[0][left] & open[1][right])
    accepted = accept(left, right, probability, task.settings.many_to_one)
    accepted[rows], probability[rows] = True, 1
    similarity = dense_dots(encoded[0], encoded[1], left, right)
    log_odds = np.insert(log_odds, at, SEED_LOG_ODDS)
    return Ranking.of((left, right), probability, similarity, log_odds, accepted, task.sizes)


def validate(
    task: Task, held: Ints, pinned: Ints, ranking: Ranking, encoded: Sequence[Floats]
) -> Validation | None:
    """How `ranking`, made without them, ranks the `held` seeds."""
    taken = ~task.open(pinned)[Side.RIGHT]
    scores = rank_scores(ranking.ranks(held, encoded, task.alignable[Side.RIGHT], taken))
    return Validation(*astuple(scores)) if scores else None
