"""Answers reconciliation queries by the path of a new entity, as /encode does."""

from collections.abc import Mapping
from dataclasses import dataclass

from app.reconcile import vocabulary
from app.reconcile.protocol import MAX_LIMIT, Candidate, Feature, Named, Query, Reference, Result
from model.aligner import Aligner
from model.aligner.results import Encoding, Entity
from model.errors import InputError
from model.graph.graph import Side
from model.graph.names import local_name
from model.graph.record import Ignored, Neighbour, Record

CONFIDENT = 0.9  # OpenRefine links a `match` unseen, so the bar is higher than for a link
ID_SCORE = 89.0  # a query that is an id comes first, unless there is a confident match
DESCRIPTION_LENGTH = 160


def reconcile(aligner: Aligner, searched: Side, batch: Mapping[str, Query]) -> dict[str, Result]:
    """Every query's candidates. One that cannot be answered fails the batch, by name."""
    search = _Search(aligner, searched)
    described = [search.describe(query) for query in batch.values()]
    encodings = aligner.encode_each(searched.other, [record for record, _ in described], MAX_LIMIT)
    results = {}
    for (name, query), (_, unused), encoding in zip(
        batch.items(), described, encodings, strict=True
    ):
        if isinstance(encoding, InputError):
            raise InputError(f"queries.{name}: {encoding}", f"queries.{name}")
        ignored = [*unused, *encoding.ignored]
        results[name] = Result(result=search.candidates(query, encoding), ignored=ignored or None)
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
            for value in given.v:
                text = (value.name or value.id) if isinstance(value, Reference) else str(value)
                if kind == "attribute":
                    attributes[name] = (*attributes.get(name, ()), text)
                elif id := self._neighbour(value if isinstance(value, Reference) else text):
                    neighbours.append(Neighbour(id, name, "out"))
                else:
                    ignored.append(Ignored("properties", text, "no single entity goes by this"))
        source = self.aligner.version.graphs[self.searched.other]
        shared = [
            name for name in self._wanted(query) if name in source.types["type"].dtype.categories
        ]
        record = Record(tuple(neighbours), query.query.strip() or None, attributes, tuple(shared))
        return record, ignored

    def candidates(self, query: Query, encoding: Encoding) -> list[Candidate]:
        """The model's candidates and the entities that the query spells out, of the types asked."""
        scored = {each.id: each for each in encoding.candidates}
        scores = dict.fromkeys(self._labelled(query.query, self.searched), 0.0)
        scores |= {id: 100 * each.probability for id, each in scored.items()}
        if self.aligner.has(query.query, self.searched):
            scores[query.query] = max(ID_SCORE, scores.get(query.query, 0))
        wanted, fits = self._wanted(query), all if query.type_strict == "all" else any
        found: list[Candidate] = []
        for id in sorted(scores, key=lambda id: -scores[id]):
            entity = self.aligner.entity(id, self.searched)
            types = vocabulary.as_types(entity.type)
            if wanted and not fits(name in (each.id for each in types) for name in wanted):
                continue
            model = scored.get(id)
            measures = ("probability", "similarity") if model else ()
            found.append(
                Candidate(
                    **dict(named(entity)),
                    type=[vocabulary.ANY_TYPE, *types],
                    score=round(scores[id], 2),
                    match=id == encoding.match and scored[id].probability >= CONFIDENT,
                    features=[Feature(id=name, value=getattr(model, name)) for name in measures],
                )
            )
            if len(found) == min(query.limit, MAX_LIMIT):
                break
        return found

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
        ids = self._labelled(text, self.searched.other) or [
            self.aligner.align(id, self.searched, 1).match
            for id in self._labelled(text, self.searched)
        ]
        return ids[0] if len(ids) == 1 else None

    def _labelled(self, text: str, side: Side) -> list[str]:
        label = text.strip().casefold()
        hits = self.aligner.search(text, side) if label else []
        return [hit.id for hit in hits if (hit.label or "").casefold() == label]
