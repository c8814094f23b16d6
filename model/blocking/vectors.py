"""The entities whose vectors lie nearest to a query's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moalign.index.vectors import Effort, VectorIndex, has_gpu
from moalign.model.compute.arrays import Bools, Floats, Ints, top
from moalign.model.compute.dense import dense_dots, present

QUERIES = 4096  # at a time: FAISS makes a table of 16 KB for each
SHORTLIST, LEAST_SHORTLIST = 4, 64  # times k, from a rough index


@dataclass(frozen=True)
class VectorSearch:
    """An index of some of a graph's entities."""

    index: VectorIndex
    members: Ints
    vectors: Floats  # of all entities: shared with whoever else reads them, and stored once

    @classmethod
    def of(
        cls, vectors: Floats, among: Bools, device: str = "cpu", effort: Effort | None = None
    ) -> Self:
        members = np.flatnonzero(among & present(vectors))
        return cls(VectorIndex.build(vectors, members, device, effort), members, vectors)

    def on(self, device: str) -> Self:
        if not has_gpu(device):
            return self
        return replace(self, index=VectorIndex.build(self.vectors, self.members, device))

    def search(self, vectors: Floats, queries: Ints, k: int) -> tuple[Ints, Ints]:
        """(query, member) for each query's `k` nearest in order. A zero vector asks nothing."""
        wanted = max(SHORTLIST * k, LEAST_SHORTLIST) if self.index.is_rough else k
        found = []
        for some in np.array_split(queries, len(queries) // QUERIES + 1):
            some = some[present(vectors[some])]
            asking = vectors[some]
            places = self.index.search(asking, wanted)
            query = np.nonzero(places >= 0)[0]
            member = self.members[places[places >= 0]]
            if self.index.is_rough:
                rows = top(query, dense_dots(asking, self.vectors, query, member), k)
                query, member = query[rows], member[rows]
            found.append((some[query], member))
        mine, theirs = map(np.concatenate, zip(*found, strict=True))
        return mine, theirs
