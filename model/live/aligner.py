"""The one object behind the command line, the routes, the review page and OpenRefine."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import polars as pl

from moalign.index.bundle import journal_path
from moalign.index.journal import Change, Journal
from moalign.model.compute.arrays import Floats
from moalign.model.errors import InputError
from moalign.model.features.pretrained.decoding import UnreadableError, decode, thumbnail
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.record import Ignored, Record
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Prediction
from moalign.model.live import evaluation, tables
from moalign.model.live.changes import (
    ABSORBED,
    Key,
    Pair,
    Verdicts,
    decision_in,
    dump_record,
    ends_of,
    pair_of,
)
from moalign.model.live.errors import NotFoundError
from moalign.model.live.joined import joined
from moalign.model.live.model import Model
from moalign.model.live.overlay import Overlay
from moalign.model.live.replay import place_added, predict_each, replayed
from moalign.model.live.results import (
    DEFAULT_TOP_K,
    GRAPH_NAMES,
    Addition,
    Alignment,
    Candidate,
    Decision,
    Edge,
    Encoding,
    Entity,
    Evaluation,
    Hit,
    Verdict,
)
from moalign.model.live.search import Finder
from moalign.model.live.trained import Score, Scores, Trained
from moalign.model.readers.records import record_of

REPLAY_BATCH = 256  # changes whose entities are encoded together
SUGGESTIONS = 5  # that fit in a message
MOST_NAMESAKES = 50  # no reply lists more candidates
BOTH = tuple(Side)
TOO_NEW = "it was added since training, and counts as a neighbour after the next"


class Aligner:
    """Thread-safe. It sees its own writes at once, and other processes' after `refresh`."""

    def __init__(self, model: Model, journal: Journal) -> None:
        version = model.version
        self.model, self.version, self.journal = model, version, journal
        absorbed = int(version.hashes.get(ABSORBED, 0))
        # A version that was trained beside another journal holds none of this one's changes.
        trained = Trained(model, absorbed if journal.holds(absorbed) else 0)
        decided = journal.latest("decision", until=trained.absorbed)
        verdicts = Verdicts.of(decided, version.settings.many_to_one)
        self._live = Overlay(trained, verdicts, trained.absorbed, touched=set(verdicts.by_entity))
        self._stamp = b""
        self._replaying = threading.Lock()
        self.refresh()

    @classmethod
    def open(cls, bundle: Path, device: str = "auto") -> "Aligner":
        return cls(Model.open(bundle, device=device), Journal(journal_path(bundle)))

    def close(self) -> None:
        self.journal.close()

    def warm(self) -> None:
        """Load the models and run each path once, so that the first caller does not wait."""
        self.model.warm()
        for side in Side:
            for id in self._live.trained.ids[side][:1]:
                with suppress(InputError):  # it may have been removed
                    self.align(id, side, explain=True)
                    self.encode(side, [self.record(id, side)], explain=True)
                self.search(id, side)

    @property
    def revision(self) -> int:
        """Changes with every write."""
        return self._live.position

    @property
    def is_stale(self) -> bool:
        """Whether `refresh` has anything to do. Costs two system calls."""
        return self.journal.stamp() != self._stamp

    def refresh(self, known: Mapping[int, Prediction] = {}) -> None:
        """Catch up with the journal."""
        with self._replaying:
            more = self.is_stale
            while more:
                changes, stamp = self.journal.after(self._live.position, REPLAY_BATCH)
                if changes:
                    self._live = replayed(self._live, changes, known)
                if not (more := len(changes) == REPLAY_BATCH):
                    self._stamp = stamp

    def has(self, id: str, side: Side | None = None) -> bool:
        live = self._live
        return any(live.exists((own, id)) for own in (BOTH if side is None else (side,)))

    def label(self, id: str, side: Side) -> str | None:
        return self._live.label((side, id))

    def align(
        self, id: str, side: Side | None = None, top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Alignment:
        """An entity's counterpart. `side` is needed only if both graphs have the id."""
        live = self._live
        return _alignment(live, self._locate(live, id, side), top_k, explain)

    def pair(self, left: str, right: str) -> Candidate:
        """Any right entity as a left one's candidate, with its evidence."""
        live = self._live
        key, other = self._locate_pair(live, (left, right))
        score = live.ranked(key).get(right) or Score(0.0, live.similarity(key, other), 0.0)
        candidates = _candidates(live, Side.LEFT, {right: score}, left)
        _explain(live, Side.LEFT, live.subject(key), candidates)
        return candidates[0]

    def encode(
        self,
        side: Side,
        records: Sequence[Record],
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Encoding]:
        """Vectors and candidates for entities that are described, and not kept."""
        predictions = self.model.predictor.predict(side, records, self._live.link)
        return [self.encoding(each, top_k, explain) for each in predictions]

    def encode_each(
        self,
        side: Side,
        records: Sequence[Record],
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Encoding | InputError]:
        """As `encode`, but a record that cannot be used fails alone."""
        found = self.place(side, records)
        return [p if isinstance(p, InputError) else self.encoding(p, top_k, explain) for p in found]

    def place(
        self, side: Side, records: Sequence[Record], favours_free: bool = True
    ) -> list[Prediction | InputError]:
        """The first step of encoding, which gains from being done for many records at once."""
        predictor, links = self.model.predictor, self._live.link
        return predict_each(
            lambda some: predictor.predict(side, some, links, favours_free), records
        )

    def offers(self, placed: Prediction) -> Scores:
        """A new entity's candidates, best first, with the log-odds of each pair alone."""
        return self._live.offers(placed)

    def encoding(self, placed: Prediction, top_k: int, explain: bool) -> Encoding:
        live = self._live
        candidates = _candidates(
            live, placed.side, dict(islice(live.offers(placed).items(), top_k))
        )
        if explain:
            _explain(live, placed.side, placed, candidates)
        match = next((c.id for c in candidates if c.probability > LIKELY), None)
        entity, context = placed.embedding.tolist()
        ignored = _reworded(live, placed.side, placed.ignored)
        return Encoding(entity, context, match, candidates, ignored, self.version.id)

    def evaluate(self, pairs: Sequence[Pair]) -> Evaluation:
        live = self._live
        for row, pair in enumerate(pairs):
            for side, id in ends_of(pair):
                if not live.exists((side, id)):
                    raise self._unknown(live, id, side, f"pairs.{row}.{side:d}")
        return evaluation.evaluate(live, pairs)

    def record(self, id: str, side: Side | None = None) -> Record:
        live = self._live
        return _record(live, self._locate(live, id, side))

    def entity(self, id: str, side: Side | None = None) -> Entity:
        live = self._live
        key = self._locate(live, id, side)
        record = _record(live, key)
        edges = [
            Edge(n.id, n.relation, n.direction, live.label((key[0], n.id)))
            for n in record.neighbours
        ]
        return Entity(
            id=id,
            graph=GRAPH_NAMES[key[0]],
            label=live.label(key),
            text=record.text,
            attributes=dict(record.attributes),
            type=record.types,
            neighbors=edges,
            images=len(record.pictures if key in live.added else self.thumbnails(id, key[0])),
            added=key in live.added,
            match=live.partner(key),
        )

    def thumbnails(self, id: str, side: Side) -> list[bytes]:
        """An entity's pictures, as small WebP files."""
        live = self._live
        key = self._locate(live, id, side)
        if isinstance(number := live.subject(key), int):
            return self.version.thumbnails(side, number)
        found = []
        for picture in live.added[key].record.pictures:
            with suppress(UnreadableError):  # a graph without pictures never looked at it
                found.append(thumbnail(decode(picture)))
        return found

    def add(
        self, side: Side, id: str, record: Record, top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Addition:
        """Add an entity, or replace the one with its id. Like every write, durable on return."""
        record = _without_loops(record, id)
        (placed,) = place_added(self.model, side, [record])
        if isinstance(placed, Prediction):
            ignored = placed.ignored
        else:  # if it has only added neighbours, the next training can still use it
            newer = [n.id for n in record.neighbours if (side, n.id) in self._live.added]
            ignored = tuple(Ignored("neighbors", other, TOO_NEW) for other in newer)
            if placed.field != "neighbors" or not newer:
                raise placed
        position = self.journal.append("entity", str(side), id, dump_record(record))
        self.refresh({position: placed} if isinstance(placed, Prediction) else {})
        live = self._live
        alignment = _alignment(live, (side, id), top_k, explain)
        return Addition(**vars(alignment), ignored=_reworded(live, side, ignored))

    def remove(self, id: str, side: Side | None = None) -> None:
        side, id = self._locate(self._live, id, side)
        self.journal.append("entity", str(side), id, None)
        self.refresh()

    def decide(self, left: str, right: str, verdict: Verdict) -> Decision:
        """Overrule the model on a pair, in place of any earlier verdict on it."""
        self._locate_pair(self._live, (left, right))
        position = self.journal.append("decision", left, right, verdict)
        self.refresh()
        return decision_in(Change(position, "decision", left, right, verdict))

    def undo(self, left: str, right: str) -> None:
        """Leave a pair to the model again."""
        if not self._live.verdicts.on((left, right)):
            raise NotFoundError(f'There is no decision on "{left}" and "{right}".', None)
        self.journal.append("decision", left, right, None)
        self.refresh()

    def decisions(self) -> list[Decision]:
        """Those that were not undone, newest first."""
        return [decision_in(change) for change in reversed(self._live.verdicts.standing())]

    def search(self, text: str, side: Side | None = None, limit: int = 10) -> list[Hit]:
        """Entities by label or id, whatever the case and accents; failing that, near spellings."""
        live = self._live
        keys = self._finder.entities(live, text, BOTH if side is None else (side,), limit)
        return [
            Hit(key[1], GRAPH_NAMES[key[0]], live.label(key), live.partner(key)) for key in keys
        ]

    def labelled(self, text: str, side: Side) -> list[str]:
        """The entities with this very label, whatever its case and accents."""
        return self._finder.labelled(self._live, text, side, MOST_NAMESAKES)

    def links(self, top: int | None = None, min_probability: float | None = None) -> pl.DataFrame:
        """The accepted links, or each left entity's `top` candidates in order."""
        return tables.links(self._live, top).filter(pl.col("probability") >= (min_probability or 0))

    def joined(self, min_probability: float | None = None) -> pl.DataFrame:
        """Both graphs' rows side by side: the links, and then the entities without one."""
        return joined(self._live, self.links(min_probability=min_probability))

    def unmatched(self, side: Side) -> pl.DataFrame:
        return tables.unmatched(self._live, side)

    def embeddings(self, side: Side) -> tuple[pl.DataFrame, Floats]:
        return tables.embeddings(self._live, side)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.version.graphs)

    def _locate(self, live: Overlay, id: str, side: Side | None, field: str = "id") -> Key:
        found = [own for own in (BOTH if side is None else (side,)) if live.exists((own, id))]
        if not found:
            raise self._unknown(live, id, side, field)
        if len(found) > 1:
            raise InputError(f'Both graphs have "{id}". Set graph to left or right.', "graph")
        return found[0], id

    def _locate_pair(self, live: Overlay, pair: Pair) -> tuple[Key, Key]:
        left, right = (self._locate(live, pair[side], side, str(side)) for side in Side)
        return left, right

    def _unknown(self, live: Overlay, id: str, side: Side | None, field: str) -> NotFoundError:
        if side is not None and live.exists((side.other, id)):
            return NotFoundError(f'"{id}" is in the {side.other!s} graph, not the {side!s}.', field)
        where = "in neither graph" if side is None else f"not in the {side!s} graph"
        near = self._finder.near_ids(live, id, BOTH if side is None else (side,), SUGGESTIONS)
        return NotFoundError(f'"{id}" is {where}.', field, near)


def _alignment(live: Overlay, key: Key, top_k: int, explain: bool) -> Alignment:
    side, id = key
    candidates = _candidates(live, side, live.ranked(key, top_k), id)
    if explain:
        _explain(live, side, live.subject(key), candidates)
    match = live.partner(key)
    source = None if match is None else live.source(pair_of(key, match))
    version = live.trained.version.id
    return Alignment(id, GRAPH_NAMES[side], live.label(key), match, source, candidates, version)


def _candidates(
    live: Overlay, side: Side, scores: Scores, own: str | None = None
) -> list[Candidate]:
    found, other = [], BOTH[1 - side]
    for id, (probability, similarity, _) in scores.items():
        key = other, id
        partner = live.partner(key)
        linked_to = None if partner == own else partner
        found.append(Candidate(id, live.label(key), probability, similarity, linked_to))
    return found


def _explain(
    live: Overlay, side: Side, subject: int | Prediction | None, candidates: list[Candidate]
) -> None:
    known = [
        (c, other) for c in candidates if (other := live.subject((side.other, c.id))) is not None
    ]
    for candidate in candidates:
        candidate.evidence = ()
    if subject is not None and known:
        reasons = live.trained.model.explain(side, subject, [other for _, other in known])
        for (candidate, _), evidence in zip(known, reasons, strict=True):
            candidate.evidence = evidence


def _record(live: Overlay, key: Key) -> Record:
    if isinstance(number := live.subject(key), int):
        return _without_loops(record_of(live.trained.version.graphs[key[0]], number), key[1])
    return live.added[key].record


def _without_loops(record: Record, id: str) -> Record:
    """As in training, an entity is not its own neighbour."""
    return replace(record, neighbours=tuple(n for n in record.neighbours if n.id != id))


def _reworded(live: Overlay, side: Side, ignored: Sequence[Ignored]) -> tuple[Ignored, ...]:
    """To the version, an added neighbour is merely unknown."""
    return tuple(
        replace(each, reason=TOO_NEW)
        if each.field == "neighbors" and (side, each.value) in live.added
        else each
        for each in ignored
    )
