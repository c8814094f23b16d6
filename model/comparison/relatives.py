"""Twins, spouses, sequels and flats in one house: much agrees, and one field tells them apart.

No amount of agreement outweighs that, since relatives agree just as well. What decides is whether
this data garbles values outright. If it does, all its fields show it; if only one ever differs,
the pairs in which it does are relatives. The odds of the two are a ceiling on a pair's score.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from moalign.model.comparison import levels as at
from moalign.model.comparison.levels import FAR, LEVELS, MISSING
from moalign.model.comparison.protocol import NO_CEILING
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.features.fields.schema import Schema

IMPOSSIBLE = -20.0  # log-odds
TELLING = {
    "name": (at.NUMBERED,),
    "given_name": (at.PARTLY, at.NUMBERED, FAR),
    "sex": (FAR,),
    "code": (at.MOSTLY, at.PARTLY, FAR),
    "birth_date": tuple(range(at.SAME_YEAR + 1, LEVELS)),
    "date": tuple(range(at.SAME_YEAR + 6, LEVELS)),  # over a month
    "identifier": tuple(range(at.TYPO, LEVELS)),
    "position": tuple(range(5, LEVELS)),  # over a kilometre
}
"""The levels at which each kind of field tells relatives apart."""
FARTHER = 3  # levels: a branch lies thirty times as far off as the usual link
CHANGING = ("address", "postcode", "phone", "email", "position", "number")
"""One entity's values of these differ for good reasons, which says nothing of the data's care."""
USUAL_GARBLING, PRIOR_VALUES = 0.03, 10  # before the data is heard
RENUMBERED, SLOPPY_RENUMBERED = 0.002, 0.03  # a name's number: if no name is reworded, or all are
MISPLACED = 0.005  # a position
SPREAD = 4  # one field may be garbled so many times as often as the others
UNRELATED = 0.5  # a field that differs more often holds different things in the two graphs
FEW_EDITIONS = 0.2  # of a graph: a bare year is no timestamp, so fewer pairs are rather editions
USUAL_RELATIVES, PRIOR_PAIRS = 0.01, 30  # for each link
SHARED_CODE = 0.01  # the chance that relatives have the same code or e-mail address
NOISE = 2  # standard deviations by which a count may exceed its expectation
RENAMED_FIRMS, FIRMS_A_WORD_APART = 0.01, 0.03  # for each link


@dataclass(frozen=True)
class Relatives:
    telling: Bools  # [field, level and missing]
    garbled: Floats  # by field: the log of the rate at which links differ so
    related: Floats  # by field: the log of the rate of relatives that do
    is_own: Bools  # by field: relatives do not share it
    renamed: float  # the log-odds that two names, each with a word of its own, are one thing's

    @classmethod
    def of(cls, schema: Schema, alike: Ints, seeds: Ints, is_year: Bools) -> Self:
        """Both are levels: of the pairs that would be links but for such a field, and of seeds."""
        kinds, known = _kinds(schema), (alike != MISSING).sum(axis=0)
        telling = telling_levels(schema)
        for field in np.flatnonzero(kinds == "position"):
            distances = np.append(alike[alike[:, field] != MISSING, field], 0)
            telling[field, : int(np.median(distances)) + FARTHER] = False
        is_unrelated = _differ(telling, alike).sum(axis=0) > UNRELATED * known
        is_unrelated &= ~is_year | (known > FEW_EDITIONS * min(schema.sizes))
        telling[is_unrelated & np.isin(kinds, ("code", "date"))] = False

        differs = _differ(telling, alike)
        counts, in_seeds = differs.sum(axis=0), _rate(_differ(telling, seeds), seeds, 0)
        most = SPREAD * np.maximum(_garbled_elsewhere(schema, alike, differs), in_seeds)
        garbled = np.clip(_rate(differs, alike, USUAL_GARBLING), in_seeds, most)
        expected = garbled * known
        excess = np.maximum(counts - expected - NOISE * np.sqrt(expected), 0)
        renamed = _rate(seeds >= at.MOSTLY, seeds, RENAMED_FIRMS) / FIRMS_A_WORD_APART
        return cls(
            telling=telling,
            garbled=np.where(kinds == "identifier", 2 * IMPOSSIBLE, np.log(garbled)),
            related=np.log((excess + PRIOR_PAIRS * USUAL_RELATIVES) / (known + PRIOR_PAIRS)),
            is_own=np.isin(kinds, ("code", "identifier", "email")),
            renamed=float(np.log(renamed[0])) if _names_firms(schema) else NO_CEILING,
        )

    def differences(self, levels: Ints) -> Bools:
        return _differ(self.telling, levels)

    def ceiling(self, levels: Ints, beside_name: Floats) -> Floats:
        """By pair: the log-odds that it is one entity rather than two relatives.

        Firms a word apart, such as General Motors and General Mills, share nothing but that name.
        So what agrees `beside_name` does lift their ceiling.
        """
        differs = self.differences(levels)
        likeliest = np.where(differs, self.related, -np.inf).max(axis=1, initial=-np.inf)
        own = ((levels == at.EQUAL) & self.is_own).any(axis=1)
        ceiling = differs @ self.garbled - likeliest - own * np.log(SHARED_CODE)
        of_firms = np.where(levels[:, 0] >= at.MOSTLY, self.renamed + beside_name, NO_CEILING)
        bounded: Floats = np.clip(ceiling, IMPOSSIBLE, np.minimum(of_firms, NO_CEILING))
        return bounded.astype(np.float32)


def telling_levels(schema: Schema) -> Bools:
    telling = np.zeros((len(schema.fields), LEVELS + 1), bool)
    for row, field, counts in zip(telling, schema.fields, counted_fields(schema), strict=True):
        row[list(TELLING.get(field.kind, ()))] = counts
    return telling


def counted_fields(schema: Schema) -> Bools:
    """A person's name counts by its parts, and not again as a whole."""
    kinds = _kinds(schema)
    counted: Bools = (kinds != "name") | ("given_name" not in kinds)
    return counted


def _garbled_elsewhere(schema: Schema, alike: Ints, differs: Bools) -> Floats:
    """By field: how often the other fields differ outright.

    Only a lone disagreement shows garbling, since relatives may differ in several fields.
    """
    kinds, known = _kinds(schema), (alike != MISSING).sum(axis=0)
    outright = differs | (alike == FAR)
    is_witness = counted_fields(schema) & ~np.isin(kinds, CHANGING)
    is_witness &= outright.sum(axis=0) <= UNRELATED * known
    is_lone = differs.sum(axis=1, keepdims=True) == differs
    lone, seen = (outright & is_witness & is_lone).sum(axis=0), known * is_witness
    reworded = ((alike >= at.CONTAINED) & ~differs).sum(axis=0) / np.maximum(known, 1)
    usual = np.select(
        [kinds == "name", kinds == "position"],
        [RENUMBERED + SLOPPY_RENUMBERED * reworded, np.full(len(kinds), MISPLACED)],
        USUAL_GARBLING,
    )
    rates: Floats = (lone.sum() - lone + PRIOR_VALUES * usual) / (seen.sum() - seen + PRIOR_VALUES)
    return rates


def _rate(holds: Bools, levels: Ints, usual: float) -> Floats:
    """By field, among the pairs that have it."""
    known = (levels != MISSING).sum(axis=0)
    rates: Floats = (holds.sum(axis=0) + PRIOR_VALUES * usual) / (known + PRIOR_VALUES)
    return rates


def _kinds(schema: Schema) -> NDArray[np.str_]:
    return np.array([field.kind for field in schema.fields], str)


def _names_firms(schema: Schema) -> bool:
    return any(
        kinds[attribute] == "organisation"
        for field in schema.fields
        if field.kind == "name"
        for kinds, attributes in zip(schema.kinds, field.attributes, strict=True)
        for attribute in attributes
    )


def _differ(telling: Bools, levels: Ints) -> Bools:
    differs: Bools = telling[np.arange(levels.shape[1]), levels]
    return differs
