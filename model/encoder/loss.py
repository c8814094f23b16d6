"""The training objective of section 3.4."""

import torch
from torch import Tensor
from torch.nn import functional

from moalign.model.settings import Settings


def literal_loss(left: Tensor, right: Tensor) -> Tensor:
    """Eq. 10 and 11, with sim = 1 - cosine. Each pair's negatives are the pair before it."""

    def distance(a: Tensor, b: Tensor) -> Tensor:
        return 1 - (a * b).sum(-1)

    negatives = distance(left, right.roll(1, 0)) + distance(left.roll(1, 0), right)
    return (distance(left, right) - negatives).mean()


def softmax_loss(left: Tensor, right: Tensor, sharpness: Tensor) -> Tensor:
    """The same pull and push, against every other pair of the batch and hardest first."""
    scores = left @ right.T * sharpness
    truth = torch.arange(len(left), device=left.device)
    return (functional.cross_entropy(scores, truth) + functional.cross_entropy(scores.T, truth)) / 2


def alignment_loss(left: Tensor, right: Tensor, sharpness: Tensor, settings: Settings) -> Tensor:
    """Eq. 12. Row i of `left` and `right`, each [pairs, 2, width], is a link."""
    entity, context = (
        literal_loss(left[:, row], right[:, row])
        if settings.loss == "literal"
        else softmax_loss(left[:, row], right[:, row], sharpness)
        for row in (0, 1)
    )
    return settings.alpha * entity + settings.beta * context
