"""The matcher as training left it, ready for entities that it has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from model.arrays import Bools, Floats, Ints
from model.graph.graph import Side
from model.matching.candidates import keys_of, look_up
from model.matching.evidence import Knowledge, View, Weighing, similarities
from model.matching.scorer import Scorer
from model.sparse import Sparse

KEYED = 12

T = TypeVar("T")


def oriented(side: Side, mine: T, theirs: T) -> tuple[T, T]:
    """As (left, right)."""
    return (theirs, mine) if side else (mine, theirs)


@dataclass(frozen=True)
class Matcher:
    knowledge: Knowledge
    scorer: Scorer
    newcomer_scorer: Scorer  # for pairs with a new entity, which may be a fragment
    views: tuple[View, ...]  # of the known entities, by side
    postings: tuple[dict[str, Sparse], ...]

    def keyed(self, side: Side, view: View, masks: Sequence[Bools]) -> list[tuple[Ints, Ints]]:
        """Candidates for every entity of `view` by terms and neighbours, among each of `masks`."""
        keys, everyone = keys_of(side, view, self.knowledge), np.arange(len(view.profiles))
        postings = self.postings[side.other]
        return [
            pairs for among in masks for pairs in look_up(keys, postings, everyone, among, KEYED)
        ]

    def first_weighing(
        self, side: Side, view: View, mine: Ints, theirs: Ints
    ) -> tuple[View, Weighing]:
        """Weigh new entities' candidates, which also show how crowded their surroundings are."""
        known, pairs = self.views[side.other], oriented(side, mine, theirs)
        alike = similarities(oriented(side, view, known), *pairs)
        view = replace(view, crowds=view.crowds_among(mine, alike))
        return view, Weighing.of(self.knowledge, oriented(side, view, known), pairs, alike)

    def weigh(self, views: Sequence[View], pairs: tuple[Ints, Ints]) -> Weighing:
        return Weighing.of(self.knowledge, views, pairs, similarities(views, *pairs))

    def scorer_for(self, views: Sequence[View]) -> Scorer:
        known = all(views[side] is self.views[side] for side in Side)
        return self.scorer if known else self.newcomer_scorer

    def log_odds(self, weighing: Weighing, device: str) -> Floats:
        """Of pairs with a new entity."""
        mean: Floats = self.newcomer_scorer(weighing.matrix(), device).mean(axis=1)
        return mean
