"""The entities of a new one's own graph that it may be. Their links then answer for it.

So every name and picture that an entity has counts, on either side of its link.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.model.blocking.blocker import Blocker, Search
from moalign.model.blocking.keys import Keys
from moalign.model.comparison.comparer import Findings
from moalign.model.comparison.hubness import with_hubness
from moalign.model.comparison.names import FULLY
from moalign.model.comparison.protocol import View
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Bools, Floats, Ints, pack, union, unpack
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side, oriented
from moalign.model.inference.matcher import Matcher, has_one_value
from moalign.model.inference.newcomers import Newcomers
from moalign.model.inference.prediction import Links

CANDIDATES = 8  # from each source: enough to measure hubness among
MOSTLY_WHOLE = 0.5  # such an entity has its own evidence, and borrows only under an equal name


@dataclass(frozen=True)
class Namesakes:
    """A row for each pair of a new entity and a known one of the same graph."""

    side: Side
    view: View  # of the new entities, with their hubness in their own graph
    mine: Ints
    known: Ints
    partner: Ints
    probability: Floats

    @classmethod
    def of(
        cls,
        side: Side,
        view: View,
        keys: Keys,
        matcher: Matcher,
        blocker: Blocker,
        among: Bools,
        links: Links,
    ) -> Self:
        """`blocker` and `among` are of the new entities' own graph."""
        assert view.completeness is not None
        is_fragment = view.completeness < MOSTLY_WHOLE
        found = [*blocker.by_terms(keys, Search(np.arange(len(is_fragment)), among, CANDIDATES))]
        if is_fragment.any():
            search = Search(np.flatnonzero(is_fragment), among, CANDIDATES)
            found += blocker.by_vectors(keys, [search])
        mine, known = unpack(union([np.zeros(0, np.int64), *(pack(*pairs) for pairs in found)]))
        views, ends = oriented(side, view, matcher.views[side]), oriented(side, mine, known)
        alike = matcher.comparer.similarities(views, ends)
        rows = np.flatnonzero(is_fragment[mine] | (alike.get("name", 0) > FULLY))
        linked = {row: link for row in rows.tolist() if (link := links(side, int(known[row])))}
        linked = {
            row: link for row, link in linked.items() if link.partner >= 0 or is_fragment[mine[row]]
        }
        partner, probability = np.array([*linked.values()]).reshape(-1, 2).T
        rows = np.array([*linked], np.int64)
        view = with_hubness(view, mine, alike)
        return cls(side, view, mine[rows], known[rows], partner.astype(np.int64), probability)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        columns = ("mine", "known", "partner", "probability")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def compared(
        self, matcher: Matcher, direct: Findings, rows: Ints, words: Sequence[Wording] = ()
    ) -> Findings:
        """`rows` are the places in `direct` of the new entities with those partners."""
        comparer, ends = matcher.comparer, oriented(self.side, self.mine, self.known)
        views = oriented(self.side, self.view, matcher.views[self.side])
        return comparer.compare_through(direct, rows, comparer.pairs(views, ends), words)


def is_labelled(new: Newcomers, mine: Ints, graph: Graph, known: Ints) -> Bools:
    """By pair: the new entity is nothing but the known one's label."""
    is_bare = has_one_value(new.profiles)[mine]
    if not is_bare.any():
        return is_bare
    asked, held = (
        each.entities["label"].gather(rows).str.to_lowercase()
        for each, rows in ((new.graph, mine), (graph, known))
    )
    is_equal: Bools = (asked == held).fill_null(False).to_numpy()
    return is_bare & is_equal
