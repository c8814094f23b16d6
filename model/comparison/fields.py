"""Field by field, each in the way that suits its kind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.model.comparison import levels as at
from moalign.model.comparison.items import Item
from moalign.model.comparison.levels import EQUAL, MISSING, Method, field_levels
from moalign.model.comparison.match_weights import PRIOR_LINKS, USUAL, MatchWeights, tallied
from moalign.model.comparison.protocol import (
    CEILING,
    Compared,
    Comparison,
    Feature,
    Lesson,
    Pairs,
    Sign,
    View,
)
from moalign.model.comparison.relatives import Relatives, counted_fields, telling_levels
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Bools, Floats, Ints, find, pack, top
from moalign.model.features.fields.schema import Schema
from moalign.model.features.fields.values import FieldValues
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side

STRANGERS = 20_000  # pairs: enough to see a level that one in a few thousand reaches
MOST_LINKS = 20_000  # plenty to count over
CONVINCING = 1.0  # log-odds over a pair picked by chance, from all but the fields that differ
# These bring log-odds to the size of the other features: one field's, and all of a pair's.
FIELD_SCALE, SUM_SCALE = 4, 10
LARGEST_SUM, LARGEST_MARGIN = 40, 10  # past which a pair is settled either way
BROAD = 4  # fields that agree: look-alikes seldom share so many
NAME_KINDS = ("name", "given_name", "family_name")
PRIOR_CLEAN, PRIOR_NAMES = 0.5, 3  # the share of names that agree fully, until links show it
NAMED_AFTER = 0.03  # names that hold an entity's and mean another thing, for each that means it
ONE_WORD = 0.25  # the share of two names that such a one leaves unshared
PARTS = {"given_name": "In the given name, ", "family_name": "In the family name, "}
TEXT_VERBS = {
    at.EQUAL: "agrees with",
    at.TYPO: "is a slip away from",
    at.VARIANT: "is another form of",
    at.CONTAINED: "overlaps",
    at.MOSTLY: "resembles",
    at.PARTLY: "partly resembles",
    at.NUMBERED: "has another number than",
}


@dataclass(frozen=True)
class Fields(Comparison):
    WITHIN_GRAPH = True

    schema: Schema
    weights: MatchWeights
    usual: MatchWeights  # as they would be without a link, which wrong links cannot bend
    relatives: Relatives
    support: Floats  # by field: the links that have it

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        schema, values = lesson.schema, [side.fields for side in lesson.profiles]
        links, probability = _soft_links(lesson)
        tally = tallied(_levels(schema, values, links)[0], probability)
        strangers = _levels(schema, values, _strangers(lesson))[0]
        by_chance = tallied(strangers, np.ones(len(strangers)))
        weights, usual = (MatchWeights.of(schema, each, by_chance) for each in (tally, 0 * tally))
        some = lesson.seeds[:MOST_LINKS]
        seeds = _levels(schema, values, (some[:, 0], some[:, 1]))[0]
        is_year = _year_fields(schema, values)
        relatives = Relatives.of(schema, seeds[:0], seeds, is_year)
        fields = cls(schema, weights, usual, relatives, tally.sum(axis=1))
        alike = fields._look_alikes(lesson)
        return replace(fields, relatives=Relatives.of(schema, alike, seeds, is_year))

    @property
    def chance(self) -> float:
        """The log-odds of a pair picked by chance, were every entity to have a partner."""
        return -float(np.log(max(self.schema.sizes)))

    def compare(self, pairs: Pairs) -> Compared:
        if not self.schema.fields:
            return Compared()
        values = [view.profiles.fields for view in pairs.views]
        levels, rows, weights, usual = self.weighed(values, pairs.ends)
        gains, losses = np.maximum(weights, 0), np.maximum(-weights, 0)
        is_name = np.array([field.kind in NAME_KINDS for field in self.schema.fields])
        gained, lost, best = gains.sum(axis=1), losses.sum(axis=1), gains.max(axis=1)
        agree = {
            "margin": self._margin(weights),
            "usual_margin": self._margin(usual),
            "for": np.minimum(gained, LARGEST_SUM) / SUM_SCALE,
            "best": best / FIELD_SCALE,
            "but_best": np.log1p(gained - best),
            "names_for": np.log1p(gains @ is_name),
            "others_for": np.log1p(gains @ ~is_name),
        }
        differ = {
            "against": np.minimum(lost, LARGEST_SUM) / FIELD_SCALE,
            "usual_against": np.log1p(np.maximum(-usual, 0).sum(axis=1)),
            "worst": losses.max(axis=1) / FIELD_SCALE,
            "names_against": np.log1p(losses @ is_name),
            "telling": np.log1p((losses * self.relatives.differences(levels)).sum(axis=1)),
        }
        features = {Feature(f"fields_{k}", Sign.FOR): column for k, column in agree.items()}
        features |= {Feature(f"fields_{k}", Sign.AGAINST): column for k, column in differ.items()}
        features[Feature("fields_clean", Sign.CONTEXT)] = np.full(len(pairs), self._cleanness)

        def reasons(
            pair: int, parts: Mapping[Feature, float], words: Sequence[Wording]
        ) -> Iterator[Evidence]:
            def item(field: int) -> Item:
                left, right = (words[s].facts(values[s].facts[rows[s, pair, field]]) for s in Side)
                verb = self._verb(field, levels[pair, field], weights[pair, field] > 0)
                told = f"{self._part(field)}{left} {verb} {right}"
                return Item(abs(float(weights[pair, field])), told, left, right)

            learned = [part for feature, part in parts.items() if feature != CEILING]
            gain, loss = sum(p for p in learned if p > 0), sum(p for p in learned if p < 0)
            shares = gain * gains[pair] / max(gained[pair], 1e-9) + loss * losses[pair] / max(
                lost[pair], 1e-9
            )
            telling = self.relatives.differences(levels[pair : pair + 1])[0]
            telling[0] |= not telling.any()  # then only a firm's name can have set a ceiling
            shares += parts[CEILING] * telling / max(telling.sum(), 1)
            for field in np.flatnonzero(shares * (levels[pair] != MISSING)).tolist():
                kind = "text" if self._method(field) <= Method.CODE else "value"
                yield Evidence(kind, float(shares[field]), *item(field)[1:])  # type: ignore[arg-type]

        ceiling = self.relatives.ceiling(levels, gains @ ~is_name)
        return Compared(features, reasons, ceiling, named_after=self._named_after(pairs, levels))

    def plain_log_odds(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> Floats:
        """By the usual match weights alone, which need no link and no rivals."""
        usual = self.weighed([view.profiles.fields for view in views], ends)[3]
        is_broad = (usual > 0).sum(axis=1) >= BROAD
        log_odds: Floats = np.minimum(
            usual.sum(axis=1) + self.chance, np.where(is_broad, np.inf, 0)
        )
        return log_odds

    def are_told_apart(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> Bools:
        """By pair: they differ as relatives do."""
        levels = _levels(self.schema, [view.profiles.fields for view in views], ends)[0]
        differ: Bools = self.relatives.differences(levels).sum(axis=1) > 0
        return differ

    def _named_after(self, pairs: Pairs, levels: Ints) -> Floats | None:
        """The likelier, the less of the names agrees, and the more rarely links are reworded."""
        if "name" not in pairs.similarities:
            return None
        unshared = (1 - pairs.similarities["name"]) * (levels[:, 0] >= at.CONTAINED)
        odds: Floats = unshared / ONE_WORD * NAMED_AFTER / (NAMED_AFTER + 1 - self._cleanness)
        return odds

    def _margin(self, weights: Floats) -> Floats:
        margin: Floats = np.clip(weights.sum(axis=1) + self.chance, -LARGEST_MARGIN, LARGEST_MARGIN)
        return (margin - max(self.chance, -LARGEST_MARGIN)) / FIELD_SCALE

    @property
    def _cleanness(self) -> float:
        """The share of the links whose names agree in all their words."""
        if self.schema.fields[0].kind != "name":
            return PRIOR_CLEAN
        rates, links = self.weights.links[0], self.support[0]
        usual = sum(USUAL["name"].links[: at.CONTAINED])
        seen = rates[: at.CONTAINED].sum() * (links + PRIOR_LINKS) - usual * PRIOR_LINKS
        return min(float((seen + PRIOR_CLEAN * PRIOR_NAMES) / (links + PRIOR_NAMES)), 1)

    def _method(self, field: int) -> Method:
        return USUAL[self.schema.fields[field].kind].method

    def _part(self, field: int) -> str:
        """Words for the part of a whole name that was compared, if that is the field."""
        own, kinds = self.schema.fields[field], self.schema.kinds
        is_split = any(kinds[s][name] != own.kind for s in Side for name in own.attributes[s])
        return PARTS.get(own.kind, "") if is_split else ""

    def _verb(self, field: int, level: int, agrees: bool) -> str:
        if self._method(field) <= Method.CODE or level == EQUAL:
            return TEXT_VERBS.get(level, "differs from")
        if level == at.TYPO and self._method(field) in (Method.DATE, Method.BIRTH_DATE):
            return TEXT_VERBS[at.TYPO]
        return "is close to" if agrees else "differs from"

    def weighed(
        self, values: Sequence[FieldValues], ends: tuple[Ints, Ints]
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """[pair, field]: levels, the values' rows by side, and the fitted and usual weights."""
        levels, rows = _levels(self.schema, values, ends)
        holders = np.maximum(*(_holders(values[s], rows[s]) for s in Side), dtype=np.float32)
        counted = np.where(counted_fields(self.schema), levels, MISSING).astype(np.int8)
        return levels, rows, self.weights(counted, holders), self.usual(counted, holders)

    def _look_alikes(self, lesson: Lesson) -> Ints:
        """The levels of the pairs that would be links, were no field to tell relatives apart."""
        left, right = lesson.candidates
        is_counted = lesson.counted[0][left] & lesson.counted[1][right]
        ends = left[is_counted], right[is_counted]
        levels, _, weights, _ = self.weighed([side.fields for side in lesson.profiles], ends)
        differs = telling_levels(self.schema)[np.arange(levels.shape[1]), levels]
        rest = np.where(differs, np.maximum(weights, 0), weights).sum(axis=1)
        chance = -np.log(max(map(np.count_nonzero, lesson.counted)))  # copies make none rarer
        rows = np.flatnonzero(rest + chance > CONVINCING)
        for side in Side:
            rows = rows[top(ends[side][rows], weights[rows].sum(axis=1), 1)]
        return levels[rows]


def _levels(
    schema: Schema, values: Sequence[FieldValues], ends: tuple[Ints, Ints]
) -> tuple[Ints, Ints]:
    if not schema.fields:  # this spares a graph without text the compiling
        return np.zeros((len(ends[0]), 0), np.int8), np.zeros((2, len(ends[0]), 0), np.int32)
    methods = np.array([USUAL[field.kind].method for field in schema.fields], np.int64)
    return field_levels(values[0], values[1], methods, ends)


def _year_fields(schema: Schema, values: Sequence[FieldValues]) -> Bools:
    """By field: a date that both graphs give only by its year."""
    finer = [side.field[side.numbers[:, 0] % 1 != 0] for side in values]
    is_date = np.array([field.kind == "date" for field in schema.fields], bool)
    is_date[np.concatenate(finer)] = False
    return is_date


def _holders(values: FieldValues, rows: Ints) -> Floats:
    return values.holders[rows] if len(values.holders) else np.zeros(rows.shape, np.float32)


def _soft_links(lesson: Lesson) -> tuple[tuple[Ints, Ints], Floats]:
    """Every seed, and the beliefs about other entities."""
    partners, seeds = lesson.beliefs.partners, lesson.seeds
    free = ~np.isin(partners.rows, seeds[:, 0]) & lesson.beliefs.between_two
    free &= lesson.counted[0][partners.rows] & lesson.counted[1][partners.columns]
    free &= not lesson.is_guessed
    left, right = (
        np.r_[seeds[:, 0], partners.rows[free]],
        np.r_[seeds[:, 1], partners.columns[free]],
    )
    some = slice(None, None, len(left) // MOST_LINKS + 1)
    return (left[some], right[some]), np.r_[np.ones(len(seeds)), partners.weights[free]][some]


def _strangers(lesson: Lesson) -> tuple[Ints, Ints]:
    """Random pairs that are not believed to be links; in small graphs, all such."""
    among = [*map(np.flatnonzero, lesson.counted)]
    sizes = [*map(len, among)]
    if sizes[0] * sizes[1] <= STRANGERS:
        left, right = np.divmod(np.arange(sizes[0] * sizes[1]), sizes[1])
    else:
        left, right = np.random.default_rng(lesson.seed).integers(sizes, size=(STRANGERS, 2)).T
    left, right, partners = among[0][left], among[1][right], lesson.beliefs.partners
    rows = find(pack(partners.rows, partners.columns), pack(left, right)) < 0
    return left[rows], right[rows]
