"""The overlay of a bundle that has duplicates, where any number of entities may be one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Ints
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.sides import Side
from moalign.model.live.changes import Key
from moalign.model.live.overlay import Overlay
from moalign.model.live.trained import Score, Scores


@dataclass(frozen=True, eq=False)
class Group:
    """A cluster that is not as training left it."""

    probability: dict[Key, float]  # by member, the surest first


@dataclass
class ClusteredOverlay(Overlay):
    groups: dict[Key, Group] = field(default_factory=dict)

    def copy(self) -> Self:
        return replace(super().copy(), groups=self.groups.copy())

    def moved(self) -> Iterable[Key]:
        return self.groups

    def members(self, key: Key, limit: int | None = None) -> dict[Key, float]:
        if key not in self.groups:
            return self.trained.members(key, limit)
        everyone = self.groups[key].probability
        return everyone if limit is None else dict(islice(everyone.items(), limit))

    def label_of(self, key: Key) -> int:
        """Equal for the members of one cluster."""
        return -id(self.groups[key]) if key in self.groups else self.trained.cluster(key)

    def together(self, one: Key, other: Key) -> bool:
        return self.label_of(one) == self.label_of(other)

    def partner(self, key: Key) -> str | None:
        if key not in self.groups:
            return self.trained.partner(key)
        side = self.opposite(key[0])
        mates = (id for own, id in self.groups[key].probability if own is side and (own, id) != key)
        if (surest := next(mates, None)) is None:
            return None
        decided = (id for own, id in reversed(self.verdicts.judged(key, "same")) if own is side)
        known = (*decided, self.trained.partner(key), *self.added_scores.get(key, ()))
        return next(
            (id for id in known if id and (side, id) in self.groups[key].probability), surest
        )

    def is_free(self, key: Key) -> bool:
        return key[0] not in self.verdicts.duplicates.single or self.partner(key) is None

    def has_moved(self, key: Key) -> bool:
        return key in self.groups or key in self.changed

    def ranked(self, key: Key, limit: int | None = None) -> Scores:
        scores = super().ranked(key, limit)
        if self.partner(key) in (None, next(iter(scores), None)):
            return scores
        self.touched.add(key)  # its link is through a third entity, and was no candidate
        return super().ranked(key, limit)

    def scores(self, key: Key, limit: int | None = None) -> Scores:
        side, scores = self.opposite(key[0]), self.candidates(key, limit)
        decided = (id for own, id in self.verdicts.judged(key, "same") if own is side)
        for id in () if limit else (self.partner(key), *decided):
            if (
                id
                and id not in scores
                and self.exists((side, id))
                and self.together(key, (side, id))
            ):
                scores[id] = Score(0.0, self.similarity(key, (side, id)), 0.0)
        return {
            id: score._replace(probability=self._probability(key, (side, id), score.probability))
            for id, score in scores.items()
        }

    def _probability(self, one: Key, other: Key, first: float) -> float:
        """`first` is what training said of the pair, or the scorer when one was added."""
        were = self.were_together(one, other)
        if not self.together(one, other):
            return 0.0 if were else first
        if self.source_of(one, other) != "model":
            return 1.0
        return first if were and first > LIKELY else min(map(self.membership, (one, other)))

    def were_together(self, one: Key, other: Key) -> bool:
        is_new = one in self.added or other in self.added
        return not is_new and self.trained.cluster(one) == self.trained.cluster(other)

    def membership(self, key: Key) -> float:
        if key in self.groups:
            return self.groups[key].probability[key]
        return self.trained.membership(key)

    def _labels(self, side: Side, ids: Iterable[str]) -> Ints:
        return np.array([self.label_of((side, id)) for id in ids])

    def clean_source(self, key: Key) -> str | None:
        """Its source, if that holds no duplicates."""
        version = self.trained.version
        source = version.pool.origin(key[1])[0] if version.pool else str(key[0])
        clean = [each.name for each in version.summary.sources if each.duplicates is None]
        return source if source in clean else None
