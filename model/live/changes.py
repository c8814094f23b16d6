"""What the journal's rows mean: records, and verdicts on pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict, cast

import orjson
from pydantic import ConfigDict, TypeAdapter

from moalign.index.journal import Change, Kind
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Duplicates, Side
from moalign.model.live.fingerprints import Fingerprint
from moalign.model.live.results import GRAPH_NAMES, SIDES, Decision, Verdict

ABSORBED = "journal"  # among a version's input hashes: the last position that it was trained with

Key = tuple[Side, str]  # an entity, by its id
Pair = tuple[str, str]  # a left id and a right id

_RECORD: TypeAdapter[Record | None] = TypeAdapter(
    Record | None, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


class Details(TypedDict, total=False):
    """What a row of the journal holds beside its value. docs/bundle.md explains them."""

    by: str | None
    version: str
    prints: list[Any]
    placement: dict[str, Any]
    cached: list[str]
    replaces: int
    made: int


def pair_of(key: Key, other: str) -> Pair:
    return (other, key[1]) if key[0] else (key[1], other)


def ends_of(pair: Pair) -> tuple[Key, Key]:
    return (Side.LEFT, pair[0]), (Side.RIGHT, pair[1])


def keys_in(change: Change) -> tuple[Key, Key]:
    """A decision's two entities."""
    within = SIDES.get(change.kind)
    left, right = Side if within is None else (within, within)
    return (left, change.first), (right, change.second)


def decision_on(one: Key, other: Key, verdict: str | None, position: int = 0) -> Change:
    """As the journal holds it."""
    one, other = sorted((one, other))
    kind: Kind = GRAPH_NAMES[one[0]] if one[0] is other[0] else "decision"
    return Change(position, kind, one[1], other[1], verdict)


def key_in(change: Change) -> Key:
    """That of an entity that was added or removed."""
    return SIDES[change.first], change.second


def details_in(change: Change) -> Details:
    found: Details = orjson.loads(change.details) if change.details else {}
    return found


def with_details(change: Change, details: Details) -> Change:
    return replace(change, details=orjson.dumps(details, default=list).decode())


def prints_in(details: Details) -> list[Fingerprint | None] | None:
    """None for a row that has none, as those of format 1."""
    if "prints" not in details:
        return None
    return [each and Fingerprint(each[0], each[1], tuple(each[2])) for each in details["prints"]]


def dump_record(record: Record) -> str:
    return _RECORD.dump_json(record, exclude_defaults=True).decode()


def record_in(change: Change) -> Record | None:
    """What an entity became; None if it was removed."""
    return _RECORD.validate_json(change.value or "null")


def decision_in(change: Change, is_pooled: bool, replaced: bool = False) -> Decision:
    details, within = details_in(change), None if is_pooled else SIDES.get(change.kind)
    since = timedelta(microseconds=details.get("made", change.position))
    return Decision(
        left=change.first,
        right=change.second,
        verdict=cast(Verdict, change.value),
        decided_at=(datetime.fromtimestamp(0, UTC) + since).isoformat(),
        within=None if within is None else GRAPH_NAMES[within],
        by=details.get("by"),
        replaced=replaced,
        revision=change.position,
    )


@dataclass(frozen=True)
class Verdicts:
    """The decisions that were not undone.

    Where an entity can have only one partner, a `same` gives way to a later one for it, and
    returns if that is undone.
    """

    duplicates: Duplicates
    by_entity: dict[Key, Mapping[Key, Change]] = field(default_factory=dict)  # oldest first

    @classmethod
    def of(cls, changes: Iterable[Change], duplicates: Duplicates) -> "Verdicts":
        verdicts = cls(duplicates)
        for change in changes:
            verdicts.apply(change)
        return verdicts

    def copy(self) -> "Verdicts":
        return replace(self, by_entity=self.by_entity.copy())

    def apply(self, change: Change) -> None:
        ends = keys_in(change)
        for key, other in ends, ends[::-1]:
            kept = {each: old for each, old in self.by_entity.pop(key, {}).items() if each != other}
            if change.value:
                kept[other] = change
            if kept:
                self.by_entity[key] = kept

    def between(self, one: Key, other: Key) -> Change | None:
        return self.by_entity.get(one, {}).get(other)

    def judged(self, key: Key, verdict: Verdict) -> list[Key]:
        """The entities that were given this verdict with `key`, oldest first."""
        if key not in self.by_entity:
            return []
        return [other for other, change in self.by_entity[key].items() if change.value == verdict]

    def named(self, key: Key, verdict: Verdict) -> list[str]:
        """The ids of those that are in the other graph."""
        return [id for side, id in self.judged(key, verdict) if side is not key[0]]

    def in_force(self, key: Key) -> list[Key]:
        """The entities whose `same` with `key` has not given way."""
        same = self.judged(key, "same")
        return [other for other in same if self._holds(key, other) and self._holds(other, key)]

    def standing(self) -> list[Change]:
        """Every decision, oldest first."""
        found = {c.position: c for own in self.by_entity.values() for c in own.values()}
        return [found[position] for position in sorted(found)]

    def _holds(self, key: Key, other: Key) -> bool:
        has_rivals = key[0] is not other[0] and not self.duplicates[other[0]]
        return not has_rivals or self.named(key, "same")[-1] == other[1]
