"""The small network that turns a pair's evidence into log-odds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.compute.tensors import tensor

GAIN = 2  # small weights reach large log-odds in few steps
BLOCK = 8192  # pairs at a time
PATH_STEPS = 12  # of integrated gradients: the parts then add up to within 0.1


def network(inputs: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """[pair, feature] to [pair, fold]. Each fold has one hidden layer, and a linear path."""
    units, linear = torch.addmm(first[-1:].T, first[:-1].T, inputs.T).tensor_split([second.numel()])
    outputs = torch.block_diag(*second)  # type: ignore[no-untyped-call]
    return GAIN * torch.addmm(linear, outputs, functional.softplus(units)).T


@dataclass(frozen=True)
class Scorer:
    """A few networks, each blind to one fold of the held-out seeds. Their mean scores the rest."""

    features: tuple[str, ...]
    signs: Ints
    mean: Floats
    spread: Floats
    first: Floats  # [feature and bias, hidden units of each fold and then its linear one]
    second: Floats  # [fold, hidden unit]

    def shifted(self, log_odds: float) -> Self:
        """With that much added to every score."""
        first = self.first.copy()
        first[-1, self.second.size :] += log_odds / GAIN
        return replace(self, first=first)

    def weights(self, device: str) -> tuple[Tensor, Tensor]:
        """For features as they come: the standardisation is folded into the first layer."""
        slopes = self.first[:-1] / self.spread[:, None]
        first = np.concatenate([slopes, self.first[-1:] - self.mean @ slopes])
        return tensor(first).to(device), tensor(self.second).to(device)

    def __call__(self, matrix: Floats, device: str = "cpu") -> Floats:
        """Log-odds as [pair, fold]."""
        weights = self.weights(device)
        with torch.inference_mode():
            blocks = torch.split(
                torch.from_numpy(np.require(matrix, None, ["W"])).to(device), BLOCK
            )
            return torch.cat([network(block.float(), *weights) for block in blocks]).cpu().numpy()

    def attribute(self, matrix: Floats, baseline: Floats) -> Floats:
        """Each feature's part in how far a pair's log-odds lie from the baseline's.

        These are integrated gradients: along the line from the baseline, they add up to the gap.
        """
        start, change = tensor(baseline), tensor(matrix - baseline)
        along = ((torch.arange(PATH_STEPS) + 0.5) / PATH_STEPS)[:, None, None]
        with torch.enable_grad():
            points = (start + along * change).flatten(0, 1).requires_grad_()
            scores = network(points, *self.weights("cpu")).mean(1)
            (slopes,) = torch.autograd.grad(scores.sum(), points)
        return (slopes.view(PATH_STEPS, *change.shape).mean(0) * change).numpy()
