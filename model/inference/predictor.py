"""Where entities that training never saw stand among the known ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
    find,
    offsets,
    pack,
    top,
    totals,
    union,
    unpack,
)
from moalign.model.compute.dense import dense_dots
from moalign.model.features.embedding import Embedder
from moalign.model.features.fields.values import identifiers
from moalign.model.features.profiles import Profiles
from moalign.model.graph.graph import Graph, categories
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side, oriented
from moalign.model.inference.learned import Learned
from moalign.model.inference.matcher import Matcher, completeness, has_one_value
from moalign.model.inference.namesakes import Namesakes, is_labelled
from moalign.model.inference.newcomers import Newcomers
from moalign.model.inference.prediction import DUPLICATE, Links, Prediction, Subject
from moalign.model.inference.version import Version
from moalign.model.resolution.ranking import MOST_CANDIDATES
from moalign.model.scoring.odds import normalised, odds_of
from moalign.model.scoring.scorer import capped

CANDIDATES = 12  # from each source, among all entities and again among the free: as in training
PARTNERED = 1.0  # the odds that the other graph has what a caller asks after
UNLINKED = 1 / 3  # the weight of a namesake without a partner: training may have missed its link
LABEL, OWN_LABEL = 3, 9
"""How much likelier a bare name is to mean the entity that it labels than one that it is an alias
of; and, for a label in the caller's own graph, that entity's partner."""
SAME_PICTURE = 0.93  # the cosine from which two files show one picture
SUREST = 1 - 1e-6  # of a link, so that its log-odds are finite
NO_CLAIM = 1e-6  # most pairs are less probable, and take nothing from an entity's freedom


@dataclass(frozen=True)
class Weighed:
    """Some new entities' candidates."""

    mine: Ints
    theirs: Ints
    log_odds: Floats
    probability: Floats
    prior: Floats  # by new entity, as is `duplicate`
    duplicate: Floats
    view: View | None = None
    namesakes: Namesakes | None = None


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

    def identifiers(self, side: Side, subject: Subject) -> list[int]:
        """By identifier field: the key of the entity's value, or 0."""
        if not self.learned.matcher:
            return []
        view, row = (
            (subject.view, subject.row)
            if isinstance(subject, Prediction)
            else (self.matcher.views[side], subject)
        )
        assert view
        values = view.profiles.fields.take(np.array([row]))
        keys: list[int] = identifiers(self.learned.vocabulary.schema.fields, values)[0].tolist()
        return keys

    def ranks(self, pairs: Ints, among: Bools | None = None) -> Ints:
        """The rank of each pair's right entity, among all that can be linked or `among`."""
        version = self.version
        seeded = np.isin(np.arange(len(version.graphs[1])), version.seeds[:, 1])
        among = version.alignable[1] if among is None else among & version.alignable[1]
        last = seeded & (not version.duplicates.left)
        return version.ranking.ranks(pairs, self.learned.encoded, among, last)

    def predict(
        self,
        side: Side,
        records: Sequence[Record],
        links: Links | None = None,
        favours_free: bool = True,
    ) -> list[Prediction]:
        """Encode new entities, find their candidates, and weigh them as training did.

        With `links`, they may be entities that their own graph already has.
        """
        if not records:
            return []
        known, vocabulary = self.version.graphs[side], self.learned.vocabulary
        new = Newcomers.of(side, records, known, self.relations[side], vocabulary, self.embedder)
        vectors = self.learned.encoder(side, new.profiles, self.device)
        if self.learned.matcher:
            found = self._by_evidence(side, new, vectors, links, favours_free)
        else:
            found = self._by_vectors(side, vectors)
        similarity = dense_dots(vectors, self.vectors(side.other), found.mine, found.theirs)
        order = np.lexsort((-found.log_odds, -found.probability.astype(np.float32), found.mine))
        starts = offsets(found.mine, len(records))

        def prediction(row: int) -> Prediction:
            rows = order[starts[row] : starts[row + 1]][:MOST_CANDIDATES]
            return Prediction(
                side=side,
                vector=vectors[row],
                ignored=tuple(new.ignored[row]),
                others=found.theirs[rows],
                probability=found.probability[rows],
                similarity=similarity[rows],
                log_odds=found.log_odds[rows],
                graph=new.graph,
                view=found.view,
                row=row,
                prior=float(found.prior[row]),
                duplicate=float(found.duplicate[row]),
                namesakes=found.namesakes and found.namesakes[found.namesakes.mine == row],
            )

        return [prediction(row) for row in range(len(records))]

    def _by_vectors(self, side: Side, vectors: Floats) -> Weighed:
        softmax = self.learned.softmax
        assert softmax
        index, count = self._blockers[side.other].indexes["encoder"], len(vectors)
        mine, theirs = index.search(vectors, np.arange(count), MOST_CANDIDATES)
        alike = dense_dots(vectors, self.vectors(side.other), mine, theirs)
        scores = softmax.log_odds(alike), softmax.probability(mine, alike)
        return Weighed(mine, theirs, *scores, np.zeros(count), np.full(count, DUPLICATE))

    def _by_evidence(
        self,
        side: Side,
        new: Newcomers,
        vectors: Floats,
        links: Links | None,
        favours_free: bool,
    ) -> Weighed:
        profiles, graphs = new.profiles, self.version.graphs
        matcher, blocker, masks = self.matcher, self._blockers[side.other], self.version.alignable
        comparer, whole = matcher.comparer, completeness(profiles, self._usual[side])
        view = replace(comparer.view(side, profiles).with_encoder(vectors), completeness=whole)
        keys, everyone = comparer.keys(side, view), np.arange(len(vectors))
        among = masks[side.other], self._open[side.other]
        searches = [Search(everyone, some, CANDIDATES) for some in among]
        found = [*blocker.by_keys(keys, searches), *blocker.by_vectors(keys, searches)]
        links = None if self.version.pool else links  # its own graph is the one that is searched
        own = links and Namesakes.of(
            side, view, keys, matcher, self._blockers[side], masks[side], links
        )
        found += [(own.mine[own.partner >= 0], own.partner[own.partner >= 0])] if own else []
        mine, theirs = unpack(union([pack(*pairs) for pairs in found]))

        known, ends = matcher.views[side.other], oriented(side, mine, theirs)
        similarities = comparer.similarities(oriented(side, view, known), ends)
        clusters = self._clusters(side.other, theirs)
        view = with_hubness(view, mine, similarities, clusters)
        findings = comparer.compare(oriented(side, view, known), ends, similarities)
        heed, (free, taken) = whole * favours_free, self._counts[side.other]
        prior = np.log(PARTNERED / (free + taken * DUPLICATE**heed))
        log_odds = self._log_odds(findings, profiles, mine, prior)
        log_odds += np.log(LABEL) * is_labelled(new, mine, graphs[side.other], theirs)
        if own and len(own.mine):
            favour = np.log(np.where(own.partner >= 0, OWN_LABEL, LABEL))
            favour *= is_labelled(new, own.mine, graphs[side], own.known)
            keys_of_pairs = pack(mine, theirs)
            log_odds, own = self._through(own, favour, findings, keys_of_pairs, log_odds, prior)
        weights = self.free[side.other][theirs] ** heed[mine] * masks[side.other][theirs]
        probability = normalised(mine, odds_of(log_odds) * weights, clusters)
        return Weighed(mine, theirs, log_odds, probability, prior, DUPLICATE**heed, view, own)

    def _clusters(self, side: Side, entities: Ints) -> Ints | None:
        """None where no two of a graph's entities are the same."""
        version = self.version
        return version.clusters.ids[side][entities] if version.duplicates[side] else None

    def _log_odds(self, findings: Findings, new: Profiles, mine: Ints, prior: Floats) -> Floats:
        """What may be named after a candidate speaks for "no match", if a name is all there is."""
        log_odds = self.matcher.log_odds(findings, prior[mine], self.device)
        others = totals(mine, odds_of(log_odds) * findings.named_after(), len(prior))
        lowered: Floats = log_odds - np.log1p(others * has_one_value(new))[mine]
        return lowered.astype(np.float32)

    def _through(
        self,
        own: Namesakes,
        favour: Floats,
        direct: Findings,
        keys: Ints,
        log_odds: Floats,
        prior: Floats,
    ) -> tuple[Floats, Namesakes]:
        """The log-odds after the namesakes have spoken, and those that were heard.

        One without a partner speaks for "no match", since it may be the entity that is meant.
        """
        is_linked = own.partner >= 0
        rows = np.where(is_linked, find(keys, pack(own.mine, own.partner * is_linked)), -1)
        findings = own.compared(self.matcher, direct, rows)
        through: Floats = self._log_odds(findings, own.view.profiles, own.mine, prior) + favour
        alone = UNLINKED * odds_of(through[~is_linked])
        none = np.log1p(totals(own.mine[~is_linked], alone, len(prior)))
        linked = np.flatnonzero(is_linked)
        sure = np.minimum(own.probability[linked], SUREST)
        through = capped(through[linked] - none[own.mine[linked]], np.log(sure / (1 - sure)))
        log_odds = log_odds - none[unpack(keys)[0]]
        better = top(rows[linked], through.astype(np.float32), 1)
        better = better[through[better] > log_odds[rows[linked[better]]]]
        lifted = log_odds.copy()
        for row, heard in zip(rows[linked[better]], through[better], strict=True):
            alike = self._sharing_picture(own, keys, row)
            behind = np.maximum(log_odds[row] - log_odds[alike], 0)
            lifted[alike] = np.maximum(lifted[alike], heard - behind)
        return lifted, own[linked[better]]

    def _sharing_picture(self, own: Namesakes, keys: Ints, row: int) -> Ints:
        """That candidate, and the new entity's others that a picture cannot tell from it."""
        mine, theirs = unpack(keys[row : row + 1])
        pictures = self.matcher.views[own.side.other].vectors.get("picture")
        if pictures is None or not own.view.vectors["picture"][mine].any():
            return np.array([row])
        rows = np.arange(*np.searchsorted(keys, pack(np.r_[mine, mine + 1], np.zeros(2, int))))
        alike = dense_dots(pictures, pictures, theirs.repeat(len(rows)), unpack(keys[rows])[1])
        return np.extract((alike > SAME_PICTURE) | (rows == row), rows)

    def compare(self, new: Prediction, others: Sequence[Prediction]) -> tuple[Floats, Floats]:
        """The log-odds and similarity of a new entity with new entities of the other graph."""
        similarity = np.array([new.vector @ other.vector for other in others], np.float32)
        if softmax := self.learned.softmax:
            return softmax.log_odds(similarity), similarity
        log_odds = np.zeros(len(others), np.float32)
        for batch in self.batches(new.side, new, others):
            findings = self.matcher.comparer.compare(batch.views, batch.ends)
            log_odds[batch.rows] = self.matcher.log_odds(findings, np.array(new.prior), self.device)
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
        taken = [taken[s] * (s in self.version.duplicates.single) for s in Side]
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

    @cached_property
    def _counts(self) -> list[tuple[float, float]]:
        """By side: the entities that are free, and those that are taken. Duplicates count once."""
        sums = [(float(self.free[s].sum()), int(self.version.alignable[s].sum())) for s in Side]
        counts = []
        for side, (free, count) in zip(Side, sums, strict=True):
            clusters = self._clusters(side, np.flatnonzero(self.version.alignable[side]))
            share = 1 if clusters is None else len(np.unique(clusters)) / count
            taken = (count - free) / (1 - DUPLICATE)
            counts.append((share * (count - taken), share * taken))
        return counts

    @cached_property
    def _usual(self) -> list[dict[str, float]]:
        return [self.matcher.usual(side) for side in Side]
