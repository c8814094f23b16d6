"""The entities, candidates and links as they stand at one position of the journal."""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from moalign.index.flat import FlatIndex
from moalign.index.journal import Change
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.inference.prediction import Link, Prediction
from moalign.model.live.changes import Key, Pair, Verdicts, ends_of, keys_in, pair_of
from moalign.model.live.results import Source
from moalign.model.live.trained import Score, Scores, Trained
from moalign.model.resolution.ranking import standing
from moalign.model.scoring.odds import normalised, odds_of

NEGLIGIBLE = 1e-4  # a probability that is not worth correcting, so that a change disturbs few
ADDED_CANDIDATES = 5  # how many of the nearest added entities a new one is compared with


@dataclass(frozen=True)
class Placement:
    """What the model made of a new entity. The journal keeps it, so that replay needs no model."""

    side: Side
    vector: Floats
    duplicate: float
    scores: Scores  # on trained and on added entities, before any link since training is heard

    def dumped(self) -> dict[str, Any]:
        vector = b64encode(self.vector.astype("<f2").tobytes()).decode()
        return {"vector": vector, "duplicate": self.duplicate, "scores": self.scores}

    @classmethod
    def loaded(cls, side: Side, dumped: dict[str, Any]) -> Self:
        vector = np.frombuffer(b64decode(dumped["vector"]), "<f2").astype(np.float32)
        scores = {id: Score(*score) for id, score in dumped["scores"].items()}
        return cls(side, vector, dumped["duplicate"], scores)


@dataclass(frozen=True)
class Added:
    """An entity newer than the version. It has no placement if the version can use none of it."""

    record: Record
    label: str | None
    position: int
    placement: Placement | None
    predict: Callable[[], Prediction | None]

    @cached_property
    def placed(self) -> Prediction | None:
        return self.predict() if self.placement else None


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
    withdrawn: set[tuple[Key, Key]] = field(default_factory=set)  # trained as `same`; taken back
    # Copies share these two, since it does no harm if they hold too much.
    touched: set[Key] = field(default_factory=set)  # whose candidates may differ from training's
    indexes: dict[Side, FlatIndex] = field(default_factory=dict)  # of added entities

    def copy(self) -> Self:
        names = "verdicts", "changed", "added", "added_scores", "rescored", "partners", "withdrawn"
        return replace(self, **{name: getattr(self, name).copy() for name in names})

    def opposite(self, side: Side) -> Side:
        return self.trained.version.opposite(side)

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

    def moved(self) -> Iterable[Key]:
        """The entities whose cluster may not be as training left it."""
        return self.partners

    def members(self, key: Key, limit: int | None = None) -> dict[Key, float]:
        """Those of its cluster, with their probabilities."""
        if not self.has_moved(key):
            return self.trained.members(key, limit)
        best = next((score.probability for score in self.ranked(key, 1).values()), 0.0)
        if (partner := self.partner(key)) is None:
            return {key: 1 - best}
        return dict.fromkeys(ends_of(pair_of(key, partner)), best)

    def together(self, one: Key, other: Key) -> bool:
        return one[0] is not other[0] and self.partner(one) == other[1]

    def source_of(self, one: Key, other: Key) -> Source:
        """Who made a link."""
        if self.verdicts.between(one, other):
            return "decision"
        one, other = sorted((one, other))
        seeds, pair = self.trained.seeds, (one[1], other[1])
        is_seed = pair in seeds or (self.trained.version.pool is not None and pair[::-1] in seeds)
        is_seed &= other[0] is self.opposite(one[0]) and (one, other) not in self.withdrawn
        return "seed" if is_seed else "model"

    def decided(self, key: Key) -> list[str]:
        """The existing entities of the other graph that a decision links to `key`."""
        if key not in self.verdicts.by_entity:
            return []
        others = self.verdicts.in_force(key)
        return [id for side, id in others if side is not key[0] and self.exists((side, id))]

    def is_replaced(self, change: Change) -> bool:
        """Whether a `same` is overruled by a later one, or by a `different` in its cluster."""
        one, other = keys_in(change)
        is_whole = self.exists(one) and self.exists(other)
        return change.value == "same" and is_whole and not self.together(one, other)

    def is_free(self, key: Key) -> bool:
        return self.partner(key) is None

    def identifiers(self, key: Key) -> Sequence[int]:
        """The keys of its values in the fields that tell entities apart; 0 where it has none."""
        attributes = self.trained.version.graphs[key[0]].attributes.values()
        if (subject := self.subject(key)) is None or all(
            a.field != "identifier" for a in attributes
        ):
            return ()
        return self.trained.model.predictor.identifiers(key[0], subject)

    def has_moved(self, key: Key) -> bool:
        """Whether an entity, or its link, is not as training left it."""
        relinked = key in self.partners and self.partners[key] != self.trained.partner(key)
        relinked = relinked or (key in self.partners and self._has_new_partner(key))
        return relinked or key in self.added or key in self.changed

    def _has_new_partner(self, key: Key) -> bool:
        partner = self.partners[key]
        return partner is not None and (key[0].other, partner) in self.added

    def touch(self, key: Key, above: float = -1.0) -> None:
        """Note a change to an entity's ranking, and to those where its probability is `above`."""
        side, limit = self.opposite(key[0]), None if above < 0 else self.trained.above(key, above)
        rivals = self.trained.scores(key, limit) | self.added_scores.get(key, {})
        self.touched.add(key)
        self.touched.update((side, id) for id, score in rivals.items() if score.probability > above)

    def rivals(self, key: Key, above: float | None = None) -> Scores:
        """Every candidate that an entity has had, with its first score."""
        return self.trained.scores(key, None, above) | self._added_scores(key, above)

    def _added_scores(self, key: Key, above: float | None) -> Scores:
        scores = self.added_scores.get(key, {})
        return scores if above is None else {k: s for k, s in scores.items() if s.log_odds > above}

    def claim(self, key: Key, score: Score, new: Placement | None) -> float:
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
        partner = self.partner(key)
        if limit == 1 and partner and (best := self.scores(key, 1)).keys() >= {partner}:
            return {partner: best[partner]}
        scores = self.scores(key)
        probability = np.array([score.probability for score in scores.values()])
        log_odds = np.array([score.log_odds for score in scores.values()])
        merit = dict(zip(scores, standing(probability, log_odds).tolist(), strict=True))
        order = sorted(scores, key=lambda id: (id != partner, -merit[id]))
        return {id: scores[id] for id in order[:limit]}

    def candidates(self, key: Key, limit: int | None = None, above: float | None = None) -> Scores:
        """Those that still exist and were not judged different, with their first scores."""
        side = self.opposite(key[0])
        trained = {} if key in self.changed else self.trained.scores(key, limit, above)
        scores = {id: score for id, score in trained.items() if (side, id) not in self.changed}
        scores |= self._added_scores(key, above)
        for own, id in self.verdicts.judged(key, "different"):
            if own is side:
                scores.pop(id, None)
        return scores

    def scores(self, key: Key, limit: int | None = None) -> Scores:
        """An entity's candidates in no order. A pair's score is alike from either end.

        With a `limit`, they are only among training's first so many, and the added ones.
        """
        side, scores = key[0].other, self.candidates(key, limit)
        for id in scores if self.withdrawn and key not in self.added else ():
            # Training took it on trust, and never weighed it.
            if ends_of(pair_of(key, id)) in self.withdrawn and (side, id) not in self.added:
                scores[id] = Score(LIKELY, scores[id].similarity, 0.0)
        partner, decided = self.partner(key), self.decided(key)
        for id in decided if partner is None else (partner, *decided):
            if id not in scores and limit is None:
                scores[id] = Score(1.0, self.similarity(key, (side, id)), 0.0)

        for id, score in scores.items():
            pair = pair_of(key, id)
            probability = self.rescored.get(pair, score.probability)
            if id in decided or (id == partner and self.source_of(key, (side, id)) == "seed"):
                probability = 1.0
            elif decided or (probability > NEGLIGIBLE and self.decided((side, id))):
                probability = 0.0
            if probability != score.probability:
                scores[id] = Score(probability, score.similarity, score.log_odds)
        return scores

    def placement(self, placed: Prediction) -> Placement:
        ids = self.trained.ids[self.opposite(placed.side)]
        columns = placed.probability, placed.similarity, placed.log_odds
        found = zip(placed.others.tolist(), *(column.tolist() for column in columns), strict=True)
        scores = {ids[other]: Score(*score) for other, *score in found}
        if self.added:
            side = self.opposite(placed.side)
            scores = {id: score for id, score in scores.items() if (side, id) not in self.added}
            scores |= self._added_offers(placed)
        return Placement(placed.side, placed.vector, placed.duplicate, scores)

    def offers(self, placed: Placement) -> Scores:
        """The candidates of a new entity, best first, whether they are taken or not."""
        if not self.touched:
            return placed.scores
        side = self.opposite(placed.side)
        scores = {id: score for id, score in placed.scores.items() if self.exists((side, id))}
        moved = any(self.has_moved((side, id)) for id in placed.scores)
        if not scores or not moved:
            return scores
        shares = self._shares(placed, scores)
        best = sorted(
            zip(shares, scores, strict=True), key=lambda f: (-f[0], -scores[f[1]].log_odds)
        )
        return {id: scores[id]._replace(probability=share) for share, id in best}

    def _shares(self, placed: Placement, scores: Scores) -> Sequence[float]:
        side = self.opposite(placed.side)
        log_odds = np.array([self.claim((side, id), score, placed) for id, score in scores.items()])
        entity, clusters = np.zeros(len(scores), np.int64), self._labels(side, scores)
        shares: list[float] = normalised(entity, odds_of(log_odds), clusters).tolist()
        return shares

    def _labels(self, side: Side, ids: Iterable[str]) -> Ints | None:
        """Equal for entities of one cluster; None where no two of a graph can be."""
        return None

    def _added_offers(self, placed: Prediction) -> Scores:
        side = self.opposite(placed.side)
        if side not in self.indexes:
            return {}
        near = self.indexes[side].nearest(placed.vector, ADDED_CANDIDATES)
        others = {id: a.placed for id in near if (a := self.added.get((side, id))) and a.placed}
        if not others:
            return {}
        log_odds, similarity = self.trained.model.predictor.compare(placed, list(others.values()))
        rows = zip(others, similarity.tolist(), log_odds.tolist(), strict=True)
        return {id: Score(0.0, alike, odds) for id, alike, odds in rows}

    def _vector(self, key: Key) -> Floats:
        predictor = self.trained.model.predictor
        if (added := self.added.get(key)) and added.placement:
            return added.placement.vector
        if added or (number := self.trained.number(key)) is None:
            return np.zeros(predictor.vectors(key[0]).shape[1], np.float32)
        return predictor.vector(key[0], number)
