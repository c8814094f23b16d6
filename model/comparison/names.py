"""The closest two of the entities' names, word by word, with rare words counting most."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.comparison import levels as at
from moalign.model.comparison.levels import name_matches
from moalign.model.comparison.protocol import Compared, Feature, Lesson, Pairs, Sign, View
from moalign.model.comparison.similarity import Similarity
from moalign.model.comparison.wording import Wording, percent
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.features.fields.schema import UNSEEN_ENTITIES
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side

FULLY = 0.999  # the share of two names that agree, to within rounding


@dataclass(frozen=True)
class Names(Similarity):
    WITHIN_GRAPH = True
    MEASURES = ("name", "label_grams", "label_runs")  # runs are long n-grams that ignore spaces

    rarest: float  # the weight of a word that only one pair has; 0 if a graph has no names

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        named = any(field.kind == "name" for field in lesson.schema.fields)
        return cls(named * float(np.log(sum(lesson.schema.sizes) + UNSEEN_ENTITIES)))

    def similarities(self, pairs: Pairs) -> dict[str, Floats]:
        if not self.rarest:
            return {}
        return {"name": _share(pairs.names[0])} | super().similarities(pairs)

    def are_reworded(self, views: Sequence[View], ends: tuple[Ints, Ints]) -> Bools:
        """By pair: each name has a word that the other lacks, and they share no code."""
        if not self.rarest:
            return np.zeros(len(ends[0]), bool)
        sums = name_matches(views[0].profiles.fields, views[1].profiles.fields, ends)[0]
        extra = np.minimum(sums[:, at.EXTRA], sums[:, at.EXTRA + at.SIDE_COLUMNS])
        reworded: Bools = (extra > 0) & (sums[:, at.SHARED_CODE] == 0)
        return reworded

    def compare(self, pairs: Pairs) -> Compared:
        if not self.rarest:
            return Compared()
        sums, rows = pairs.names
        share, sums = _share(sums), sums / self.rarest
        features = self.features(pairs) | {
            Feature("name_shared", Sign.FOR): np.log1p(sums[:, at.SHARED]),
            Feature("name_rarest_shared", Sign.FOR): sums[:, at.RAREST_SHARED] ** 2,
            Feature("name_code", Sign.FOR): sums[:, at.SHARED_CODE],
            Feature("name_equal", Sign.FOR): (share > FULLY).astype(np.float32),
        }
        for side in Side:
            own = sums[:, side * at.SIDE_COLUMNS :]
            lacked = {
                "extra": own[:, at.EXTRA] / np.maximum(own[:, at.TOTAL], 1e-6),
                "extra_words": np.log1p(own[:, at.EXTRA]),
                "rarest_extra": own[:, at.RAREST_EXTRA],
                "extra_marks": np.minimum(own[:, at.EXTRA_MARKS], 1),
            }
            features |= {Feature(f"name_{side}_{k}", Sign.AGAINST): v for k, v in lacked.items()}

        def reasons(
            pair: int, weights: Mapping[Feature, float], words: Sequence[Wording]
        ) -> Iterator[Evidence]:
            if rows[0, pair] >= 0:
                facts = (pairs.views[s].profiles.fields.facts[rows[s, pair]] for s in Side)
                alike = (
                    "the same"
                    if share[pair] > FULLY
                    else f"{percent(share[pair])} alike, word by word"
                )
                shown = map(Wording.texts, words, facts)
                yield Evidence("text", sum(weights.values()), f"The names are {alike}", *shown)

        return Compared(features, reasons)


def _share(sums: Floats) -> Floats:
    met, total = (sums[:, n] + sums[:, n + at.SIDE_COLUMNS] for n in (at.MET, at.TOTAL))
    share: Floats = met / np.maximum(total, 1e-6)
    return share
