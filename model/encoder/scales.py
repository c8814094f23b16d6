"""A number's content: waves over its quantile, on a scale that both graphs share."""

from dataclasses import dataclass

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, firsts
from moalign.model.graph.sides import Side

SLOWEST, FASTEST = 1.0, 8.0  # log of a wave's frequency: from "about as large" to "the same"


def random_waves(count: int, width: int, seed: int) -> Floats:
    """[count, 2, width]: frequency and phase."""
    waves = np.random.default_rng(seed).random((count, 2, width), np.float32)
    waves[:, 0] = np.exp(SLOWEST + (FASTEST - SLOWEST) * waves[:, 0])
    waves[:, 1] *= 2 * np.pi
    return waves


@dataclass(frozen=True)
class Scales:
    """Each attribute of numbers that has a counterpart is mapped onto one right attribute."""

    rank: tuple[Ints, ...]  # by side and attribute: its common scale, the most telling first; or -1
    scale: tuple[Floats, ...]
    shift: tuple[Floats, ...]
    column: Ints  # by rank: the right attribute
    value_starts: Ints  # by right attribute, into `values`
    values: Floats  # each right attribute's numbers, in order
    waves: Floats  # by right attribute

    def content(self, side: Side, attribute: Ints, number: Floats) -> Floats:
        """Rows of length about 1, for values whose attribute has a rank."""
        rank = self.rank[side][attribute]
        common = number * self.scale[side][attribute] + self.shift[side][attribute]
        content = np.zeros((len(rank), self.waves.shape[2]), np.float32)
        order = np.argsort(rank, kind="stable")
        for rows in np.split(order, firsts(rank[order]))[1:]:
            column = self.column[rank[rows[0]]]
            values = self.values[self.value_starts[column] : self.value_starts[column + 1]]
            quantile = (np.searchsorted(values, common[rows]) / len(values)).astype(np.float32)
            frequency, phase = self.waves[column]
            content[rows] = np.cos(quantile[:, None] * frequency + phase)
        return content * np.float32((2 / content.shape[1]) ** 0.5)
