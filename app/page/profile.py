"""Entities laid out for reading: alone, or two with their corresponding fields face to face."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from moalign.model.findings import Correspondence, Evidence
from moalign.model.graph.names import local_name, name_rank
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import SIDES, Cluster, Decision, Entity, GraphName
from moalign.model.live.review import Rival, Standing, rivals, standing

VALUES_SHOWN = 12
PICTURES_SHOWN = 4
MEMBERS_SHOWN = 30
NEIGHBOURS_COMPARED = 1000  # a hub's other neighbours are counted, but not checked for links

Key = tuple[str, str]  # an attribute and "value", or a relation and "out" or "in"


@dataclass(frozen=True)
class Value:
    """A text, or a neighbour with its `id`. `shared` says that the other entity has it too."""

    text: str
    id: str | None = None
    shared: bool = False


Values = dict[Key, list[Value]]


@dataclass(frozen=True)
class Field:
    """The first values of an attribute or relation, and how many `more` there are."""

    name: str
    kind: str
    values: list[Value]
    more: int


@dataclass(frozen=True)
class Profile:
    """One entity. Its pictures are WebP thumbnails in base64."""

    graph: GraphName
    id: str
    label: str
    source: str  # its graph, or in a pool its file
    types: list[str]
    pictures: list[str]
    fields: list[Field]


@dataclass(frozen=True)
class Comparison:
    """Two entities, whose first `paired` fields correspond one to one."""

    left: Profile
    right: Profile
    paired: int
    probability: float
    standing: Standing
    decision: Decision | None
    revision: int  # of the journal, before any of this was read
    rivals: list[Rival]
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class Members:
    """A cluster's first entities, each with the same fields in the same order."""

    cluster: Cluster
    profiles: list[Profile]


def profile(aligner: Aligner, id: str, side: Side) -> Profile:
    entity = aligner.entity(id, side)
    fields = [_field(*item) for item in _values(aligner, entity).items()]
    return _profile(aligner, entity, fields)


def comparison(aligner: Aligner, left: str, right: str, within: Side | None = None) -> Comparison:
    revision = aligner.revision
    sides = tuple(Side) if within is None else (within, within)
    entities = aligner.entity(left, sides[0]), aligner.entity(right, sides[1])
    values = _values(aligner, entities[0]), _values(aligner, entities[1])
    rows = facing(values[0], values[1], aligner.version.summary.correspondences)
    common = _common_neighbours(aligner, *values) if within is None else (set(), set())

    def fields(side: Side) -> Iterator[Field]:
        rest = dict(values[side])
        for keys in rows:
            opposite = {value.text.casefold() for value in values[side.other][keys[side.other]]}
            yield _field(keys[side], rest.pop(keys[side]), common[side], opposite)
        yield from (_field(key, found, common[side]) for key, found in rest.items())

    pair = aligner.pair(left, right, within)
    return Comparison(
        left=_profile(aligner, entities[0], fields(Side.LEFT)),
        right=_profile(aligner, entities[1], fields(Side.RIGHT)),
        paired=len(rows),
        probability=pair.probability,
        standing=standing(aligner, left, right, within),
        rivals=rivals(aligner, left, right) if within is None else [],
        decision=aligner.decision(left, right, within),
        revision=revision,
        evidence=pair.evidence or (),
    )


def side_by_side(aligner: Aligner, id: str, side: Side) -> Members:
    """The fields that correspond share a row. The entity that was asked about comes first."""
    entity, cluster = aligner.entity(id, side), aligner.cluster(id, side)
    shown = [entity]
    for each in cluster.members:
        if (each.graph, each.id) != (entity.graph, entity.id) and len(shown) < MEMBERS_SHOWN:
            shown.append(aligner.entity(each.id, SIDES[each.graph]))
    values = [_values(aligner, each) for each in shown]
    keys = [
        dict.fromkeys(
            key
            for each, own in zip(shown, values, strict=True)
            if each.graph == graph
            for key in own
        )
        for graph in SIDES
    ]
    row_of = {
        right: left
        for left, right in facing(keys[0], keys[1], aligner.version.summary.correspondences)
    }
    values = [
        {
            row_of.get(key, key) if each.graph == "right" else key: found
            for key, found in own.items()
        }
        for each, own in zip(shown, values, strict=True)
    ]
    rows = [*dict.fromkeys(key for own in values for key in own)]

    def column(place: int) -> Profile:
        others = values[:place] + values[place + 1 :]
        fields = (
            _field(
                key,
                values[place].get(key, []),
                texts={v.text.casefold() for own in others for v in own.get(key, ())},
            )
            for key in rows
        )
        return _profile(aligner, shown[place], fields)

    return Members(cluster, [*map(column, range(len(shown)))])


def facing(
    left: Collection[Key], right: Collection[Key], learned: Iterable[Correspondence]
) -> list[tuple[Key, Key]]:
    """Pair each field at most once, in the left's order: as training found, or else by name."""
    offers: list[tuple[Key, Key]] = []
    for each in learned:  # best first
        if each.kind == "attribute":
            offers.append(((each.left, "value"), (each.right, "value")))
        else:
            ways = ("in", "out") if each.note == "inverse" else ("out", "in")
            offers.append(((each.left, "out"), (each.right, ways[0])))
            offers.append(((each.left, "in"), (each.right, ways[1])))
    partner: dict[Key, Key] = {}
    for mine, theirs in [*offers, *zip(left, left, strict=True)]:
        if mine in left and theirs in right and theirs not in partner.values():
            partner.setdefault(mine, theirs)
    return [(key, partner[key]) for key in left if key in partner]


def _values(aligner: Aligner, entity: Entity) -> Values:
    """Names first, then other attributes, then relations. One that is mutual is shown once."""
    found: Values = defaultdict(list)
    if entity.text:
        found["text", "value"].append(Value(entity.text))
    for name in sorted(entity.attributes, key=lambda name: name_rank(name) is None):
        found[name, "value"] += map(Value, entity.attributes[name])
    for edge in entity.neighbors:
        if aligner.has(edge.id, SIDES[entity.graph]):
            key = edge.relation or "neighbour", edge.direction or "out"
            found[key].append(Value(edge.label or local_name(edge.id), edge.id))
    return {
        (name, kind): values
        for (name, kind), values in found.items()
        if kind != "in" or set(values) != set(found.get((name, "out"), ()))
    }


def _common_neighbours(aligner: Aligner, left: Values, right: Values) -> tuple[set[str], set[str]]:
    """The neighbours of each that are linked to a neighbour of the other."""
    mine, theirs = (
        [v.id for each in side.values() for v in each if v.id] for side in (left, right)
    )
    partners = {id: aligner.align(id, Side.LEFT, 1).match for id in mine[:NEIGHBOURS_COMPARED]}
    if aligner.version.pool:
        partners |= {id: id for id in set(mine) & set(theirs)}
    common = set(theirs).intersection(partners.values())
    return {id for id, partner in partners.items() if partner in common}, common


def _field(
    key: Key, values: list[Value], ids: Collection[str] = (), texts: Collection[str] = ()
) -> Field:
    def shared(value: Value) -> bool:
        return value.text.casefold() in texts if value.id is None else value.id in ids

    first = sorted(values, key=lambda value: (not shared(value), value.text))[:VALUES_SHOWN]
    shown = [Value(value.text, value.id, shared(value)) for value in first]
    return Field(local_name(key[0]), key[1], shown, len(values) - len(shown))


def _profile(aligner: Aligner, entity: Entity, fields: Iterable[Field]) -> Profile:
    thumbnails = aligner.thumbnails(entity.id, SIDES[entity.graph])[:PICTURES_SHOWN]
    pool = aligner.version.pool
    return Profile(
        graph=entity.graph,
        id=entity.id,
        label=entity.label or local_name(entity.id) or entity.id,
        source=(pool.origin(entity.id)[0] or "added") if pool else f"{entity.graph} graph",
        types=[local_name(name) for name in entity.type],
        pictures=[b64encode(data).decode() for data in thumbnails],
        fields=list(fields),
    )
