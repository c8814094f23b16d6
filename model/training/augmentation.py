"""Fit the scorer for new entities, by sending copies of linked ones down their path.

Training sees whole entities, and a caller may send only a name, a picture or two neighbours. To
the scorer of the rounds, all that is missing would speak against the true partner.
"""

from collections.abc import Sequence

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.graph.sides import Side, both
from moalign.model.inference.predictor import Predictor
from moalign.model.scoring.fitting import fitted
from moalign.model.scoring.holdout import FOLDS, Questions
from moalign.model.scoring.network import Scorer
from moalign.model.training.copies import Augmenter, Part

COPIES = 500  # a side: they take about a second
WHOLE, SINGLE = 0.3, 0.35  # the shares of copies with every part, and with one
PASSES, STEPS = 2, 30  # the second pass samples the rows that the first left hard
SURE = 0.9  # a wrong link's copy would teach a wrong answer
ANY_PART, NAMED_RELATIONS = 0.5, 0.7  # the chances that a partial copy has a part, and relations
KEPT_LOG_SHARES = (-3, 2)  # of its neighbours and values: from a twentieth up, and often all
PARTNERED = 0.8  # a caller mostly asks after something that the other graph has


def augmented(
    predictor: Predictor, augmenters: Sequence[Augmenter], scorer: Scorer, seed: int
) -> Scorer:
    ranking = predictor.version.ranking
    rows = np.flatnonzero(ranking.accepted & (ranking.probability >= SURE))
    links = np.stack([ranking.left[rows], ranking.right[rows]], axis=1)
    links = links[
        predictor.version.alignable[0][links[:, 0]] & predictor.version.alignable[1][links[:, 1]]
    ]
    if not len(links):
        return scorer
    chosen = np.resize(np.random.default_rng(seed).permutation(links), (2, COPIES, 2))
    left, right = both(lambda s: _ask(predictor, augmenters[s], chosen[s], seed))
    matrix, question, is_partner, free = (np.r_[a, b] for a, b in zip(left, right, strict=True))
    sides, folds = np.repeat(list(Side), COPIES), np.arange(2 * COPIES) % FOLDS
    questions = Questions(np.arange(len(matrix)), question, is_partner, free, sides, folds)
    for _ in range(PASSES):
        log_odds = scorer(matrix, predictor.device).mean(axis=1)
        shares = np.full(2, PARTNERED)
        scorer = fitted(scorer, matrix, log_odds, questions, shares, STEPS, predictor.device, seed)
    return scorer


def _ask(
    predictor: Predictor, augmenter: Augmenter, links: Ints, seed: int
) -> tuple[Floats, Ints, Bools, Floats]:
    """By candidate of the copies: features, question, whether it is the partner, and how free."""
    side, rng = augmenter.side, np.random.default_rng([seed, augmenter.side])
    found = predictor.block(
        side, augmenter(links[:, side], _rates(augmenter, len(links), rng), rng)
    )
    assert found.findings
    matrix, is_partner = found.findings.matrix(), found.theirs == links[found.mine, side.other]
    repeats = is_partner & (found.mine % 2 == 0)  # half stand for duplicates, half for strangers
    free = np.where(is_partner & ~repeats, 1, predictor.free[side.other][found.theirs])
    return matrix, found.mine + side * COPIES, is_partner, free


def _rates(augmenter: Augmenter, count: int, rng: np.random.Generator) -> Floats:
    """[copy, Part]: all the parts, one of those that the graph has, or a random few."""
    rates = (rng.random((count, len(Part))) < ANY_PART).astype(np.float64)
    how, usable = rng.random(count), augmenter.parts
    rates[how < WHOLE + SINGLE] = 0
    rates[np.arange(count), rng.choice(usable, count)] = 1
    rates[:, Part.RELATIONS] = rng.random(count) < NAMED_RELATIONS
    for part in (Part.NEIGHBOURS, Part.FACTS):
        rates[:, part] *= np.minimum(np.exp(rng.uniform(*KEPT_LOG_SHARES, count)), 1)
    rates[how < WHOLE] = 1
    return rates
