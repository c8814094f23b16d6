"""The attributes that are no common field, but that links show to correspond, in whatever units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from moalign.model.comparison.attribute_alignment import AttributeAlignment, ValuePairs
from moalign.model.comparison.items import Item, shared_out
from moalign.model.comparison.protocol import Compared, Comparison, Feature, Lesson, Pairs, Sign
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, maxima, totals
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side

# These bring log-odds to the size of the other features: one value's, and all of a pair's.
VALUE_SCALE, SUM_SCALE = 4, 12
GROUPS = {False: "texts", True: "numbers"}


@dataclass(frozen=True)
class Values(Comparison):
    alignment: AttributeAlignment
    rest: AttributeAlignment  # the same, without the attributes of common fields

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        facts = [side.facts for side in lesson.profiles]
        alignment = AttributeAlignment.of(facts, lesson.links, lesson.seed)
        taken = [np.isin(np.arange(alignment.table.shape[s]), lesson.in_fields[s]) for s in Side]
        table = np.where(taken[0][:, None] | taken[1], -1, alignment.table).astype(np.int32)
        return cls(alignment, replace(alignment, table=table))

    def compare(self, pairs: Pairs) -> Compared:
        found = self.rest.compare([view.profiles.facts for view in pairs.views], *pairs.ends)
        features: dict[Feature, Floats] = {}
        for numeric in np.unique(self.rest.numeric[self.rest.table[self.rest.table >= 0]]).tolist():
            rows, name = self.alignment.numeric[found.rule] == numeric, GROUPS[numeric]
            pair, ratio, count = found.pair[rows], found.log_ratio[rows], len(pairs)
            gains, losses = np.maximum(ratio, 0), np.maximum(-ratio, 0)
            features |= {
                Feature(f"{name}_for", Sign.FOR): np.log1p(totals(pair, gains, count)),
                Feature(f"{name}_against", Sign.AGAINST): np.log1p(totals(pair, losses, count)),
                Feature(f"{name}_best", Sign.FOR): maxima(pair, ratio, count) / VALUE_SCALE,
                Feature(f"{name}_worst", Sign.AGAINST): maxima(pair, -ratio, count) / VALUE_SCALE,
                Feature(f"{name}_sum", Sign.FOR): np.tanh(totals(pair, ratio, count) / SUM_SCALE),
            }
        return Compared(features, partial(self._reasons, found))

    def _reasons(
        self,
        found: ValuePairs,
        pair: int,
        weights: Mapping[Feature, float],
        words: Sequence[Wording],
    ) -> Iterator[Evidence]:
        def item(row: int, numeric: bool, agrees: bool) -> Item:
            left = words[0].fact(int(found.left_fact[row]))
            right = words[1].fact(int(found.right_fact[row]))
            near = "is close to" if numeric else "resembles"
            verb = "differs from" if not agrees else near if found.level[row] else "agrees with"
            return Item(abs(float(found.log_ratio[row])), f"{left} {verb} {right}", left, right)

        for numeric, agrees in product(GROUPS, (True, False)):
            items = [
                item(row, numeric, agrees)
                for row in range(*np.searchsorted(found.pair, [pair, pair + 1]))
                if self.alignment.numeric[found.rule[row]] == numeric
                if (found.log_ratio[row] > 0) == agrees
            ]
            weight = sum(
                part
                for feature, part in weights.items()
                if feature.name.startswith(GROUPS[numeric]) and (part > 0) == agrees
            )
            yield from shared_out("value" if numeric else "text", weight, items, "values")
