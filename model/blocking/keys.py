"""What entities are looked up by: rare terms, linked neighbours, and vectors."""

from dataclasses import dataclass

import numpy as np

from moalign.model.compute.arrays import Floats, spans
from moalign.model.compute.sparse import Sparse


@dataclass(frozen=True)
class Keys:
    """Of some of one graph's entities."""

    neighbours: Sparse  # entity by neighbour: how much it says to share it
    partners: Sparse  # neighbour by the other graph's entity: the belief in their link
    terms: Sparse | None
    vectors: dict[str, Floats]

    def postings(self) -> dict[str, Sparse]:
        """The entities, by the neighbours and the terms that they have."""
        return {name: rows.transposed() for name, rows in self._with_terms(self.neighbours).items()}

    def queries(self) -> dict[str, Sparse]:
        """What to look up in the other graph's postings: the partners of neighbours, and terms."""
        own, partners = self.neighbours, self.partners
        row, link = spans(partners.starts[own.columns], partners.starts[own.columns + 1])
        weights = own.weights[row] * partners.weights[link]
        starts = np.searchsorted(row, own.starts)
        return self._with_terms(Sparse(starts, partners.columns[link], weights, partners.width))

    def _with_terms(self, neighbours: Sparse) -> dict[str, Sparse]:
        return {"neighbours": neighbours} | ({} if self.terms is None else {"terms": self.terms})
