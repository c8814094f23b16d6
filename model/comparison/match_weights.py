"""Fellegi and Sunter's match weights: a level's rate among links, against its rate among strangers.

Each rate starts from what is usual for the kind of field, and the data moves it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from moalign.model.comparison import levels as at
from moalign.model.comparison.levels import EQUAL, FAR, LEVELS, MISSING, Method
from moalign.model.compute.arrays import Bools, Floats, Ints, kernel
from moalign.model.features.fields.schema import Schema

PRIOR_LINKS, PRIOR_STRANGERS = 12, 200  # what the usual rates count for
CLOSENESS = 0.7  # a level that a hundredth of strangers reach is 100 ** 0.7 times as usual in links
LEAST_RATE = 1e-3  # of a level among links: none is impossible


class Usual(NamedTuple):
    """Of one kind of field."""

    method: Method
    links: Sequence[float]  # the rates of its first levels; closeness shares out the rest
    far: float  # the rate at which links disagree outright
    rare: float  # the chance that a stranger has a value that was seen once


# The rates are rough, and only have to be right to a factor of two or three.
USUAL = {
    #                           equal, typo, variant, contained, mostly, partly, numbered
    "name": Usual(Method.TEXT, (0.45, 0.08, 0.05, 0.17, 0.12, 0.08, 0.01), 0.04, 1e-4),
    "given_name": Usual(Method.GIVEN_NAME, (0.71, 0.09, 0.08, 0.04, 0.02, 0.01, 0.001), 0.05, 5e-3),
    "family_name": Usual(Method.TEXT, (0.78, 0.10, 0.02, 0.03, 0.02, 0.01, 0.001), 0.04, 1e-3),
    "address": Usual(Method.TEXT, (0.50, 0.08, 0.10, 0.08, 0.04, 0.03, 0.02), 0.15, 1e-4),
    "email": Usual(Method.TEXT, (0.72, 0.04, 0.01, 0.01, 0.03, 0.04, 0.01), 0.14, 1e-6),
    "text": Usual(Method.TEXT, (0.58, 0.06, 0.04, 0.08, 0.05, 0.04, 0.01), 0.14, 1e-2),
    "sex": Usual(Method.TEXT, (0.97, 0.005), 0.02, 0.5),
    "identifier": Usual(Method.CODE, (0.99,), 0.005, 1e-7),
    "code": Usual(Method.CODE, (0.84, 0.06, 0, 0.02, 0.01, 0.01), 0.06, 1e-6),
    "phone": Usual(Method.CODE, (0.75, 0.04, 0, 0.03, 0.01, 0.02), 0.15, 1e-6),
    "postcode": Usual(Method.CODE, (0.72, 0.08, 0, 0.02, 0.02, 0.04), 0.12, 1e-3),
    "birth_date": Usual(Method.BIRTH_DATE, (0.84, 0.08, 0.03), 0.03, 1e-4),
    "date": Usual(Method.DATE, (0.65, 0.02, 0.03), 0.05, 5e-3),
    "number": Usual(Method.NUMBER, (0.55,), 0.1, 5e-3),
    "position": Usual(Method.POSITION, (0.3,), 0.02, 1e-6),
}
STRANGERS = np.array([1e-3, 1e-3, 1e-3, 3e-3, 3e-3, 0.01, 2e-3, 2e-3, 0.01, 0.03, 0.1, 0.84])
"""The usual rates of the levels among strangers."""


def tallied(levels: Ints, weights: Floats) -> Floats:
    """[field, level]: the weight of the pairs at each."""
    counts = [np.bincount(column + 1, weights, LEVELS + 1)[1:] for column in levels.T]
    return np.array(counts, np.float64).reshape(-1, LEVELS)


@dataclass(frozen=True)
class MatchWeights:
    links: Floats  # [field, level]: the rate among links
    table: Floats  # [field, level]: the weight, before the value's rarity is heard
    rare: Floats  # by field
    filled: Floats  # by field
    implied: Floats  # [field, field]
    is_spelled: Bools  # [field, level]: agreement here is worth no more than on the value itself

    @classmethod
    def of(cls, schema: Schema, links: Floats, strangers: Floats) -> Self:
        """`links` and `strangers` are tallies."""
        usual = [USUAL[field.kind] for field in schema.fields]
        is_text = np.array([each.method <= Method.CODE for each in usual], bool)
        by_chance = _smoothed(strangers, STRANGERS, PRIOR_STRANGERS)
        expected = np.array([*map(_expected, usual, by_chance)]).reshape(-1, LEVELS)
        among_links = _smoothed(links, expected, PRIOR_LINKS)
        table = np.log(among_links / by_chance)
        table[:, FAR] = np.minimum(table[:, FAR], 0)
        for row, each in zip(table, usual, strict=True):
            if each.method > Method.CODE:  # closer is never worse
                ordered = row[len(each.links) :]
                ordered[:] = np.maximum.accumulate(ordered[::-1])[::-1]
        # Good and Turing's estimate of how common a value is that one entity of a graph holds.
        prior = np.array([each.rare for each in usual])
        rare = (2 * schema.doubles + 1) / (schema.singles + 1 / prior)
        return cls(
            links=among_links,
            table=table,
            rare=np.minimum(rare, prior + 2 / np.maximum(schema.filled, 1)).clip(max=0.5),
            filled=np.maximum(schema.filled, 1),
            implied=schema.implied,
            is_spelled=(np.arange(LEVELS) <= at.TYPO)
            | (is_text[:, None] & (np.arange(LEVELS) < FAR)),
        )

    def __call__(self, levels: Ints, holders: Floats) -> Floats:
        """[pair, field]. `holders` counts the entities with the commoner of the two values."""
        return _weights(
            levels,
            holders,
            self.links,
            self.table,
            self.rare,
            self.filled,
            self.implied,
            self.is_spelled,
        )


def _smoothed(counts: Floats, usual: Floats, strength: float) -> Floats:
    rates: Floats = (counts + strength * usual) / (counts.sum(axis=1, keepdims=True) + strength)
    return rates


def _expected(usual: Usual, by_chance: Floats) -> Floats:
    rates, first = np.zeros(LEVELS), len(usual.links)
    rates[:first], rates[FAR] = usual.links, usual.far
    if usual.method > Method.CODE:
        near = by_chance[first:] / np.cumsum(by_chance)[first:] ** CLOSENESS
        rates[first:] += (1 - rates.sum()) * near / near.sum()
    return np.maximum(rates, LEAST_RATE * by_chance**0.5)


@kernel
def _weights(
    levels: Ints,
    holders: Floats,
    links: Floats,
    table: Floats,
    rare: Floats,
    filled: Floats,
    implied: Floats,
    is_spelled: Bools,
) -> Floats:
    weights, alone = np.zeros(levels.shape, np.float32), np.zeros(levels.shape[1])
    for pair in range(len(levels)):
        for field, level in enumerate(levels[pair]):
            alone[field] = 0
            if level != MISSING:
                alone[field] = table[field, level]
                if is_spelled[field, level]:
                    others = holders[pair, field] - (2 if level == EQUAL else 1)
                    equal = np.log(links[field, EQUAL] / max(others / filled[field], rare[field]))
                    most = max(
                        equal, 0, min(table[field, level], np.log(filled[field] / (others + 2))) - 1
                    )
                    alone[field] = most if level == EQUAL else min(alone[field], most)
        for field, level in enumerate(levels[pair]):
            # An agreement that a stronger one makes likely, as a postcode does a town, adds little.
            likely = 0.0
            for other in range(len(alone) if alone[field] > 0 else 0):
                is_stronger = (alone[other], field) > (alone[field], other)
                if is_stronger and levels[pair, other] <= at.VARIANT:
                    likely = max(likely, implied[other, field])
            limit = -np.log(likely) if likely > 0 and level <= at.CONTAINED else np.inf
            weights[pair, field] = min(alone[field], limit)
    return weights
