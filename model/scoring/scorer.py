"""From a pair's features to log-odds: the general scorer's view, and this data's own on top."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.compute.devices import turn_at
from moalign.model.compute.tensors import tensor
from moalign.model.scoring.general import General
from moalign.model.scoring.network import Network

BLOCK = 8192  # pairs at a time
PATH_STEPS = 48  # of integrated gradients: the parts then add up to within 0.1


def capped(log_odds: Floats, ceiling: Floats) -> Floats:
    """The odds against a link are those that the scorer sees, and those of a relative."""
    lower: Floats = np.minimum(log_odds, ceiling) - np.log1p(np.exp(-np.abs(log_odds - ceiling)))
    return lower


@dataclass(frozen=True)
class Scores:
    """By pair."""

    adapted: Floats  # log-odds, before the ceiling
    ratio: Floats  # the general scorer's
    ceiling: Floats

    def __getitem__(self, rows: Ints | Bools) -> "Scores":
        return Scores(self.adapted[rows], self.ratio[rows], self.ceiling[rows])

    def __setitem__(self, rows: Ints, some: "Scores") -> None:
        for whole, part in zip(vars(self).values(), vars(some).values(), strict=True):
            whole[rows] = part

    def beside(self, other: "Scores") -> "Scores":
        return Scores(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def log_odds(self, shift: float = 0.0) -> Floats:
        return capped(self.adapted + np.float32(shift), self.ceiling)


@dataclass(frozen=True)
class Scorer:
    general: General
    network: Network
    """Of the features and then the general ratio, which it passes on until it has been fitted.

    It has a few folds, each blind to some of the labels. Their mean scores the other pairs.
    """

    def shifted(self, log_odds: float) -> Self:
        return replace(self, network=self.network.shifted(log_odds))

    def ratios(self, matrix: Floats, device: str) -> Floats:
        return _in_blocks(self.general, device, matrix)[:, 0]

    def adapted(self, matrix: Floats, ratio: Floats, device: str) -> Floats:
        """Log-odds as [pair, fold]."""
        return _in_blocks(self._adapted, device, matrix, ratio[:, None])

    def blended(self, matrix: Floats, completeness: Floats, device: str) -> Floats:
        """From the general ratio for a fragment, to the adapted log-odds for a whole entity."""
        return _in_blocks(self._blended, device, matrix, completeness)

    def attribute(self, matrix: Floats, baseline: Floats, completeness: Floats) -> Floats:
        """Each feature's part in how far a pair's log-odds lie from the baseline's.

        These are integrated gradients: along the line from the baseline, they add up to the gap.
        """
        start, change = tensor(baseline), tensor(matrix - baseline)
        along = ((torch.arange(PATH_STEPS) + 0.5) / PATH_STEPS)[:, None, None]
        with torch.enable_grad():
            points = (start + along * change).flatten(0, 1).requires_grad_()
            scores = self._blended(points, tensor(completeness).repeat(PATH_STEPS))
            (slopes,) = torch.autograd.grad(scores.sum(), points)
        return (slopes.view(PATH_STEPS, *change.shape).mean(0) * change).numpy()

    def _adapted(self, matrix: Tensor, ratio: Tensor) -> Tensor:
        return self.network(torch.cat([matrix.T, ratio.T]).T)

    def _blended(self, matrix: Tensor, completeness: Tensor) -> Tensor:
        ratio = self.general(matrix)
        return ratio[:, 0].lerp(self._adapted(matrix, ratio).mean(1), completeness)


def _in_blocks(function: Callable[..., Tensor], device: str, *arrays: Floats) -> Floats:
    with turn_at(device), torch.inference_mode():
        whole = (torch.from_numpy(np.require(a, None, ["W"])).to(device) for a in arrays)
        split = (torch.split(each, BLOCK) for each in whole)
        found = [function(*(a.float() for a in block)) for block in zip(*split, strict=True)]
        return torch.cat(found).cpu().numpy()
