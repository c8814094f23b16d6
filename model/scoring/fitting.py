"""Adapt the scorer to the labels' questions, against a pull toward the general scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from moalign.model.comparison.protocol import Feature, Sign
from moalign.model.compute.adam import Adam
from moalign.model.compute.arrays import Bools, Floats
from moalign.model.compute.tensors import tensor
from moalign.model.scoring.general import General
from moalign.model.scoring.holdout import FOLDS, Questions
from moalign.model.scoring.network import GAIN, Network, forward
from moalign.model.scoring.scorer import Scorer, Scores

HIDDEN = 24  # units: as many as a few hundred seeds can fit
RATE = 0.02  # high, since a fit takes only tens of steps
RIDGE = 2  # the pull of each weight toward zero, against a loss that is summed over seeds
OUTPUT_SLACK = 4  # the second layer is pulled that many times less
RANKING_WEIGHT = 0.25  # it only orders candidates that are taken, so it must not bend probabilities
FIRST_SPREAD, LATER_SPREAD = 0.5, 0.05  # of new weights: a late feature must not upset the rest
OUTPUT_SPREAD = 0.1  # small, so that they start by saying little
RATIO_SPREAD = 2  # small, so that many labels can overrule the general ratio in a few steps
LEAST_SPREAD = 0.05  # of a feature, so that one which barely varies is not blown up
LARGEST_LOG_ODDS = 60  # whose odds can still be summed
SLIP = 0.002  # the chance that a seed is plain wrong, which bounds what one of them can cost


@dataclass(frozen=True)
class Judged:
    """Pairs that people have given a verdict on."""

    matrix: Floats
    scores: Scores
    is_same: Bools


def extended(
    scorer: Scorer | None, general: Network, features: Sequence[Feature], matrix: Floats, seed: int
) -> Scorer:
    """A scorer of these features that starts from all that `scorer` has learned, if anything."""
    rng, own = np.random.default_rng(seed), [feature.name for feature in features]
    names, signs = (*own, "general"), [*(feature.sign for feature in features), Sign.FOR]
    scale = (FIRST_SPREAD if scorer is None else LATER_SPREAD) / np.sqrt(len(names))
    first = rng.normal(0, scale, (len(names) + 1, FOLDS * (HIDDEN + 1))).astype(np.float32)
    first[:, -FOLDS:] = _unadapted(first)[:, -FOLDS:]
    second = np.zeros((FOLDS, HIDDEN), np.float32)
    sample = matrix if len(matrix) else np.zeros((1, len(features)), np.float32)
    mean = np.append(sample.mean(axis=0), 0).astype(np.float32)
    spread = np.append(sample.std(axis=0) + LEAST_SPREAD, RATIO_SPREAD).astype(np.float32)
    if before := scorer and scorer.network:
        first[-1], second = before.first[-1], before.second
        for old, name in enumerate(before.features):
            if name in names:
                new = names.index(name)
                first[new], mean[new] = before.first[old], before.mean[old]
                spread[new] = before.spread[old]
    network = Network(names, np.array(signs), mean, spread, first, second)
    return Scorer(General.of(own, general), network)


def fitted(
    scorer: Scorer,
    matrix: Floats,
    scores: Scores,
    questions: Questions,
    shares: Floats,
    steps: int,
    device: str,
    seed: int,
    judged: Judged | None = None,
) -> Scorer:
    """`scores` are the rows' so far. `shares` is, by side, the share of entities with a partner."""
    questions, stands_for = questions.sample(scores.log_odds(), seed)
    used, pair = np.unique(questions.pair, return_inverse=True)
    loss = _Loss(replace(questions, pair=pair), stands_for, shares, device)
    if judged is None:
        return _descended(scorer, matrix[used], scores[used], loss, steps, device, seed)
    by_verdicts = _pair_loss(judged.is_same, np.ones(len(judged.is_same), np.float32), device)

    def both(log_odds: Tensor) -> Tensor:
        return loss(log_odds[: len(used)]) + by_verdicts(log_odds[len(used) :])

    rows = np.r_[matrix[used], judged.matrix], scores[used].beside(judged.scores)
    return _descended(scorer, *rows, both, steps, device, seed)


def fitted_to_pairs(
    scorer: Scorer,
    matrix: Floats,
    scores: Scores,
    is_same: Bools,
    weights: Floats,
    steps: int,
    device: str,
    seed: int,
) -> Scorer:
    """Where candidates are no rivals, each pair is a question of its own."""
    loss = _pair_loss(is_same, weights, device)
    return _descended(scorer, matrix, scores, loss, steps, device, seed)


def _pair_loss(is_same: Bools, weights: Floats, device: str) -> Callable[[Tensor], Tensor]:
    sign, worth = (tensor(a[:, None]).to(device) for a in (np.where(is_same, -1, 1), weights))
    return lambda log_odds: (torch.nn.functional.softplus(sign * log_odds) * worth).sum()


def _descended(
    scorer: Scorer,
    matrix: Floats,
    scores: Scores,
    loss: Callable[[Tensor], Tensor],
    steps: int,
    device: str,
    seed: int,
) -> Scorer:
    network, rows = scorer.network, np.c_[matrix, scores.ratio]
    inputs = tensor(np.ascontiguousarray((rows - network.mean) / network.spread)).to(device)
    ceiling = tensor(scores.ceiling[:, None]).to(device)
    outputs = network.second
    if not outputs.any():  # silent units would learn nothing
        outputs = np.random.default_rng(seed).normal(0, OUTPUT_SPREAD, outputs.shape)
    first, second = (
        tensor(array).to(device, copy=True).requires_grad_() for array in (network.first, outputs)
    )
    signs = [tensor(array).to(device) for array in network.weight_signs()]
    unadapted = tensor(_unadapted(network.first)).to(device)
    adam = Adam([first, second], RATE, steps)
    for _ in range(steps):
        penalty = (first - unadapted)[:-1].square().sum() + second.square().sum() / OUTPUT_SLACK
        log_odds = -torch.logaddexp(-forward(inputs, first, second), -ceiling)
        adam.step(loss(log_odds) + RIDGE * penalty)
        keep_signs((first, second), signs)
    first, second = (weights.detach().cpu() for weights in (first, second))
    return replace(scorer, network=replace(network, first=first.numpy(), second=second.numpy()))


def tempered(scorer: Scorer, prior: float, trust: float) -> Scorer:
    """With log-odds only that share of the way from the general scorer's, under `prior`."""
    network = scorer.network
    first = network.first.copy()
    plain = _unadapted(first)
    plain[-1] = prior / GAIN
    first[:, -FOLDS:] = (plain + trust * (first - plain))[:, -FOLDS:]
    return replace(scorer, network=replace(network, first=first, second=trust * network.second))


@torch.no_grad()
def keep_signs(weights: Sequence[Tensor], signs: Sequence[Tensor]) -> None:
    for own, sign in zip(weights, signs, strict=True):
        own.masked_fill_(own * sign < 0, 0)


def _unadapted(first: Floats) -> Floats:
    """The first layer that passes the general ratio on, and nothing else."""
    plain = np.zeros_like(first)
    plain[-2, -FOLDS:] = RATIO_SPREAD / GAIN
    return plain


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
