"""Answers reconciliation queries by the path of a new entity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from moalign.app.service.routes.reconcile import vocabulary
from moalign.app.service.routes.reconcile.protocol import (
    MAX_LIMIT,
    Candidate,
    Feature,
    Named,
    Query,
    Reference,
    Result,
)
from moalign.model.errors import InputError
from moalign.model.graph.graph import categories
from moalign.model.graph.names import local_name
from moalign.model.graph.record import Ignored, Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.inference.prediction import Prediction
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import Entity
from moalign.model.live.trained import Scores
from moalign.model.scoring.odds import odds_of

CONFIDENT = 0.9  # OpenRefine links a `match` unseen, so the bar is higher than for a link
ID_SCORE = 89.0  # a query that is an id comes first, unless there is a confident match
DESCRIPTION_LENGTH = 160


def reconcile(aligner: Aligner, searched: Side, batch: Mapping[str, Query]) -> dict[str, Result]:
    """Every query's candidates. One that holds nothing to go by, such as `N/A`, gets none."""
    search = _Search(aligner, searched)
    described = {key: search.describe(query) for key, query in batch.items()}
    records = [record for record, _ in described.values()]
    whole = dict(
        zip(batch, aligner.place(searched.other, records, favours_free=False), strict=True)
    )
    results = {}
    for key, query in batch.items():
        placed, ignored = whole[key], described[key][1]
        if not isinstance(placed, InputError):
            ignored += placed.ignored
        else:
            ignored.append(Ignored(placed.field or "query", query.query, str(placed)))
        scores = aligner.offers(placed) if isinstance(placed, Prediction) else {}
        found = search.candidates(query, scores)
        results[key] = Result(result=found, ignored=ignored or None)
    return results


def named(entity: Entity) -> Named:
    """An entity's name, and enough of its values to tell it from a namesake."""
    name = entity.label or local_name(entity.id) or entity.id
    facts = "; ".join(
        f"{local_name(attribute)}: {values[0]}"
        for attribute, values in entity.attributes.items()
        if values and values[0] != name
    )
    if len(facts) > DESCRIPTION_LENGTH:
        facts = facts[: DESCRIPTION_LENGTH - 1] + "…"
    return Named(id=entity.id, name=name, description=facts or None)


@dataclass(frozen=True)
class _Search:
    aligner: Aligner
    searched: Side

    def describe(self, query: Query) -> tuple[Record, list[Ignored]]:
        """The query as an entity of the other graph."""
        attributes: dict[str, tuple[str, ...]] = {}
        neighbours, ignored = [], []
        for given in query.properties:
            kind, name = vocabulary.resolve(self.aligner.version, self.searched, given.pid)
            for value in (each for each in given.v if each is not None):
                text = (value.name or value.id) if isinstance(value, Reference) else str(value)
                if kind == "attribute":
                    attributes[name] = (*attributes.get(name, ()), text)
                elif id := self._neighbour(value if isinstance(value, Reference) else text):
                    neighbours.append(Neighbour(id, name, "out"))
                else:
                    ignored.append(Ignored("properties", text, "no single entity goes by this"))
        source = self.aligner.version.graphs[self.searched.other]
        shared = [name for name in self._wanted(query) if name in categories(source.types["type"])]
        record = Record(tuple(neighbours), query.query.strip() or None, attributes, tuple(shared))
        return record, ignored

    def candidates(self, query: Query, model: Scores) -> list[Candidate]:
        """The likeliest of the types asked for. Being linked already does not count against one."""
        entity = cache(lambda id: self.aligner.entity(id, self.searched))
        is_id = self.aligner.has(query.query, self.searched)
        odds = {id: float(odds_of(np.array(score.log_odds))) for id, score in model.items()}
        odds = {query.query: 0.0} | odds if is_id else odds
        if wanted := self._wanted(query):
            fits = all if query.type_strict == "all" else any
            types = {id: {t.id for t in vocabulary.as_types(entity(id).type)} for id in odds}
            odds = {id: odds[id] for id in odds if fits(name in types[id] for name in wanted)}
        total = 1 + sum(odds.values())

        def score(id: str) -> float:
            return max(100 * odds[id] / total, ID_SCORE if is_id and id == query.query else 0)

        def candidate(id: str) -> Candidate:
            features = [Feature(id="probability", value=odds[id] / total)]
            if id in model:
                features.append(Feature(id="similarity", value=model[id].similarity))
            return Candidate(
                **dict(named(entity(id))),
                type=[vocabulary.ANY_TYPE, *vocabulary.as_types(entity(id).type)],
                score=round(score(id), 2),
                match=odds[id] / total >= CONFIDENT,
                features=features,
            )

        best = sorted(odds, key=score, reverse=True)[: min(query.limit, MAX_LIMIT)]
        return [candidate(id) for id in best]

    def _wanted(self, query: Query) -> list[str]:
        wanted = [name for name in query.type if name and name != vocabulary.ANY_TYPE.id]
        known = (each.id for each in vocabulary.types(self.aligner.version, self.searched))
        if wanted and (unknown := set(wanted).difference(known)):
            message = f'The {self.searched} graph has no type "{min(unknown)}".'
            raise InputError(f"{message} Pick one that is suggested, or none.", "type")
        return wanted

    def _neighbour(self, value: Reference | str) -> str | None:
        """The other graph's entity that a value names, itself or through a link."""
        if isinstance(value, Reference) and self.aligner.has(value.id, self.searched):
            return self.aligner.align(value.id, self.searched, 1).match
        text = value.id if isinstance(value, Reference) else value
        if self.aligner.has(text, self.searched.other):
            return text
        ids: Sequence[str | None] = self.aligner.labelled(text, self.searched.other) or [
            self.aligner.align(id, self.searched, 1).match
            for id in self.aligner.labelled(text, self.searched)
        ]
        return ids[0] if len(ids) == 1 else None
