"""Fit the scorer to the held-out seeds' questions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from moalign.model.comparison.protocol import Feature
from moalign.model.compute.adam import Adam
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.compute.tensors import tensor
from moalign.model.scoring.holdout import FOLDS, Questions
from moalign.model.scoring.network import Scorer, network

HIDDEN = 24  # units: as many as a few hundred seeds can fit
RATE = 0.02  # high, since a fit takes only tens of steps
RIDGE = 2  # the pull of each weight toward zero, against a loss that is summed over seeds
OUTPUT_SLACK = 4  # the second layer is pulled that many times less
RANKING_WEIGHT = 0.25  # it only orders candidates that are taken, so it must not bend probabilities
FIRST_SPREAD, LATER_SPREAD = 0.5, 0.05  # of new weights: a late feature must not upset the rest
OUTPUT_SPREAD = 0.1  # small, so that an unfitted scorer says nothing
LEAST_SPREAD = 0.05  # of a feature, so that one which barely varies is not blown up
LARGEST_LOG_ODDS = 60  # whose odds can still be summed
SLIP = 0.002  # the chance that a seed is plain wrong, which bounds what one of them can cost


def extended(
    scorer: Scorer | None, features: Sequence[Feature], matrix: Floats, seed: int
) -> Scorer:
    """A scorer of these features that starts from all that `scorer` has learned."""
    rng = np.random.default_rng(seed)
    scale = (FIRST_SPREAD if scorer is None else LATER_SPREAD) / np.sqrt(len(features))
    first = rng.normal(0, scale, (len(features) + 1, FOLDS * (HIDDEN + 1))).astype(np.float32)
    first[:, -FOLDS:] = 0
    second = rng.normal(0, OUTPUT_SPREAD, (FOLDS, HIDDEN)).astype(np.float32)
    sample = matrix if len(matrix) else np.zeros((1, len(features)), np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(LEAST_SPREAD)
    names = tuple(feature.name for feature in features)
    if scorer:
        first[-1], second = scorer.first[-1], scorer.second
        for old, name in enumerate(scorer.features):
            if name in names:
                new = names.index(name)
                first[new], mean[new] = scorer.first[old], scorer.mean[old]
                spread[new] = scorer.spread[old]
    return Scorer(
        names, np.array([feature.sign for feature in features]), mean, spread, first, second
    )


def fitted(
    scorer: Scorer,
    matrix: Floats,
    log_odds: Floats | None,
    questions: Questions,
    shares: Floats,
    steps: int,
    device: str,
    seed: int,
) -> Scorer:
    """`log_odds` are the rows' scores so far, if any. `shares` is, by side, the share of entities
    that have a partner.
    """
    questions, stands_for = questions.sample(log_odds, seed)
    used, pair = np.unique(questions.pair, return_inverse=True)
    inputs = tensor(np.ascontiguousarray((matrix[used] - scorer.mean) / scorer.spread)).to(device)
    loss = _Loss(replace(questions, pair=pair), stands_for, shares, device)
    first, second = (
        tensor(array).to(device, copy=True).requires_grad_()
        for array in (scorer.first, scorer.second)
    )
    signs = [tensor(array).to(device) for array in _signs(scorer.signs)]
    adam = Adam([first, second], RATE, steps)
    for _ in range(steps):
        penalty = first[:-1].square().sum() + second.square().sum() / OUTPUT_SLACK
        adam.step(loss(network(inputs, first, second)) + RIDGE * penalty)
        with torch.no_grad():
            for weights, sign in zip((first, second), signs, strict=True):
                weights.masked_fill_(weights * sign < 0, 0)
    return replace(scorer, first=first.detach().cpu().numpy(), second=second.detach().cpu().numpy())


def _signs(signs: Ints) -> tuple[Floats, Floats]:
    """The sign that each weight must keep, or 0, for the score to follow each feature's sign.

    Then no reason counts the wrong way, and a few seeds are enough to learn from.
    """
    units = np.resize([-1.0, 1.0], (FOLDS, HIDDEN))
    return np.outer([*signs, 0], np.r_[units.ravel(), np.ones(FOLDS)]), units


class _Loss:
    """How badly each fold's network answers the questions of the other folds.

    An answer is a softmax over "no match" and the candidates, as far as rivals leave them free:
    just what the assignment will compute. A plain ranking term keeps taken candidates in order too.
    """

    def __init__(
        self, questions: Questions, stands_for: Floats, shares: Floats, device: str
    ) -> None:
        partner, count = questions.is_partner, len(questions.side)
        weights = np.stack([partner, ~partner, partner * questions.free, ~partner * questions.free])
        self.pair = torch.as_tensor(questions.pair, device=device)
        self.question = torch.as_tensor(questions.question, device=device)
        self.weights = torch.as_tensor(
            weights[:, None] * stands_for, device=device
        )  # [sum, 1, row]
        asked = np.arange(FOLDS)[:, None] != questions.fold
        self.asked = torch.as_tensor(asked if count > 2 * FOLDS else asked | True, device=device)
        self.share = torch.as_tensor(shares[questions.side], device=device)
        found = np.isin(np.arange(count), questions.question[partner])
        self.found = torch.as_tensor(found, device=device)

    def __call__(self, log_odds: Tensor) -> Tensor:
        odds = (
            log_odds.T.index_select(1, self.pair)
            .double()
            .clamp(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
            .exp()
        )
        sums = odds.new_zeros(4, FOLDS, len(self.found))
        true, false, true_free, false_free = sums.index_add(2, self.question, odds * self.weights)
        shown = torch.where(self.found, true_free, 1) / (1 + true_free + false_free)
        hidden = 1 / (1 + false_free)
        ranked = torch.where(self.found, true / (true + false + 1e-30), 1)
        costs = -(torch.stack([shown, hidden, ranked]) + SLIP).log()
        losses = self.share * costs[0] + (1 - self.share) * costs[1] + RANKING_WEIGHT * costs[2]
        return (losses * self.asked).sum().float()
