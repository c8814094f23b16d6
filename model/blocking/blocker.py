"""Finds the candidates of entities, known or new, in the other graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from moalign.index.disk import on_disk
from moalign.index.vectors import Effort
from moalign.model.blocking.keys import Keys
from moalign.model.blocking.vectors import VectorSearch
from moalign.model.compute.arrays import Bools, Floats, Ints
from moalign.model.compute.devices import release_memory
from moalign.model.compute.sparse import Sparse

SEARCHED = ("encoder", "fitted_picture", "fitted_meaning")
LONGEST_POSTINGS = 400  # a term or neighbour that more entities share points at none of them
SHORTLIST = 128  # from a kept index, which holds everyone: enough to leave some of those wanted

Found = tuple[Ints, Ints]  # the asking entities, and their candidates


class Search(NamedTuple):
    """Each of the entities `asking` wants its `k` best `among` some of the other graph's."""

    asking: Ints
    among: Bools
    k: int


@dataclass(frozen=True)
class Blocker:
    """One graph's entities, ready to be found."""

    postings: dict[str, Sparse]
    vectors: dict[str, Floats]
    indexes: dict[str, VectorSearch] = field(default_factory=dict)

    @classmethod
    def of(cls, keys: Keys) -> Self:
        vectors = {name: keys.vectors[name] for name in SEARCHED if name in keys.vectors}
        return cls(on_disk(keys.postings()), vectors)

    def indexed(self, among: Bools, effort: Effort | None) -> Self:
        """With indexes to keep, for searches that come a few at a time."""
        indexes = {}
        for name, vectors in self.vectors.items():
            release_memory()
            indexes[name] = VectorSearch.of(vectors, among, effort=effort)
        return replace(self, indexes=indexes)

    def on(self, device: str) -> Self:
        return replace(self, indexes={k: index.on(device) for k, index in self.indexes.items()})

    def by_keys(self, keys: Keys, searches: Sequence[Search]) -> Iterator[Found]:
        """By shared rare terms, and by linked neighbours."""
        for name, rows in keys.queries().items():
            for asking, among, k in searches:
                yield rows.nearest(self.postings[name], asking, among, k, LONGEST_POSTINGS)[:2]

    def by_terms(self, keys: Keys, search: Search) -> Iterator[Found]:
        """By shared rare terms alone, which serves entities of this same graph too."""
        if keys.terms is not None:
            yield keys.terms.nearest(self.postings["terms"], *search, LONGEST_POSTINGS)[:2]

    def by_vectors(self, keys: Keys, searches: Sequence[Search]) -> Iterator[Found]:
        """By each kind of vector that has a kept index."""
        for name, index in self.indexes.items():
            yield from _shortlisted(index, keys.vectors[name], searches)


def _shortlisted(
    index: VectorSearch, vectors: Floats, searches: Sequence[Search]
) -> Iterator[Found]:
    everyone = np.unique(np.concatenate([search.asking for search in searches]))
    mine, theirs = index.search(vectors, everyone, SHORTLIST)
    for asking, among, k in searches:
        rows = np.flatnonzero(among[theirs] & np.isin(mine, asking))
        rows = rows[np.arange(len(rows)) - np.searchsorted(mine[rows], mine[rows]) < k]
        yield mine[rows], theirs[rows]
