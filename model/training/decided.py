"""A round's verdict on its candidate pairs."""

from dataclasses import dataclass

from moalign.model.compute.arrays import Bools, Floats, Ints, pack, top
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.sides import both

KEPT = 3  # each entity's best candidates go on to the next round
SURE = 3.0  # log-odds
HOPEFUL = 1e-3  # and so does any pair with this probability


@dataclass(frozen=True)
class Decided:
    """The candidate pairs of a round, sorted."""

    left: Ints
    right: Ints
    log_odds: Floats
    probability: Floats  # 0 where an entity is pinned to another

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        return self.left, self.right

    def __getitem__(self, rows: Ints | Bools) -> "Decided":
        return Decided(*(column[rows] for column in vars(self).values()))

    def promising(self) -> "Decided":
        """All that the next round needs."""
        kept = self.probability > HOPEFUL
        for rows in both(lambda side: top(self.pairs[side], self.log_odds, KEPT)):
            kept[rows] = True
        return self[kept]

    @property
    def linked(self) -> Ints:
        """The keys of the likely pairs."""
        return pack(*self[self.probability > LIKELY].pairs)

    @property
    def links(self) -> int:
        return int((self.probability > LIKELY).sum())
