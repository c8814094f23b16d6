"""A number's content: waves over its quantile, on a scale that both graphs share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Floats, Ints, firsts
from model.graph.graph import Side
from model.matching.rules import Rules

SLOWEST, FASTEST = 1.0, 8.0  # log of a wave's frequency: from "about as large" to "the same"


@dataclass(frozen=True)
class Scales:
    """Each attribute that has a numeric rule is mapped onto one right attribute's values."""

    rule: tuple[Ints, ...]  # by side and attribute: whose column is the common scale, or -1
    scale: tuple[Floats, ...]
    shift: tuple[Floats, ...]
    rules: Rules
    waves: Floats  # [right attribute, 2, width]: frequency and phase

    @classmethod
    def of(cls, rules: Rules, width: int, seed: int) -> Self:
        rule = tuple(np.full(size, -1) for size in rules.table.shape)
        scale, shift = (tuple(np.zeros(size) for size in rules.table.shape) for _ in range(2))
        for n in np.flatnonzero(rules.numeric):  # the most telling first
            a, b = rules.left[n], rules.right[n]
            if rule[0][a] < 0 and rule[1][b] < 0:
                rule[1][b], scale[1][b] = n, 1
            if rule[0][a] < 0:
                rule[0][a], scale[0][a] = rule[1][b], rules.scale[n] * scale[1][b]
                shift[0][a] = rules.shift[n] * scale[1][b] + shift[1][b]
            elif rule[1][b] < 0:
                rule[1][b], scale[1][b] = rule[0][a], scale[0][a] / rules.scale[n]
                shift[1][b] = shift[0][a] - rules.shift[n] * scale[1][b]
        waves = np.random.default_rng(seed).random((rules.table.shape[1], 2, width), np.float32)
        waves[:, 0] = np.exp(SLOWEST + (FASTEST - SLOWEST) * waves[:, 0])
        waves[:, 1] *= 2 * np.pi
        return cls(rule, scale, shift, rules, waves)

    def content(self, side: Side, attribute: Ints, number: Floats) -> Floats:
        """Rows of length about 1, for values whose attribute has a rule."""
        rule = self.rule[side][attribute]
        common = number * self.scale[side][attribute] + self.shift[side][attribute]
        content = np.zeros((len(rule), self.waves.shape[2]), np.float32)
        order = np.argsort(rule, kind="stable")
        for rows in np.split(order, firsts(rule[order]))[1:]:
            column = self.rules.column(rule[rows[0]])
            quantile = (np.searchsorted(column, common[rows]) / len(column)).astype(np.float32)
            frequency, phase = self.waves[self.rules.right[rule[rows[0]]]]
            content[rows] = np.cos(quantile[:, None] * frequency + phase)
        return content * np.float32((2 / content.shape[1]) ** 0.5)
