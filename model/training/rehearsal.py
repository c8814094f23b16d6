"""Fit the scorer for new entities, by sending copies of linked ones down their path.

Training sees whole entities, and a caller may send only a name, a picture or two neighbours. To
the scorer of the rounds, all that is missing would speak against the true partner.
"""

from collections.abc import Sequence

import numpy as np

from model.arrays import Bools, Floats, Ints
from model.features.copies import Copier, Part
from model.graph.graph import Side
from model.matching.scorer import Scorer
from model.placing import Placer
from model.training.holdout import FOLDS, Questions
from model.training.scoring import fitted
from model.workers import both

COPIES = 500  # a side
WHOLE, SINGLE = 0.3, 0.35  # the shares of copies with every part, and with one
PASSES, STEPS = 2, 30
SURE = 0.9
PARTNERED = 0.8  # a caller mostly asks after something that the other graph has


def rehearsed(placer: Placer, copiers: Sequence[Copier], scorer: Scorer, seed: int) -> Scorer:
    ranking = placer.ranking
    rows = np.flatnonzero(ranking.accepted & (ranking.probability >= SURE))
    links = np.stack([ranking.left[rows], ranking.right[rows]], axis=1)
    links = links[placer.alignable[0][links[:, 0]] & placer.alignable[1][links[:, 1]]]
    if not len(links):
        return scorer
    chosen = np.resize(np.random.default_rng(seed).permutation(links), (2, COPIES, 2))
    left, right = both(lambda s: _ask(placer, copiers[s], chosen[s], seed))
    matrix, question, is_partner, free = (np.r_[a, b] for a, b in zip(left, right, strict=True))
    sides, folds = np.repeat(list(Side), COPIES), np.arange(2 * COPIES) % FOLDS
    questions = Questions(np.arange(len(matrix)), question, is_partner, free, sides, folds)
    for _ in range(PASSES):
        log_odds = scorer(matrix, placer.device).mean(axis=1)
        shares = np.full(2, PARTNERED)
        scorer = fitted(scorer, matrix, log_odds, questions, shares, STEPS, placer.device)
    return scorer


def _ask(
    placer: Placer, copier: Copier, links: Ints, seed: int
) -> tuple[Floats, Ints, Bools, Floats]:
    """By candidate of the copies: features, question, whether it is the partner, and how free."""
    side, rng = copier.side, np.random.default_rng([seed, copier.side])
    found = placer.survey(side, copier(links[:, side], _rates(copier, len(links), rng), rng))
    assert found.weighing
    matrix, is_partner = found.weighing.matrix(), found.theirs == links[found.mine, side.other]
    repeats = is_partner & (found.mine % 2 == 0)  # half stand for duplicates, half for strangers
    free = np.where(is_partner & ~repeats, 1, placer.free[side.other][found.theirs])
    return matrix, found.mine + side * COPIES, is_partner, free


def _rates(copier: Copier, count: int, rng: np.random.Generator) -> Floats:
    """[copy, Part]: all the parts, one of those that the graph has, or a random few."""
    rates = (rng.random((count, len(Part))) < 0.5).astype(np.float64)
    how, usable = rng.random(count), copier.parts
    rates[how < WHOLE + SINGLE] = 0
    rates[np.arange(count), rng.choice(usable, count)] = 1
    rates[:, Part.RELATIONS] = rng.random(count) < 0.7
    for part in (Part.NEIGHBOURS, Part.FACTS):
        rates[:, part] *= np.minimum(np.exp(rng.uniform(-3, 2, count)), 1)
    rates[how < WHOLE] = 1
    return rates
