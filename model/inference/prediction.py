"""What is known of a new entity. Holding one needs none of the libraries that make it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.encoder.vectors import embeddings
from moalign.model.graph.graph import Graph
from moalign.model.graph.record import Ignored
from moalign.model.graph.sides import Side

if TYPE_CHECKING:
    from moalign.model.comparison.protocol import View
    from moalign.model.inference.namesakes import Namesakes

DUPLICATE = 0.05
"""A new entity's prior odds of repeating one that is linked, against being a free one's partner.

This is for a whole entity. A fragment is a question, and as likely to be about either."""


class Link(NamedTuple):
    partner: int  # -1 if the entity has none
    probability: float


Links = Callable[[Side, int], Link | None]
"""A known entity's link as it stands now; None if the entity no longer counts."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A new entity among the known ones of the other graph. The arrays run best first."""

    side: Side
    vector: Floats
    ignored: tuple[Ignored, ...]
    others: Ints
    probability: Floats
    similarity: Floats
    log_odds: Floats
    graph: Graph  # of those that it was encoded with
    view: "View | None"
    row: int
    prior: float = 0.0  # the log-odds of a free candidate, before any evidence
    duplicate: float = DUPLICATE  # and the odds of a linked one, against that
    namesakes: "Namesakes | None" = None  # those that speak for a candidate better than it does

    @property
    def embedding(self) -> Floats:
        return embeddings(self.vector)


Subject = int | Prediction  # a known entity, or a new one
