"""What either way of training ends with."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from moalign.model.comparison.comparer import Comparer
from moalign.model.compute.arrays import Floats, Ints, find, pack, unpack
from moalign.model.compute.devices import release_memory
from moalign.model.encoder.encoder import Encoder
from moalign.model.evaluation.metrics import rank_scores
from moalign.model.findings import Validation
from moalign.model.graph.sides import Side
from moalign.model.inference.matcher import Matcher
from moalign.model.resolution.assignment import accept
from moalign.model.resolution.groups import Groups
from moalign.model.resolution.overlap import Count
from moalign.model.resolution.ranking import Ranking
from moalign.model.scoring.softmax import Softmax
from moalign.model.training.decided import Decided
from moalign.model.training.task import Task

SEED_LOG_ODDS = 20.0  # of a seed that was no candidate: above any that the scorer gives


@dataclass(frozen=True)
class Outcome:
    encoder: Encoder
    encoded: Sequence[Floats]
    comparer: Comparer
    ranking: Ranking
    validation: Validation | None
    overlap: Count  # among unseeded entities
    trust: Floats  # by seed
    matcher: Matcher | None = None
    softmax: Softmax | None = None
    groups: Groups | None = None  # if the rounds decided clusters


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
    accepted = accept(*pairs, probability, task.duplicates)
    sure = np.flatnonzero(probability == 1)
    release_memory()
    accepted[sure[find(pack(*decided[sure].pairs), pack(pinned[:, 0], pinned[:, 1]))]] = True
    return Ranking.of(pairs, probability, decided.log_odds, accepted, encoded)


def ranking_in(task: Task, groups: Groups, decided: Decided, encoded: Sequence[Floats]) -> Ranking:
    """The pairs within a cluster are the links. In a pool, each pair is listed from both ends."""
    rows = np.tile(np.arange(len(decided.left)), 1 + task.is_pooled)
    pairs = (np.r_[decided.pairs], np.r_[decided.pairs[::-1]]) if task.is_pooled else decided.pairs
    scores = decided.probability[rows], decided.log_odds[rows]
    return Ranking.of(pairs, *scores, groups.together(*pairs), encoded)


def validate(
    task: Task, held: Ints, pinned: Ints, ranking: Ranking, encoded: Sequence[Floats]
) -> Validation | None:
    """How `ranking`, made without them, ranks the `held` seeds."""
    taken = ~task.open(pinned)[Side.RIGHT]
    scores = rank_scores(ranking.ranks(held, encoded, task.alignable[Side.RIGHT], taken))
    return Validation(*astuple(scores)) if scores else None
