"""Which attributes correspond, and what it says of a pair when their values agree or differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import isotonic_regression

from moalign.model.compute.arrays import (
    Bools,
    Floats,
    Ints,
    distinct,
    filled,
    firsts,
    kernel,
    narrow,
)
from moalign.model.features.facts import Facts

LEVELS = 14
"""Of closeness, 0 the closest. For numbers, log2 of how many values lie as close: unit-free."""
TEXT_STEPS = np.array([0.999, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.03])
"""The cosines at which text falls a level."""
FEWEST_LINKS = 6  # fewer agree by chance too often
MOST_LINKS = 20_000  # plenty to count over
MOST_ROWS = 2500  # for one pair of attributes
MOST_COMPARISONS = 2_000_000  # of two values, in one fit: about a second
MOST_VALUES = 16  # of one attribute of one entity
MOST_FACTS = 512  # of one entity
CHANCE_PAIRS = 2000  # drawn to see how close two strangers' values come
CONVERSION_COST = 0.07  # in levels: a shift, and still more a scale, must fit better to be chosen
CONVERTED = 0.1  # a change of units brings values this close; area and population only correlate
FEWEST_ALIKE = 0.1  # the share of links with any likeness in two texts, for a closer look
WIDEST_LEVEL = 32  # a level's floor of chance is at most one part in this many
PRIOR_LINKS = 4  # imagined ones that agree only by chance, which keep small samples modest
# A rule must gain this much in log-odds on a link, after its own fitting and the sample's noise.
LEAST_GAIN, FITTING_GAIN, GAIN_NOISE = 0.3, 3, 1.5


@dataclass(frozen=True)
class ValuePairs:
    """A row for each left attribute of a candidate pair that a rule covers: its closest values."""

    pair: Ints
    left_fact: Ints
    right_fact: Ints
    rule: Ints
    level: Ints
    log_ratio: Floats


@dataclass(frozen=True)
class AttributeAlignment:
    """Pairs of attributes, the most telling first. left * scale + shift is on the right's scale."""

    left: Ints
    right: Ints
    numeric: Bools
    scale: Floats
    shift: Floats
    log_ratios: Floats  # [rule, level]: linked pairs against chance
    agreement: Floats
    support: Ints
    table: Ints  # [left attribute, right attribute]: the rule, or -1
    value_starts: Ints  # by right attribute, into `values`
    values: Floats  # each right attribute's numbers, in order

    @classmethod
    def of(cls, facts: Sequence[Facts], links: Ints, seed: int) -> Self:
        right = facts[1]
        shape = tuple(int(side.attribute.max(initial=0)) + 1 for side in facts)
        numbered = np.flatnonzero(~np.isnan(right.number))
        numbered = numbered[np.lexsort((right.number[numbered], right.attribute[numbered]))]
        values = right.number[numbered]
        starts = np.searchsorted(right.attribute[numbered], np.arange(shape[1] + 1))

        found: list[tuple[Any, ...]] = []
        for a, b, link, i, j in _co_occurrences(facts, links, shape):
            column = values[starts[b] : starts[b + 1]]
            if rule := _rule(facts, link, i, j, column, seed):
                found.append((a, b, *rule))
        found.sort(key=lambda rule: -rule[-1])
        types = (int, int, bool, float, float, np.float32, float, int)
        columns: list[Any] = [
            np.array([rule[field] for rule in found], np.dtype(type))
            for field, type in enumerate(types)
        ]
        mine, theirs, numeric, scale, shift, log_ratios, agreement, support = columns
        table = np.full(shape, -1, np.int32)
        table[mine, theirs] = np.arange(len(found))
        fits = numeric, scale, shift, log_ratios.reshape(-1, LEVELS), agreement, support
        return cls(mine, theirs, *fits, table, starts, values)

    def compare(self, facts: Sequence[Facts], left: Ints, right: Ints) -> ValuePairs:
        """Each left attribute is compared under the best rule that the right entity allows."""
        pair, group, i, j, rule = _fact_pairs(facts, self.table, left, right)
        level = np.full(len(pair), LEVELS - 1)
        numeric = self.numeric[rule]
        n = np.flatnonzero(numeric & ~np.isnan(facts[0].number[i]))
        t = np.flatnonzero(~numeric)
        level[n] = _number_levels(
            facts[0].number[i[n]] * self.scale[rule[n]] + self.shift[rule[n]],
            facts[1].number[j[n]],
            self.values,
            self.value_starts[self.right[rule[n]]],
            self.value_starts[self.right[rule[n]] + 1],
        )
        level[t] = _text_levels(facts, i[t], j[t])
        rows = _closest(group, level)
        rule, level = rule[rows], level[rows]
        return ValuePairs(pair[rows], i[rows], j[rows], rule, level, self.log_ratios[rule, level])


def _closest(group: Ints, level: Ints) -> Ints:
    """The row of each (sorted) group with the lowest level."""
    starts = firsts(group)
    return np.minimum.reduceat(level << 40 | np.arange(len(level)), starts) & (2**40 - 1)


def _co_occurrences(
    facts: Sequence[Facts], links: Ints, shape: tuple[int, ...]
) -> list[tuple[int, int, Ints, Ints, Ints]]:
    """For each two attributes that enough links have: (attributes, link, left fact, right fact)."""
    left, right = facts
    sizes = [np.diff(facts[side].starts)[links[:, side]] for side in (0, 1)]
    stride = max(len(links) // MOST_LINKS, int(sizes[0] @ sizes[1]) // MOST_COMPARISONS) + 1
    links = links[::stride]
    table = np.zeros(shape, np.int32)
    table[0], table[:, 0] = -1, -1  # the rare attributes
    link, _, i, j, _ = _fact_pairs(facts, table, links[:, 0], links[:, 1])
    cell = (left.attribute[i] * shape[1] + right.attribute[j]) * 2 + np.isnan(left.number[i])
    order = np.argsort(cell, kind="stable")
    cells, counts = distinct(cell)
    groups = np.split(order, np.cumsum(counts)[:-1])
    seen: dict[int, Ints] = {}
    for key, rows in zip(cells // 2, groups, strict=False):
        if len(rows) >= max(FEWEST_LINKS, len(seen.get(key, ()))):
            seen[key] = rows[:MOST_ROWS]
    return [(*divmod(int(key), shape[1]), link[r], i[r], j[r]) for key, r in seen.items()]


def _rule(
    facts: Sequence[Facts], link: Ints, i: Ints, j: Ints, column: Floats, seed: int
) -> tuple[bool, float, float, Floats, float, int, float] | None:
    """The rule between two attributes, if linked entities' values are closer than chance."""
    support = len(firsts(link))
    if support < FEWEST_LINKS:
        return None
    x, y = facts[0].number[i], facts[1].number[j]
    numeric = not np.isnan(x[0])
    rng = np.random.default_rng(seed)
    scale, shift = 1.0, 0.0
    if numeric:

        def levels(x: Floats, y: Floats) -> Ints:
            bounds = np.zeros(len(x), np.int64), np.full(len(x), len(column))
            return _number_levels(x, y, column, *bounds)

        with np.errstate(all="ignore"):
            ratios = y / x
            ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
            options = [
                (1.0, 0.0),
                (1.0, _middle(y - x)),
                (_middle(ratios) if len(ratios) else 1.0, 0.0),
            ]
            tried = [levels(x * scale + shift, y) for scale, shift in options]
        choice = int(
            np.argmin([level.mean() + CONVERSION_COST * n for n, level in enumerate(tried)])
        )
        (scale, shift), level = options[choice], tried[choice]
        is_conversion = scale == 1 or np.mean(abs(x * scale - y) <= CONVERTED * abs(y)) >= 1 / 2
        if level.mean() > np.log2(len(column)) - 1 or not is_conversion:
            return None
        chance = levels(
            rng.choice(x, CHANCE_PAIRS) * scale + shift, rng.choice(column, CHANCE_PAIRS)
        )
    else:
        level = _text_levels(facts, i, j)
        if np.mean(level < len(TEXT_STEPS) - 2) < FEWEST_ALIKE:
            return None
        chance = _text_levels(
            facts, np.sort(rng.choice(i, CHANCE_PAIRS)), rng.choice(j, CHANCE_PAIRS)
        )

    several = len(link) / support  # the closest of several values is closer by chance, too
    at_least = 1 - np.cumsum(np.bincount(chance, minlength=LEVELS)) / CHANCE_PAIRS
    by_chance = -np.diff(np.r_[1, np.maximum(at_least, 0)] ** several)
    size = len(column) if numeric else len(facts[1].starts)
    least = (
        several
        * np.minimum(np.maximum(2.0 ** np.arange(LEVELS) / 2, 1), size / WIDEST_LEVEL)
        / size
    )
    by_chance = np.maximum(by_chance, least)  # too few random pairs are drawn to reach the closest
    by_chance /= by_chance.sum()
    seen = np.bincount(level[_closest(link, level)], minlength=LEVELS)
    # Closer is never worse, though a level may by chance be empty.
    surplus = isotonic_regression(seen / by_chance, weights=by_chance, increasing=False).x
    log_ratios = np.log((surplus + PRIOR_LINKS) / (support + PRIOR_LINKS))
    linked = np.exp(log_ratios) * by_chance
    gain = float(linked @ log_ratios) - FITTING_GAIN / support
    is_closer = seen @ np.arange(LEVELS) / support <= chance.mean()
    if gain < LEAST_GAIN + GAIN_NOISE / np.sqrt(support) or not is_closer:
        return None
    agreement = float(seen[log_ratios > 0].sum() / support)
    return numeric, scale, shift, log_ratios, agreement, support, gain


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _text_levels(facts: Sequence[Facts], i: Ints, j: Ints) -> Ints:
    return np.searchsorted(-TEXT_STEPS, -facts[0].grams.dots(facts[1].grams, i, j))


@kernel
def _number_levels(x: Floats, y: Floats, values: Floats, first: Ints, last: Ints) -> Ints:
    """log2 of how many of `values[first:last]` lie as close to x as y does."""
    levels = np.zeros(len(x), np.int64)
    for n in range(len(x)):
        reach, count = abs(x[n] - y[n]) * (1 + 1e-9) + abs(x[n]) * 1e-12, 0
        for sign in (-1, 1):
            low, high, edge = first[n], last[n], x[n] + sign * reach
            while low < high:
                middle = (low + high) // 2
                if values[middle] < edge or (sign > 0 and values[middle] == edge):
                    low = middle + 1
                else:
                    high = middle
            count += sign * low
        while count > 1 << levels[n] and levels[n] < LEVELS - 1:
            levels[n] += 1
    return levels


def _fact_pairs(facts: Sequence[Facts], table: Ints, left: Ints, right: Ints) -> Ints:
    """Rows of pair, group (a pair's left attribute), left fact, right fact and rule."""
    mine, theirs = ((side.starts, side.attribute, side.number) for side in facts)
    pairs = narrow(left, right)
    return filled(lambda room: _join(*mine, *theirs, table, *pairs, room), 2 * len(left))


@kernel
def _join(
    left_starts: Ints,
    left_attribute: Ints,
    left_number: Floats,
    right_starts: Ints,
    right_attribute: Ints,
    right_number: Floats,
    table: Ints,
    left: Ints,
    right: Ints,
    room: int,
) -> tuple[int, Ints]:
    rows, found, group = np.empty((5, room), np.int64), 0, 0
    for pair in range(len(left)):
        first, last = right_starts[right[pair]], right_starts[right[pair] + 1]
        last = min(last, first + MOST_FACTS)
        start = left_starts[left[pair]]
        best, values = -1, 0
        for i in range(start, min(left_starts[left[pair] + 1], start + MOST_FACTS)):
            rules = table[left_attribute[i]]
            if i == start or left_attribute[i] != left_attribute[i - 1]:
                group, best, values = group + 1, -1, 0
                for j in range(first, last):
                    rule = rules[right_attribute[j]]
                    if rule >= 0 and (best < 0 or rule < best):
                        best = rule
            values += 1
            if best < 0 or values > MOST_VALUES:
                continue
            for j in range(first, last):
                rule = rules[right_attribute[j]]
                alike = np.isnan(left_number[i]) == np.isnan(right_number[j])
                many = (
                    j - MOST_VALUES >= first
                    and right_attribute[j - MOST_VALUES] == right_attribute[j]
                )
                if rule == best and alike and not many:
                    if found < room:
                        rows[0, found], rows[1, found], rows[4, found] = pair, group, rule
                        rows[2, found], rows[3, found] = i, j
                    found += 1
    return found, rows
