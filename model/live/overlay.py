"""The entities, candidates and links as they stand at one position of the journal."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from moalign.index.flat import FlatIndex
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.inference.namesakes import Link
from moalign.model.inference.predictor import Prediction
from moalign.model.live.changes import Key, Pair, Verdicts, pair_of
from moalign.model.live.results import Source
from moalign.model.live.trained import Score, Scores, Trained
from moalign.model.resolution.assignment import propagate
from moalign.model.resolution.ranking import standing

NEGLIGIBLE = 1e-4  # a probability that is not worth correcting, so that a change disturbs few
ADDED_CANDIDATES = 5  # how many of the nearest added entities a new one is compared with


@dataclass(frozen=True)
class Added:
    """An entity newer than the version. `placed` is None if the version can use none of it."""

    record: Record
    label: str | None
    placed: Prediction | None
    position: int


@dataclass
class Overlay:
    """Only what differs from the version. Replay edits a copy, so readers need no lock."""

    trained: Trained
    verdicts: Verdicts
    position: int
    changed: set[Key] = field(default_factory=set)  # trained entities, since removed or replaced
    added: dict[Key, Added] = field(default_factory=dict)
    added_scores: dict[Key, Scores] = field(default_factory=dict)  # held at both ends of a pair
    rescored: dict[Pair, float] = field(default_factory=dict)
    partners: dict[Key, str | None] = field(default_factory=dict)
    withdrawn: set[Pair] = field(default_factory=set)  # trained as `same`, and since taken back
    # Copies share these two, since it does no harm if they hold too much.
    touched: set[Key] = field(default_factory=set)  # whose candidates may differ from training's
    indexes: dict[Side, FlatIndex] = field(default_factory=dict)  # of added entities

    def copy(self) -> "Overlay":
        names = "verdicts", "changed", "added", "added_scores", "rescored", "partners", "withdrawn"
        return replace(self, **{name: getattr(self, name).copy() for name in names})

    def exists(self, key: Key) -> bool:
        return key in self.added or (
            key not in self.changed and self.trained.number(key) is not None
        )

    def label(self, key: Key) -> str | None:
        return self.added[key].label if key in self.added else self.trained.label(key)

    def subject(self, key: Key) -> int | Prediction | None:
        """An entity as the version knows it."""
        return self.added[key].placed if key in self.added else self.trained.number(key)

    def similarity(self, key: Key, other: Key) -> float:
        return float(self._vector(key) @ self._vector(other))

    def partner(self, key: Key) -> str | None:
        return self.partners[key] if key in self.partners else self.trained.partner(key)

    def source(self, pair: Pair) -> Source:
        """Who made a link."""
        if self.verdicts.on(pair):
            return "decision"
        return "seed" if pair in self.trained.seeds and pair not in self.withdrawn else "model"

    def takes_many(self, key: Key) -> bool:
        return self.verdicts.many_to_one and key[0] is Side.RIGHT

    def decided(self, key: Key) -> list[str]:
        """The existing entities that a decision links to `key`."""
        return [id for id in self.verdicts.partners(key) if self.exists((key[0].other, id))]

    def is_settled(self, key: Key) -> bool:
        """Whether a decision leaves it no other partner."""
        return not self.takes_many(key) and bool(self.decided(key))

    def is_free(self, key: Key) -> bool:
        return self.takes_many(key) or self.partner(key) is None

    def has_moved(self, key: Key) -> bool:
        """Whether an entity, or its link, is not as training left it."""
        relinked = key in self.partners and self.partners[key] != self.trained.partner(key)
        return relinked or key in self.added or key in self.changed

    def touch(self, key: Key, above: float = -1.0) -> None:
        """Note a change to an entity's ranking, and to those where its probability is `above`."""
        side, rivals = key[0].other, self.rivals(key).items()
        self.touched.add(key)
        self.touched.update((side, id) for id, score in rivals if score.probability > above)

    def rivals(self, key: Key) -> Scores:
        """Every candidate that an entity has had, with its first score."""
        return self.trained.scores(key) | self.added_scores.get(key, {})

    def claim(self, key: Key, score: Score, new: Prediction | None) -> float:
        """A new entity's log-odds on a candidate. On a taken one, they are those of a duplicate."""
        return score.log_odds + (math.log(new.duplicate) if new and not self.is_free(key) else 0.0)

    def link(self, side: Side, number: int) -> Link | None:
        """A trained entity's link, unless it or its partner is not as the version has it."""
        key = side, self.trained.ids[side][number]
        partner = self.partner(key)
        if key in self.changed or (partner is not None and (side.other, partner) in self.added):
            return None
        if partner is None:
            return Link(-1, 0.0)
        other = self.trained.number((side.other, partner))
        return None if other is None else Link(other, self.ranked(key, 1)[partner].probability)

    def ranked(self, key: Key, limit: int | None = None) -> Scores:
        """An entity's candidates: its partner, then the most probable."""
        if key not in self.touched:
            return self.trained.scores(key, limit)
        partner, scores = self.partner(key), self.scores(key)
        probability = np.array([score.probability for score in scores.values()])
        log_odds = np.array([score.log_odds for score in scores.values()])
        merit = dict(zip(scores, standing(probability, log_odds).tolist(), strict=True))
        order = sorted(scores, key=lambda id: (id != partner, -merit[id]))
        return {id: scores[id] for id in order[:limit]}

    def scores(self, key: Key) -> Scores:
        """An entity's candidates in no order. A pair's score is alike from either end."""
        side = key[0].other
        trained = {} if key in self.changed else self.trained.scores(key)
        scores = {id: score for id, score in trained.items() if (side, id) not in self.changed}
        for id in scores if self.withdrawn else ():
            if (
                pair_of(key, id) in self.withdrawn
            ):  # training took it on trust, and never weighed it
                scores[id] = Score(LIKELY, scores[id].similarity, 0.0)
        scores |= self.added_scores.get(key, {})
        for id in self.verdicts.named(key, "different"):
            scores.pop(id, None)
        partner, decided = self.partner(key), self.decided(key)
        for id in decided if partner is None else (partner, *decided):
            if id not in scores:
                scores[id] = Score(1.0, self.similarity(key, (side, id)), 0.0)

        settled = self.is_settled(key)
        for id, score in scores.items():
            pair = pair_of(key, id)
            probability = self.rescored.get(pair, score.probability)
            if id in decided or (id == partner and self.source(pair) == "seed"):
                probability = 1.0
            elif settled or (probability > NEGLIGIBLE and self.is_settled((side, id))):
                probability = 0.0
            if probability != score.probability:
                scores[id] = Score(probability, score.similarity, score.log_odds)
        return scores

    def offers(self, placed: Prediction) -> Scores:
        """The candidates of a new entity, best first, whether they are taken or not."""
        side = placed.side.other
        ids = (self.trained.ids[side][other] for other in placed.others.tolist())
        columns = placed.probability, placed.similarity, placed.log_odds
        trained = dict(zip(ids, map(Score, *(column.tolist() for column in columns)), strict=True))
        if not self.touched:
            return trained
        scores = {id: score for id, score in trained.items() if (side, id) not in self.changed}
        added = self._added_offers(placed)
        moved = any(self.has_moved((side, id)) for id in trained)
        scores |= added
        if not scores or not (added or moved):
            return scores
        log_odds = np.array([self.claim((side, id), score, placed) for id, score in scores.items()])
        shares = propagate(np.zeros(len(scores), np.int64), np.arange(len(scores)), log_odds)
        best = sorted(zip(shares.tolist(), scores, strict=True), key=lambda found: -found[0])
        return {id: scores[id]._replace(probability=share) for share, id in best}

    def _added_offers(self, placed: Prediction) -> Scores:
        side = placed.side.other
        if side not in self.indexes:
            return {}
        near = self.indexes[side].nearest(placed.vector, ADDED_CANDIDATES)
        others = {id: a.placed for id in near if (a := self.added.get((side, id))) and a.placed}
        if not others:
            return {}
        log_odds, similarity = self.trained.model.predictor.compare(placed, list(others.values()))
        rows = zip(others, similarity.tolist(), log_odds.tolist(), strict=True)
        return {id: Score(0.0, alike, odds) for id, alike, odds in rows}

    def _vector(self, key: Key) -> np.ndarray:
        predictor, subject = self.trained.model.predictor, self.subject(key)
        if subject is None:
            return np.zeros(predictor.vectors(key[0]).shape[1], np.float32)
        return predictor.vector(key[0], subject)
