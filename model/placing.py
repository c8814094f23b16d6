"""Where entities that training never saw stand among the known ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model.arrays import Bools, Floats, Ints, best_first, offsets, pack, totals, union, unpack
from model.dense import dense_dots
from model.encoder.encoder import Encoder, embeddings
from model.features.newcomers import Newcomers
from model.features.profiles import Profiles
from model.graph.graph import Graph, Side
from model.graph.record import Ignored
from model.matching.assignment import odds_of
from model.matching.evidence import View, Weighing
from model.matching.matcher import Matcher
from model.matching.nearby import Nearby
from model.matching.softmax import Softmax
from model.ranking import MOST_CANDIDATES, Ranking

NEAREST, NEAREST_FREE, SHORTLIST = 12, 12, 128
DUPLICATE = 0.05
"""A new entity's prior odds of repeating one that is linked, against being a free one's partner."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A new entity among the known ones of the other graph. The arrays run best first."""

    side: Side
    vector: Floats
    ignored: tuple[Ignored, ...]
    others: Ints
    probability: Floats
    similarity: Floats
    log_odds: Floats
    batch: tuple[Graph, View | None]  # those that it was encoded with
    row: int

    @property
    def embedding(self) -> Floats:
        return embeddings(self.vector)


@dataclass(frozen=True)
class Survey:
    """Some new entities' vectors and candidates. With a matcher, the evidence too."""

    vectors: Floats
    mine: Ints
    theirs: Ints
    view: View | None = None
    weighing: Weighing | None = None


@dataclass(frozen=True)
class Placer:
    encoder: Encoder
    encoded: Sequence[Floats]
    indexes: Sequence[dict[str, Nearby]]
    matcher: Matcher | None
    softmax: Softmax | None
    ranking: Ranking
    alignable: Sequence[Bools]
    device: str

    @cached_property
    def free(self) -> list[Floats]:
        """By side and entity: how far it is open to a new partner."""
        ranking, masks = self.ranking, self.alignable
        rows = np.flatnonzero(ranking.probability > 1e-6)  # a small part of them
        ends, probability = (ranking.left[rows], ranking.right[rows]), ranking.probability[rows]
        taken = [totals(ends[s], probability, len(masks[s])) for s in Side]
        taken[1] *= not self.encoder.settings.many_to_one
        return [np.maximum(1 - taken[s], DUPLICATE) * masks[s] for s in Side]

    def survey(self, side: Side, profiles: Profiles) -> Survey:
        vectors = self.encoder(side, profiles, self.device)
        if not self.matcher:
            index = self._indexes[side.other]["encoder"]
            return Survey(vectors, *index.search(vectors, np.arange(len(vectors)), MOST_CANDIDATES))
        view = self.matcher.knowledge.view(side, profiles).with_encoder(vectors)
        pairs = self._candidates(self.matcher, side, view)
        return Survey(vectors, *pairs, *self.matcher.first_weighing(side, view, *pairs))

    def place(self, side: Side, new: Newcomers) -> list[Placed]:
        found, count = self.survey(side, new.profiles), len(new.profiles)
        mine, theirs = found.mine, found.theirs
        similarity = dense_dots(found.vectors, self.encoded[side.other], mine, theirs)
        if self.matcher and found.weighing:
            log_odds = self.matcher.log_odds(found.weighing, self.device)
            odds = odds_of(log_odds) * self.free[side.other][theirs]
            probability: Floats = odds / (1 + totals(mine, odds, count))[mine]
        else:
            assert self.softmax
            log_odds = self.softmax.log_odds(similarity)
            probability = self.softmax.probability(mine, similarity)
        order, starts = best_first(mine, probability)[0], offsets(mine, count)

        def placed(n: int) -> Placed:
            rows = order[starts[n] : starts[n + 1]][:MOST_CANDIDATES]
            own = side, found.vectors[n], tuple(new.ignored[n])
            scores = probability[rows], similarity[rows], log_odds[rows]
            return Placed(*own, theirs[rows], *scores, (new.graph, found.view), n)

        return [placed(n) for n in range(count)]

    @cached_property
    def _indexes(self) -> list[dict[str, Nearby]]:
        return [{k: nearby.on(self.device) for k, nearby in side.items()} for side in self.indexes]

    @cached_property
    def _open(self) -> list[Bools]:
        return [free > 2 * DUPLICATE for free in self.free]

    def _candidates(self, matcher: Matcher, side: Side, view: View) -> tuple[Ints, Ints]:
        """As in training: the best among all entities, and the best among the free ones."""
        open, everyone = self._open[side.other], np.arange(len(view.profiles))
        found = matcher.keyed(side, view, [self.alignable[side.other], open])
        for name, nearby in self._indexes[side.other].items():
            mine, theirs = nearby.search(view.vectors[name], everyone, SHORTLIST)
            for among, k in ((np.ones(len(mine), bool), NEAREST), (open[theirs], NEAREST_FREE)):
                rows = np.flatnonzero(among)
                rows = rows[np.arange(len(rows)) - np.searchsorted(mine[rows], mine[rows]) < k]
                found.append((mine[rows], theirs[rows]))
        return unpack(union([pack(*pairs) for pairs in found]))
