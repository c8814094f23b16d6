"""What a version says, addressed by id."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Bools, find, pack
from moalign.model.graph.sides import Side
from moalign.model.live.changes import Key, Pair
from moalign.model.live.model import Model


class Score(NamedTuple):
    probability: float
    similarity: float
    log_odds: float  # the pair's own evidence, before competition


Scores = dict[str, Score]  # by the id of an entity of the other graph


class Trained:
    """Holds ids, labels and links as plain lists, which are far quicker to index than columns."""

    def __init__(self, model: Model, absorbed: int) -> None:
        self.model = model
        self.version = version = model.version
        self.absorbed = absorbed  # the journal's last position that it was trained with
        self.partners = [version.ranking.partners(side) for side in Side]
        for side in Side if any(version.duplicates) and not version.pool else ():
            heads = version.clusters.heads(side.other, version.clusters.ids[side])
            self.partners[side] = np.where(self.partners[side] < 0, heads, self.partners[side])
        self._numbers = [graph.number for graph in version.graphs]

    @cached_property
    def ids(self) -> list[list[str]]:
        return [graph.ids for graph in self.version.graphs]

    @cached_property
    def _labels(self) -> list[list[str | None]]:
        return [graph.entities["label"].to_list() for graph in self.version.graphs]

    @cached_property
    def _partner_ids(self) -> list[list[str | None]]:
        ids = [np.array([*self.ids[side.other], None], object) for side in Side]
        return [ids[side][self.partners[side]].tolist() for side in Side]

    @cached_property
    def seeds(self) -> frozenset[Pair]:
        return frozenset(self.seed_ids.iter_rows())

    @cached_property
    def seed_ids(self) -> pl.DataFrame:
        graphs, seeds = self.version.graphs, self.version.seeds
        return pl.DataFrame({f"{s}_id": graphs[s].entities["id"].gather(seeds[:, s]) for s in Side})

    @cached_property
    def is_seed(self) -> Bools:
        """By row of the ranking: it is a link, and was given."""
        ranking, seeds = self.version.ranking, self.version.seeds
        seeds = np.r_[seeds, seeds[:, ::-1]] if self.version.pool else seeds
        rows, is_seed = np.flatnonzero(ranking.accepted), np.zeros(len(ranking.accepted), bool)
        is_seed[rows] = (
            find(np.sort(pack(*seeds.T)), pack(ranking.left[rows], ranking.right[rows])) >= 0
        )
        return is_seed

    @cached_property
    def seeded(self) -> frozenset[Key]:
        sides = Side.LEFT, self.version.opposite(Side.LEFT)
        return frozenset(key for pair in self.seeds for key in zip(sides, pair, strict=True))

    def cluster(self, key: Key) -> int:
        """Its id; 0 for an entity that the version lacks."""
        number = self.number(key)
        return 0 if number is None else self.version.clusters.ids[key[0]].item(number)

    def membership(self, key: Key) -> float:
        return self.version.clusters.probability[key[0]].item(self.number(key) or 0)

    def size(self, key: Key) -> int:
        id, version = self.cluster(key), self.version
        return sum(len(version.clusters.members(side, id)) for side in version.nodes.sides)

    def members(self, key: Key, limit: int | None = None) -> dict[Key, float]:
        """Those of its cluster with their probabilities: by side, and the surest first."""
        id, clusters, found = self.cluster(key), self.version.clusters, {}
        for side in self.version.nodes.sides:
            ids, probability = self.ids[side], clusters.probability[side]
            for number in clusters.members(side, id)[:limit].tolist():
                found[side, ids[number]] = probability.item(number)
        return found if limit is None or len(found) <= limit else dict(islice(found.items(), limit))

    def number(self, key: Key) -> int | None:
        return self._numbers[key[0]](key[1])

    def label(self, key: Key) -> str | None:
        side, id = key
        return None if (number := self._numbers[side](id)) is None else self._labels[side][number]

    def partner(self, key: Key) -> str | None:
        side, id = key
        number = self._numbers[side](id)
        return None if number is None else self._partner_ids[side][number]

    def above(self, key: Key, probability: float) -> int:
        """How many of an entity's candidates are more probable than that."""
        if (number := self.number(key)) is None:
            return 0
        ranking = self.version.ranking
        return int((ranking.probability[ranking.rows(key[0], number)] > probability).sum())

    def scores(self, key: Key, limit: int | None = None, above: float | None = None) -> Scores:
        """An entity's candidates, best first; perhaps only those `above` some log-odds."""
        if (number := self.number(key)) is None:
            return {}
        side, ranking = key[0], self.version.ranking
        rows = ranking.rows(side, number, limit)
        if above is not None:
            rows = np.r_[rows][ranking.log_odds[rows] > above]
        others, ids = (ranking.left if side else ranking.right)[rows], self.ids[1 - side]
        columns = ranking.probability[rows], ranking.similarity[rows], ranking.log_odds[rows]
        scores = map(Score, *(column.tolist() for column in columns))
        return dict(zip([ids[other] for other in others.tolist()], scores, strict=True))
