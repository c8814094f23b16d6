"""What sameness looks like in any data: a network whose weights ship with the product.

It gives the log of a likelihood ratio: how much likelier a pair's evidence is for one entity than
for two picked by chance. `python -m benchmarks.refit` fits it.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from moalign.model.compute.arrays import Ints
from moalign.model.scoring.network import Network

WEIGHTS = Path(__file__).with_name("general.json")
SIDE = re.compile(r"(?<![a-z])(left|right)(?![a-z])")


@cache
def shipped(path: Path = WEIGHTS) -> Network:
    stored = json.loads(path.read_text())
    signs, rows = zip(*stored["inputs"].values(), strict=True)
    return Network(
        features=tuple(stored["inputs"]),
        signs=np.array(signs),
        mean=np.zeros(len(signs), np.float32),
        spread=np.ones(len(signs), np.float32),
        first=np.array([*rows, stored["bias"]], np.float32),
        second=np.array([stored["output"]], np.float32),
    )


@dataclass(frozen=True)
class Pooling:
    """Takes a feature of the left and the right entity as its lesser and its greater value.

    So it makes no difference which graph is given first.
    """

    names: tuple[str, ...]
    single: Ints  # columns
    left: Ints
    right: Ints

    @classmethod
    def of(cls, features: Sequence[str], wanted: Sequence[str] | None = None) -> Self:
        """Of all the `features`, or of those that make the `wanted` inputs."""
        kept = [f for f in features if wanted is None or SIDE.sub("lesser", f) in wanted]
        single = [name for name in kept if not SIDE.search(name)]
        left = [name for name in kept if "left" in SIDE.findall(name)]
        right, lesser, greater = (
            [SIDE.sub(word, name) for name in left] for word in ("right", "lesser", "greater")
        )
        columns = (np.array([*map(features.index, n)], np.int64) for n in (single, left, right))
        return cls((*single, *lesser, *greater), *columns)

    def __call__(self, matrix: Tensor) -> Tensor:
        single, left, right = (
            matrix.T[rows.tolist()] for rows in (self.single, self.left, self.right)
        )
        return torch.cat([single, left.minimum(right), left.maximum(right)]).T


@dataclass(frozen=True)
class General:
    """For the features that two graphs give. Any other is 0, which says that nothing is known."""

    pooling: Pooling
    network: Network

    @classmethod
    def of(cls, features: Sequence[str], network: Network) -> Self:
        pooling = Pooling.of(features, network.features)
        return cls(pooling, network.of_features(pooling.names))

    def __call__(self, matrix: Tensor) -> Tensor:
        """[pair, feature] to [pair, 1]."""
        return self.network(self.pooling(matrix))
