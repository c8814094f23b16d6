"""Finds an entity again in other files, where its id may be another's, or its graph the other.

When in doubt it finds none: a verdict that is set aside can be made again, and one that lands on a
stranger goes unnoticed.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property

from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.live.changes import Key
from moalign.model.live.fingerprints import Census, Fingerprint, fingerprint, hashed
from moalign.model.readers.ids import GLOBAL_ID

ERASED = "erased:"  # before the hash of an id that may no longer be stored
# The share of its words that an edited entity must keep: with its id and name, with only
# its name, or with only its id. A twin keeps three quarters.
WITH_BOTH, WITH_NAME, WITH_ID = 0.4, 0.7, 0.85
CLEARLY = 0.1  # more than the next namesake
SAMPLE, MOST = 100, 0.9  # entities that show how two sets of files relate, and their share


class Follower:
    """Into `graphs`, which are one for a pool. `earlier` are those that the ids were last of."""

    def __init__(self, graphs: Sequence[Graph], earlier: Sequence[Graph] = ()) -> None:
        self.graphs, self._earlier = graphs, earlier
        self._now, self._before = [*map(Census, graphs)], [*map(Census, earlier)]
        self.find = cache(self._find)

    def home(self, side: Side) -> Side:
        """Where the entities of that side are now."""
        return Side.LEFT if len(self.graphs) == 1 else side.other if self._is_swapped else side

    def is_unchanged(self, key: Key, was: Fingerprint) -> bool:
        number = self.graphs[key[0]].number(key[1])
        return number is not None and fingerprint(self.graphs[key[0]], number).digest == was.digest

    def moved(self, key: Key) -> Key | None:
        """An entity of the `earlier` graphs."""
        side, id = key
        number = self._earlier[side].number(id) if side < len(self._earlier) else None
        return None if number is None else self.find(key, fingerprint(self._earlier[side], number))

    def keeps_ids(self, side: Side, ids: dict[str, str]) -> bool:
        """Whether that side's entities, nearly all, have the new `ids` that these give them."""
        sample = self._sample(side)
        kept = (self.is_unchanged((side, ids.get(id, id)), was) for id, was in sample)
        return bool(sample) and side < len(self.graphs) and sum(kept) >= MOST * len(sample)

    def _find(self, key: Key, was: Fingerprint) -> Key | None:
        home = self.home(key[0])
        if found := self._in(home, key[1], was):
            return home, found
        if len(self.graphs) == 2 and not self._relates:  # the sides are not known
            found = self._in(home.other, key[1], was, edited=False)
        return (home.other, found) if found else None

    def _in(self, side: Side, id: str, was: Fingerprint, edited: bool = True) -> str | None:
        graph, census = self.graphs[side], self._now[side]
        is_erased = id.startswith(ERASED)
        id = self._erased[side].get(id, id) if is_erased else id
        number = graph.number(id)
        if number is not None and (re.match(GLOBAL_ID, id) or self.is_unchanged((side, id), was)):
            return id
        if identical := census.identical(was):
            return graph.ids[identical[0]] if len(identical) == 1 else None
        if is_erased:  # its words are gone
            return id if number is not None and census.all[number].name == was.name != "" else None

        def margin(entity: int) -> float:
            least = WITH_BOTH if entity == number else WITH_NAME
            least = least if census.all[entity].name == was.name else WITH_ID
            return census.likeness(was, entity) - least

        near = {*census.namesakes(was)[:SAMPLE], *([] if number is None else [number])}
        new = (e for e in near if edited and not self._was_another(census.all[e], was))
        ranked = sorted(((margin(entity), entity) for entity in new), reverse=True)
        if not ranked or ranked[0][0] < 0 or (ranked[1:] and ranked[1][0] > ranked[0][0] - CLEARLY):
            return None
        return graph.ids[ranked[0][1]]

    def _was_another(self, own: Fingerprint, was: Fingerprint) -> bool:
        """It stood beside the one that is looked for, as a twin does, and has not changed."""
        return any(census.identical(own) and census.identical(was) for census in self._before)

    def _sample(self, side: Side) -> list[tuple[str, Fingerprint]]:
        if side >= len(self._earlier):
            return []
        graph = self._earlier[side]
        numbers = range(0, len(graph), len(graph) // SAMPLE + 1)
        return [(graph.ids[number], fingerprint(graph, number)) for number in numbers]

    @cached_property
    def _overlaps(self) -> tuple[int, int]:
        """Of the earlier entities: those found on their own side, and on the other."""
        if len(self._earlier) != 2 or len(self.graphs) != 2:
            return 0, 0
        sample = [(side, id, was) for side in Side for id, was in self._sample(side)]
        if (same := sum(self.is_unchanged((side, id), was) for side, id, was in sample)) * 2 > len(
            sample
        ):
            return same, 0

        def found(side: Side, id: str, was: Fingerprint) -> int:
            return sum(bool(self._in(side, id, was, edited)) for edited in (False, True))

        straight = sum(found(side, id, was) for side, id, was in sample)
        return straight, sum(found(side.other, id, was) for side, id, was in sample)

    @property
    def _is_swapped(self) -> bool:
        return self._overlaps[1] > self._overlaps[0]

    @property
    def _relates(self) -> bool:
        return any(self._overlaps)

    @cached_property
    def _erased(self) -> list[dict[str, str]]:
        return [{ERASED + hashed(id): id for id in graph.ids} for graph in self.graphs]
