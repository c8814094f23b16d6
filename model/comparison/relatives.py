"""Twins, spouses, sequels and flats in one house: much agrees, and one field tells them apart.

No amount of agreement outweighs that, since relatives agree just as well. What decides is whether
this data garbles values outright. If it does, all its fields show it; if only one ever differs,
the pairs in which it does are relatives. The odds of the two are a ceiling on a pair's score.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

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
RENUMBERED, SLOPPY_RENUMBERED = 0.002, 0.03  # a name's number changes: if none is reworded, or all
MISPLACED = 0.005  # a position is that far off
SPREAD = 4  # one field may be garbled so many times as often as the others
UNRELATED = (
    0.5  # a field that differs more often than this holds different things in the two graphs
)
USUAL_RELATIVES, PRIOR_PAIRS = 0.01, 30  # for each link
SHARED_CODE = 0.01  # the chance that relatives have the same code or e-mail address
NOISE = 2  # standard deviations by which a count may exceed its expectation


@dataclass(frozen=True)
class Relatives:
    telling: Bools  # [field, level and missing]
    garbled: Floats  # by field: the log of the rate at which links differ so
    related: Floats  # by field: the log of the rate of relatives that do
    is_own: Bools  # by field: relatives do not share it

    @classmethod
    def of(cls, schema: Schema, alike: Ints, seeds: Ints) -> Self:
        """Both are levels: of the pairs that would be links but for such a field, and of seeds."""
        kinds = [field.kind for field in schema.fields]
        telling = telling_levels(schema)
        for field in np.flatnonzero(np.isin(kinds, "position")):
            distances = np.append(alike[alike[:, field] != MISSING, field], 0)
            telling[field, : int(np.median(distances)) + FARTHER] = False
        differs, known = _differ(telling, alike), (alike != MISSING).sum(axis=0)
        counts = differs.sum(axis=0)
        is_unrelated = (counts > UNRELATED * known) & np.isin(kinds, ("code", "date"))
        telling[is_unrelated], differs[:, is_unrelated] = False, False

        # Only a lone disagreement shows garbling: relatives may differ in several fields.
        outright = differs | (alike == FAR)
        outright[:, np.isin(kinds, CHANGING) | ~counted_fields(schema)] = False
        is_witness = (
            ~np.isin(kinds, CHANGING)
            & counted_fields(schema)
            & (outright.sum(axis=0) <= UNRELATED * known)
        )
        outright &= is_witness
        lone = (outright & (differs.sum(axis=1, keepdims=True) - differs == 0)).sum(axis=0)
        seen = known * is_witness
        reworded = ((alike >= at.CONTAINED) & ~differs).sum(axis=0) / np.maximum(known, 1)
        renumbered = RENUMBERED + SLOPPY_RENUMBERED * reworded
        usual = np.where(np.isin(kinds, "name"), renumbered, USUAL_GARBLING)
        usual[np.isin(kinds, "position")] = MISPLACED
        others = seen.sum() - seen + PRIOR_VALUES
        elsewhere = (lone.sum() - lone + PRIOR_VALUES * usual) / others
        observed = (counts + PRIOR_VALUES * USUAL_GARBLING) / (known + PRIOR_VALUES)
        in_seeds = _differ(telling, seeds).sum(axis=0) / (
            (seeds != MISSING).sum(axis=0) + PRIOR_VALUES
        )
        garbled = np.minimum(observed, np.maximum(SPREAD * elsewhere, SPREAD * in_seeds))
        garbled = np.maximum(garbled, in_seeds)
        expected = garbled * known
        excess = np.maximum(counts - expected - NOISE * np.sqrt(expected), 0)
        related = (excess + PRIOR_PAIRS * USUAL_RELATIVES) / (known + PRIOR_PAIRS)
        garbled = np.where(np.isin(kinds, "identifier"), 2 * IMPOSSIBLE, np.log(garbled))
        return cls(
            telling, garbled, np.log(related), np.isin(kinds, ("code", "identifier", "email"))
        )

    def differences(self, levels: Ints) -> Bools:
        return _differ(self.telling, levels)

    def ceiling(self, levels: Ints) -> Floats:
        """By pair: the log-odds that it is one entity rather than two relatives."""
        differs = self.differences(levels)
        likeliest = np.where(differs, self.related, -np.inf).max(axis=1, initial=-np.inf)
        own = ((levels == at.EQUAL) & self.is_own).any(axis=1)
        ceiling = differs @ self.garbled - likeliest - own * np.log(SHARED_CODE)
        bounded: Floats = np.clip(ceiling, IMPOSSIBLE, NO_CEILING).astype(np.float32)
        return bounded


def telling_levels(schema: Schema) -> Bools:
    telling = np.zeros((len(schema.fields), LEVELS + 1), bool)
    for row, field, counts in zip(telling, schema.fields, counted_fields(schema), strict=True):
        row[list(TELLING.get(field.kind, ()))] = counts
    return telling


def counted_fields(schema: Schema) -> Bools:
    """A person's name counts by its parts, and not again as a whole."""
    kinds = np.array([field.kind for field in schema.fields], str)
    counted: Bools = (kinds != "name") | ("given_name" not in kinds)
    return counted


def _differ(telling: Bools, levels: Ints) -> Bools:
    differs: Bools = telling[np.arange(levels.shape[1]), levels]
    return differs
