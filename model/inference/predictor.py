"""Where entities that training never saw stand among the known ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moalign.model.blocking.blocker import Blocker, Search
from moalign.model.comparison.comparer import Findings
from moalign.model.comparison.hubness import with_hubness
from moalign.model.comparison.protocol import View
from moalign.model.compute.arrays import (
    Bools,
    Floats,
    Ints,
    best_first,
    offsets,
    pack,
    totals,
    union,
    unpack,
)
from moalign.model.compute.dense import dense_dots
from moalign.model.encoder.encoder import embeddings
from moalign.model.features.content import Embedder
from moalign.model.features.profiles import Profiles
from moalign.model.graph.graph import Graph, categories
from moalign.model.graph.record import Ignored, Record
from moalign.model.graph.sides import Side, oriented
from moalign.model.inference.learned import Learned, Matcher
from moalign.model.inference.newcomers import Newcomers
from moalign.model.inference.version import Version
from moalign.model.resolution.ranking import MOST_CANDIDATES
from moalign.model.scoring.odds import normalised, odds_of

CANDIDATES = 12  # from each source, among all entities and again among the free: as in training
DUPLICATE = 0.05
"""A new entity's prior odds of repeating one that is linked, against being a free one's partner."""
NO_CLAIM = 1e-6  # most pairs are less probable, and take nothing from an entity's freedom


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
    view: View | None
    row: int

    @property
    def embedding(self) -> Floats:
        return embeddings(self.vector)


Subject = int | Prediction  # a known entity, or a new one


@dataclass(frozen=True)
class Blocked:
    """Some new entities' vectors and candidates. With a matcher, the evidence too."""

    vectors: Floats
    mine: Ints
    theirs: Ints
    view: View | None = None
    findings: Findings | None = None


@dataclass(frozen=True)
class Batch:
    """Those of some pairs whose entities share their Views, with all that comparing them needs."""

    rows: list[int]
    views: tuple[View, View]
    graphs: tuple[Graph, Graph]
    ends: tuple[Ints, Ints]


@dataclass(frozen=True, eq=False)
class Predictor:
    version: Version
    learned: Learned
    device: str

    def vectors(self, side: Side) -> Floats:
        """In half precision. The product of a left and a right one is their similarity."""
        return self.learned.encoded[side]

    def vector(self, side: Side, subject: Subject) -> Floats:
        if isinstance(subject, Prediction):
            return subject.vector
        return np.asarray(self.vectors(side)[subject], np.float32)

    def ranks(self, pairs: Ints, among: Bools | None = None) -> Ints:
        """The exact rank of each pair's right entity, among all that can be linked or `among`."""
        version = self.version
        seeded = np.isin(np.arange(len(version.graphs[1])), version.seeds[:, 1])
        among = version.alignable[1] if among is None else among & version.alignable[1]
        last = seeded & (not version.settings.many_to_one)
        return version.ranking.ranks(pairs, self.learned.encoded, among, last)

    def predict(self, side: Side, records: Sequence[Record]) -> list[Prediction]:
        """Encode new entities, find their candidates, and weigh them as training did."""
        if not records:
            return []
        known, vocabulary = self.version.graphs[side], self.learned.vocabulary
        new = Newcomers.of(side, records, known, self.relations[side], vocabulary, self.embedder)
        found = self.block(side, new.profiles)
        mine, theirs = found.mine, found.theirs
        similarity = dense_dots(found.vectors, self.vectors(side.other), mine, theirs)
        if softmax := self.learned.softmax:
            log_odds = softmax.log_odds(similarity)
            probability = softmax.probability(mine, similarity)
        else:
            assert found.findings
            log_odds = self._log_odds(found.findings)
            probability = normalised(mine, odds_of(log_odds) * self.free[side.other][theirs])
        order, starts = best_first(mine, probability)[0], offsets(mine, len(records))

        def prediction(row: int) -> Prediction:
            rows = order[starts[row] : starts[row + 1]][:MOST_CANDIDATES]
            return Prediction(
                side=side,
                vector=found.vectors[row],
                ignored=tuple(new.ignored[row]),
                others=theirs[rows],
                probability=probability[rows],
                similarity=similarity[rows],
                log_odds=log_odds[rows],
                graph=new.graph,
                view=found.view,
                row=row,
            )

        return [prediction(row) for row in range(len(records))]

    def block(self, side: Side, profiles: Profiles) -> Blocked:
        vectors, blocker = (
            self.learned.encoder(side, profiles, self.device),
            self._blockers[side.other],
        )
        everyone, matcher = np.arange(len(vectors)), self.learned.matcher
        if not matcher:
            nearest = blocker.indexes["encoder"].search(vectors, everyone, MOST_CANDIDATES)
            return Blocked(vectors, *nearest)
        comparer, known = matcher.comparer, matcher.views[side.other]
        view = comparer.view(side, profiles).with_encoder(vectors)
        keys = comparer.keys(side, view)
        masks = self.version.alignable[side.other], self._open[side.other]
        searches = [Search(everyone, among, CANDIDATES) for among in masks]
        found = *blocker.by_keys(keys, searches), *blocker.by_vectors(keys, searches, self.device)
        mine, theirs = unpack(union([pack(*pairs) for pairs in found]))
        ends = oriented(side, mine, theirs)
        similarities = comparer.similarities(oriented(side, view, known), ends)
        view = with_hubness(view, mine, similarities)
        findings = comparer.compare(oriented(side, view, known), ends, similarities)
        return Blocked(vectors, mine, theirs, view, findings)

    def compare(self, new: Prediction, others: Sequence[Prediction]) -> tuple[Floats, Floats]:
        """The log-odds and similarity of a new entity with new entities of the other graph."""
        similarity = np.array([new.vector @ other.vector for other in others], np.float32)
        if softmax := self.learned.softmax:
            return softmax.log_odds(similarity), similarity
        log_odds = np.zeros(len(others), np.float32)
        for batch in self.batches(new.side, new, others):
            findings = self.matcher.comparer.compare(batch.views, batch.ends)
            log_odds[batch.rows] = self._log_odds(findings)
        return log_odds, similarity

    def batches(self, side: Side, subject: Subject, others: Sequence[Subject]) -> Iterator[Batch]:
        def home(side: Side, entity: Subject) -> tuple[Graph, View, int]:
            if isinstance(entity, Prediction):
                assert entity.view
                return entity.graph, entity.view, entity.row
            return self.version.graphs[side], self.matcher.views[side], entity

        graph, view, row = home(side, subject)
        homes = [home(side.other, other) for other in others]
        for their_graph, their_view in {id(v): (g, v) for g, v, _ in homes}.values():
            rows = [n for n, (_, v, _) in enumerate(homes) if v is their_view]
            yield Batch(
                rows=rows,
                views=oriented(side, view, their_view),
                graphs=oriented(side, graph, their_graph),
                ends=oriented(side, np.full(len(rows), row), np.array([homes[n][2] for n in rows])),
            )

    @property
    def matcher(self) -> Matcher:
        """Only for a run that has one."""
        assert self.learned.matcher
        return self.learned.matcher

    @cached_property
    def free(self) -> list[Floats]:
        """By side and entity: how far it is open to a new partner."""
        ranking, masks = self.version.ranking, self.version.alignable
        rows = np.flatnonzero(ranking.probability > NO_CLAIM)
        ends, probability = (ranking.left[rows], ranking.right[rows]), ranking.probability[rows]
        taken = [totals(ends[s], probability, len(masks[s])) for s in Side]
        taken[1] *= not self.version.settings.many_to_one
        return [np.maximum(1 - taken[s], DUPLICATE) * masks[s] for s in Side]

    @cached_property
    def relations(self) -> list[dict[str, int]]:
        """By side: each relation's place among the commonest."""
        names = [categories(graph.edges["relation"]) for graph in self.version.graphs]
        roles = self.learned.vocabulary.roles
        return [dict(zip(names[s], roles[s].places.tolist(), strict=True)) for s in Side]

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.version.sources, self.device)

    @cached_property
    def _blockers(self) -> list[Blocker]:
        return [blocker.on(self.device) for blocker in self.learned.blockers]

    @cached_property
    def _open(self) -> list[Bools]:
        return [free > 2 * DUPLICATE for free in self.free]

    def _log_odds(self, findings: Findings) -> Floats:
        mean: Floats = self.matcher.newcomer_scorer(findings.matrix(), self.device).mean(axis=1)
        return mean
