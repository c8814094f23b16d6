"""The one object behind the command line, the routes, the review page and OpenRefine."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from moalign.index.bundle import checkpoint_path, journal_path
from moalign.index.journal import Change, Journal, OvertakenError
from moalign.model.compute.arrays import Floats, Ints
from moalign.model.errors import InputError
from moalign.model.features.pretrained.decoding import UnreadableError, decode, thumbnail
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.graph import Graph
from moalign.model.graph.record import Ignored, Record
from moalign.model.graph.sides import Side, each_graph
from moalign.model.inference.prediction import Prediction
from moalign.model.live import checkpoint, clusters, evaluation, tables
from moalign.model.live.changes import (
    Key,
    Pair,
    decision_in,
    decision_on,
)
from moalign.model.live.clustered import ClusteredOverlay
from moalign.model.live.errors import NotFoundError
from moalign.model.live.fingerprints import hashed
from moalign.model.live.joined import joined, with_clusters
from moalign.model.live.ledger import Ledger
from moalign.model.live.model import Model
from moalign.model.live.overlay import Overlay
from moalign.model.live.replay import as_trained, place_added, predict_each, replayed
from moalign.model.live.replies import (
    TOO_NEW,
    add_evidence,
    alignment_of,
    candidates_of,
    record_at,
    reworded,
    without_loops,
)
from moalign.model.live.results import (
    DEFAULT_TOP_K,
    GRAPH_NAMES,
    Addition,
    Alignment,
    Author,
    Candidate,
    Cluster,
    Decision,
    Edge,
    Encoding,
    Entity,
    Evaluation,
    Hit,
    Source,
    Verdict,
)
from moalign.model.live.search import Finder
from moalign.model.live.surgery import check_pair, merging, splitting
from moalign.model.live.trained import Score, Scores, Trained
from moalign.model.live.writing import ANYONE, entity_row, reverting, signed
from moalign.model.readers.files import examples
from moalign.model.readers.records import edited

REPLAY_BATCH = 2048  # changes for each copy of the overlay
CHECKPOINT_CHANGES = 100  # so many are replayed in a fraction of a second
ATTEMPTS = 50  # of a write, while others get in between its check and its commit
SUGGESTIONS = 5  # that fit in a message
MOST_NAMESAKES = 50  # no reply lists more candidates


class Aligner:
    """Thread-safe. It sees its own writes at once, and other processes' after `refresh`."""

    def __init__(self, model: Model, journal: Journal) -> None:
        version = model.version
        self.model, self.version, self.journal = model, version, journal
        self._ledger = Ledger(version, journal)
        self._live = as_trained(Trained(model, self._ledger.absorbed), self._ledger.decided())
        self._restore()
        self._stamp, self._unsaved = b"", 0  # the changes since the last checkpoint
        self._replaying, self._deciding = threading.Lock(), threading.Lock()
        self.refresh()

    @classmethod
    def open(cls, bundle: Path, device: str = "auto") -> "Aligner":
        return cls(Model.open(bundle, device=device), Journal(journal_path(bundle)))

    def close(self) -> None:
        self.journal.close()

    def warm(self) -> None:
        """Load the models and run each path once, so that the first caller does not wait."""
        with ThreadPoolExecutor(1) as pool:  # Polars does this without the interpreter
            pool.submit(lambda: self._finder)
            self.model.warm()
        for side in self.version.nodes.sides:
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
                    live = replayed(
                        self._live, [*filter(None, map(self._ledger.bound, changes))], known
                    )
                    self._live = replace(live, position=changes[-1].position)
                if not (more := len(changes) == REPLAY_BATCH):
                    self._stamp = stamp
                self._unsaved += len(changes)
            if self._unsaved >= CHECKPOINT_CHANGES:
                checkpoint.save(self._live, checkpoint_path(self.journal.path))
                self._unsaved = 0

    def has(self, id: str, side: Side | None = None) -> bool:
        live = self._live
        return any(live.exists((own, id)) for own in self._sides(side))

    def label(self, id: str, side: Side) -> str | None:
        return self._live.label((self._home(side), id))

    def align(
        self, id: str, side: Side | None = None, top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Alignment:
        """An entity's counterpart. `side` is needed only if both graphs have the id."""
        live = self._live
        return alignment_of(live, self._locate(live, id, side), top_k, explain)

    def cluster(self, id: str, side: Side | None = None) -> Cluster:
        live = self._live
        return clusters.cluster_of(live, self._locate(live, id, side))

    def pair(self, left: str, right: str, within: Side | None = None) -> Candidate:
        """Any right entity as a left one's candidate, with its evidence."""
        live = self._live
        key, other = self._locate_pair(live, (left, right), within)
        if other[0] is not live.opposite(key[0]):  # the version weighs only pairs across its graphs
            return Candidate(
                other[1], live.label(other), _sureness(live, key, other), 0.0, None, ()
            )
        if (score := live.ranked(key).get(other[1])) is None:
            score = Score(_sureness(live, key, other), live.similarity(key, other), 0.0)
        candidates = candidates_of(live, Side.LEFT, {other[1]: score}, key)
        add_evidence(live, Side.LEFT, live.subject(key), candidates)
        return candidates[0]

    def decision(self, left: str, right: str, within: Side | None = None) -> Decision | None:
        live = self._live
        change = live.verdicts.between(*self._locate_pair(live, (left, right), within))
        return self._shown(live, change) if change else None

    def linked_by(self, left: str, right: str, within: Side | None = None) -> Source | None:
        live = self._live
        ends = self._locate_pair(live, (left, right), within)
        return live.source_of(*ends) if live.together(*ends) else None

    def encode(
        self,
        side: Side,
        records: Sequence[Record],
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Encoding]:
        """Vectors and candidates for entities that are described, and not kept."""
        predictions = self.model.predictor.predict(self._home(side), records, self._live.link)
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
            lambda some: predictor.predict(self._home(side), some, links, favours_free), records
        )

    def offers(self, placed: Prediction) -> Scores:
        """A new entity's candidates, best first, with the log-odds of each pair alone.

        Of a cluster's members, only the best is offered.
        """
        live = self._live
        scores, version = live.offers(live.placement(placed)), self.version
        if not isinstance(live, ClusteredOverlay):
            return scores
        best = {live.label_of((version.opposite(placed.side), id)): id for id in reversed(scores)}
        return {id: score for id, score in scores.items() if id in best.values()}

    def encoding(self, placed: Prediction, top_k: int, explain: bool) -> Encoding:
        live = self._live
        candidates = candidates_of(
            live, placed.side, dict(islice(live.offers(live.placement(placed)).items(), top_k))
        )
        if explain:
            add_evidence(live, placed.side, placed, candidates)
        match = next((c.id for c in candidates if c.probability > LIKELY), None)
        entity, context = placed.embedding.tolist()
        ignored = reworded(live, placed.side, placed.ignored)
        cluster = clusters.cluster_of(live, (live.opposite(placed.side), match)) if match else None
        return Encoding(match, cluster, candidates, ignored, self.version.id, entity, context)

    def evaluate(self, pairs: Sequence[Pair], complete: bool = False) -> Evaluation:
        live = self._live
        located = [
            self._locate_pair(live, pair, fields=(f"pairs.{row}.0", f"pairs.{row}.1"))
            for row, pair in enumerate(pairs)
        ]
        return evaluation.evaluate(live, [(left[1], right[1]) for left, right in located], complete)

    def record(self, id: str, side: Side | None = None) -> Record:
        live = self._live
        return record_at(live, self._locate(live, id, side))

    def entity(self, id: str, side: Side | None = None) -> Entity:
        live = self._live
        key = self._locate(live, id, side)
        record = record_at(live, key)
        edges = [
            Edge(n.id, n.relation, n.direction, live.label((key[0], n.id)))
            for n in record.neighbours
        ]
        return Entity(
            id=key[1],
            graph=GRAPH_NAMES[key[0]],
            label=live.label(key),
            text=record.text,
            attributes=dict(record.attributes),
            type=record.types,
            neighbors=edges,
            images=len(record.pictures if key in live.added else self.thumbnails(key[1], key[0])),
            added=key in live.added,
            match=live.partner(key),
        )

    def thumbnails(self, id: str, side: Side) -> list[bytes]:
        """An entity's pictures, as small WebP files."""
        live = self._live
        key = self._locate(live, id, side)
        if key not in live.added and (number := live.trained.number(key)) is not None:
            return self.version.thumbnails(key[0], number)
        found = []
        for picture in live.added[key].record.pictures:
            with suppress(UnreadableError):  # a graph without pictures never looked at it
                found.append(thumbnail(decode(picture)))
        return found

    def add(
        self, side: Side, id: str, record: Record, top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Addition:
        """Add an entity, or replace the one with its id. Like every write, durable on return."""
        side, id = self._home(side), self._spelled(self._live, id)
        record = without_loops(record, id)
        (placed,) = place_added(self.model, side, [record])
        if isinstance(placed, Prediction):
            ignored = placed.ignored
        else:  # if it has only added neighbours, the next training can still use it
            newer = [n.id for n in record.neighbours if (side, n.id) in self._live.added]
            ignored = tuple(Ignored("neighbors", other, TOO_NEW) for other in newer)
            if placed.field != "neighbors" or not newer:
                raise placed
        known = placed if isinstance(placed, Prediction) else None
        placement = self._live.placement(known) if known else None
        (row,) = self.journal.extend(
            [entity_row(self._live, self._ledger, (side, id), record, placement)]
        )
        self.refresh({row.position: known} if known else {})
        live = self._live
        alignment = alignment_of(live, (side, id), top_k, explain)
        return Addition(**vars(alignment), ignored=reworded(live, side, ignored))

    def remove(self, id: str, side: Side | None = None) -> None:
        key = self._locate(self._live, id, side)
        self.journal.extend([entity_row(self._live, self._ledger, key, None, None)])
        self.refresh()

    def decide(
        self,
        left: str,
        right: str,
        verdict: Verdict,
        within: Side | None = None,
        author: Author = ANYONE,
    ) -> Decision:
        """Overrule the model on a pair, in place of any earlier verdict on it.

        `within` is the graph of both entities, if they are not a left and a right one.
        """
        ends = self._locate_pair(self._live, (left, right), within)
        (row,) = self._write(lambda live: [decision_on(*ends, verdict)], author)
        return self._shown(self._live, row)

    def undo(
        self, left: str, right: str, within: Side | None = None, author: Author = ANYONE
    ) -> int:
        """Leave a pair to the model again. Gives this change's revision."""
        sides = self._sides_of_pair(within)
        one, other = (
            (side, self._spelled(self._live, id))
            for side, id in zip(sides, (left, right), strict=True)
        )

        def rows(live: Overlay) -> list[Change]:
            if not live.verdicts.between(one, other):
                raise NotFoundError(f'There is no decision on "{left}" and "{right}".', None)
            return [decision_on(one, other, None)]

        return self._write(rows, author)[0].position

    def revert(self, revision: int, by: str | None) -> list[Decision]:
        """Take back one's own change to a pair. Gives the verdict that it had replaced, if any."""
        rows = self._write(
            lambda live: [reverting(live, self.journal, revision, by)], Author(by, revision)
        )
        return [self._shown(self._live, row) for row in rows if row.value]

    def split(self, id: str, side: Side | None = None, author: Author = ANYONE) -> Cluster:
        """Take an entity out of its cluster: it is decided to differ from the other members."""
        key = self._locate(self._live, id, side)
        self._write(lambda live: splitting(live, key), author)
        return self.cluster(key[1], key[0])

    def merge(
        self,
        id: str,
        other: str,
        side: Side | None = None,
        other_side: Side | None = None,
        author: Author = ANYONE,
    ) -> Cluster:
        """Make one cluster of two entities' clusters, in place of any decision that parts them."""
        one = self._locate(self._live, id, side)
        two = self._locate(self._live, other, other_side, "other")
        self._write(lambda live: merging(live, one, two), author)
        return self.cluster(one[1], one[0])

    def decisions(self, about: Key | None = None) -> list[Decision]:
        """Those that were not undone, newest first: all, or those `about` one entity."""
        live = self._live
        own = about and live.verdicts.by_entity.get((self._home(about[0]), about[1]), {})
        changes = live.verdicts.standing() if own is None else [*own.values()]
        return [self._shown(live, change) for change in reversed(changes)]

    def verdicts(self) -> list[Change]:
        """The decisions as the journal has them, oldest first, which costs far less."""
        return self._live.verdicts.standing()

    def search(
        self, text: str, side: Side | None = None, limit: int = 10, linked: bool | None = None
    ) -> list[Hit]:
        """Entities by any name or id, whatever the case and accents; then near spellings."""
        live = self._live
        keys = self._finder.entities(live, text, self._sides(side), limit, linked)
        return [
            Hit(key[1], GRAPH_NAMES[key[0]], live.label(key), live.partner(key)) for key in keys
        ]

    def labelled(self, text: str, side: Side) -> list[str]:
        """The entities with this very label, whatever its case and accents."""
        return self._finder.labelled(self._live, text, self._home(side), MOST_NAMESAKES)

    def links(self, top: int | None = None, min_probability: float | None = None) -> pl.DataFrame:
        """The accepted links, or each left entity's `top` candidates in order."""
        return _links(self._live, top).filter(pl.col("probability") >= (min_probability or 0))

    def doubtful_links(self, top: int, count: int) -> tuple[pl.DataFrame, Floats]:
        """As `links`, of the left entities that have changed and the `count` most in doubt.

        Also gives the doubts of those that are left out.
        """
        live, (order, doubts) = self._live, self._by_doubt
        among, count = np.zeros(len(order), bool), count + len(live.touched)
        among[order[:count]] = True
        return tables.links(live, top, among), doubts[count:]

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The links that training found, in an order that is random, and the same for everyone."""
        links = _links(as_trained(self._live.trained), None).filter(source="model")
        order = links.select(
            pl.struct("left_id", "right_id").hash(int(hashed(self.version.id), 16))
        )
        return links[order.to_series().arg_sort()]

    def clusters(self, min_probability: float | None = None) -> pl.DataFrame:
        """A row for each entity, the largest clusters first."""
        return clusters.table(self._live, min_probability or 0)

    def memberships(self) -> pl.DataFrame:
        return clusters.memberships(self._live)

    def joined(self, min_probability: float | None = None) -> pl.DataFrame:
        """Both graphs' rows side by side: the links, and then the entities without one.

        A pool's rows come with their clusters instead.
        """
        if self.version.pool:
            return with_clusters(self._live, self.clusters(min_probability))
        return joined(self._live, self.links(min_probability=min_probability))

    def unmatched(self, side: Side) -> pl.DataFrame:
        return tables.unmatched(self._live, side)

    def embeddings(self, side: Side) -> tuple[pl.DataFrame, Floats]:
        """`id` and `label`, and the entity and context vectors: [entities, 2, width]."""
        names, vectors = tables.embeddings(self._live, side)
        return names, vectors(np.arange(names.height))

    def embeddings_by_id(self, side: Side, most: int) -> Iterator[tuple[pl.DataFrame, Floats]]:
        """The same in the order of the ids, in parts of at most so many entities."""
        names, vectors = tables.embeddings(self._live, side)
        for rows in np.array_split(names["id"].arg_sort().to_numpy(), names.height // most + 1):
            yield names[rows], vectors(rows)

    def graphs(self) -> tuple[Graph, Graph]:
        """With the entities that were added and removed since training."""
        live = self._live

        def now(side: Side) -> Graph:
            added = {id: each.record for (own, id), each in live.added.items() if own is side}
            removed = {id for own, id in live.changed if own is side} - added.keys()
            return edited(self.version.graphs[side], side, added, removed)

        return each_graph(self.version.graphs, now)

    def _restore(self) -> None:
        state = checkpoint.read(self._live, checkpoint_path(self.journal.path))
        if state and self.journal.at(state["position"]):
            rows = self.journal.after(self._live.position, -1)[0]
            bound = (self._ledger.bound(row) for row in rows if row.position <= state["position"])
            self._live = checkpoint.restored(self._live, state, [*filter(None, bound)])

    def _write(self, rows: Callable[[Overlay], list[Change]], author: Author) -> list[Change]:
        """Decisions, checked against the journal as it is at the moment of their commit."""
        for attempt in range(ATTEMPTS, 0, -1):
            with self._deciding:
                self.refresh()
                live = self._live
                try:
                    written = self.journal.extend(signed(live, rows(live), author), live.position)
                    break
                except OvertakenError:
                    if attempt == 1:
                        raise
        self.refresh()
        return written

    @cached_property
    def _by_doubt(self) -> tuple[Ints, Floats]:
        """The left entities, the most doubtful first; and their doubts."""
        doubts = self.version.ranking.doubts() * self.version.alignable[Side.LEFT]
        order = np.argsort(-doubts, kind="stable")
        return order, doubts[order]

    @cached_property
    def _finder(self) -> Finder:
        return Finder([self.version.graphs[side] for side in self.version.nodes.sides])

    def _home(self, side: Side) -> Side:
        """A pool's entities are all on the left, whichever graph a caller names."""
        return Side.LEFT if self.version.pool else side

    def _sides(self, side: Side | None) -> tuple[Side, ...]:
        return self.version.nodes.sides if side is None else (self._home(side),)

    def _sides_of_pair(self, within: Side | None) -> tuple[Side, Side]:
        if within is None:
            return Side.LEFT, self._home(Side.RIGHT)
        return self._home(within), self._home(within)

    def _spelled(self, live: Overlay, id: str) -> str:
        """A pool's entity may be named with its source or, if that is clear, without."""
        if not (pool := self.version.pool) or live.exists((Side.LEFT, id)):
            return id
        found = [each for each in pool.spellings(id) if live.exists((Side.LEFT, each))]
        if len(found) > 1:
            raise InputError(f'Several sources have "{id}". Write {examples(found)}.', "id")
        return found[0] if found else id

    def _shown(self, live: Overlay, change: Change) -> Decision:
        return decision_in(change, self.version.pool is not None, live.is_replaced(change))

    def _locate(self, live: Overlay, id: str, side: Side | None, field: str = "id") -> Key:
        id = self._spelled(live, id)
        found = [own for own in self._sides(side) if live.exists((own, id))]
        if not found:
            raise self._unknown(live, id, side, field)
        if len(found) > 1:
            raise InputError(f'Both graphs have "{id}". Set graph to left or right.', "graph")
        return found[0], id

    def _locate_pair(
        self, live: Overlay, pair: Pair, within: Side | None = None, fields: Pair = GRAPH_NAMES
    ) -> tuple[Key, Key]:
        sides = self._sides_of_pair(within)
        left, right = (self._locate(live, pair[n], sides[n], fields[n]) for n in Side)
        check_pair(live, left, right, fields[1])
        return left, right

    def _unknown(self, live: Overlay, id: str, side: Side | None, field: str) -> NotFoundError:
        if side is not None and not self.version.pool and live.exists((side.other, id)):
            return NotFoundError(f'"{id}" is in the {side.other!s} graph, not the {side!s}.', field)
        where = "in neither graph" if side is None else f"not in the {side!s} graph"
        near = self._finder.near_ids(live, id, self._sides(side), SUGGESTIONS)
        return NotFoundError(f'"{id}" is {"unknown" if self.version.pool else where}.', field, near)


def _links(live: Overlay, top: int | None) -> pl.DataFrame:
    is_clustered = any(live.trained.version.duplicates)
    return clusters.links(live) if is_clustered and not top else tables.links(live, top)


def _sureness(live: Overlay, one: Key, other: Key) -> float:
    """Of a pair that was no candidate."""
    return (
        min(map(live.members(one).__getitem__, (one, other))) if live.together(one, other) else 0.0
    )
