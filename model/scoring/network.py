"""A small network from features to log-odds, which follows each feature's sign."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.compute.tensors import tensor

GAIN = 2  # small weights reach large log-odds in few steps


def forward(inputs: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """[pair, feature] to [pair, fold]. Each fold has one hidden layer, and a linear path."""
    units, linear = torch.addmm(first[-1:].T, first[:-1].T, inputs.T).tensor_split([second.numel()])
    outputs = torch.block_diag(*second)  # type: ignore[no-untyped-call]
    return GAIN * torch.addmm(linear, outputs, functional.softplus(units)).T


@dataclass(frozen=True)
class Network:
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

    def of_features(self, names: Sequence[str]) -> Self:
        """For these alone, in their order. The others count as 0."""
        first, rows = self._unstandardised(), [self.features.index(name) for name in names]
        return type(self)(
            features=tuple(names),
            signs=self.signs[rows],
            mean=np.zeros(len(rows), np.float32),
            spread=np.ones(len(rows), np.float32),
            first=first[[*rows, -1]],
            second=self.second,
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        """Log-odds as [pair, fold], for features as they come."""
        weights = (tensor(each).to(inputs.device) for each in (self._unstandardised(), self.second))
        return forward(inputs, *weights)

    def weight_signs(self) -> tuple[Floats, Floats]:
        """The sign that each weight must keep, or 0, for the score to follow each feature's sign.

        Then no reason counts the wrong way, and a few links are enough to learn from.
        """
        units = np.resize([-1.0, 1.0], self.second.shape)
        return np.outer([*self.signs, 0], np.r_[units.ravel(), np.ones(len(units))]), units

    def _unstandardised(self) -> Floats:
        slopes = self.first[:-1] / self.spread[:, None]
        return np.concatenate([slopes, self.first[-1:] - self.mean @ slopes])
