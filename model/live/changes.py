"""What the journal's rows mean: records, and verdicts on pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import cast

from pydantic import ConfigDict, TypeAdapter

from moalign.index.journal import Change
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.live.results import Decision, Verdict

ABSORBED = "journal"  # among a version's input hashes: the last position that it was trained with

Key = tuple[Side, str]  # an entity, by its id
Pair = tuple[str, str]  # a left id and a right id

_RECORD: TypeAdapter[Record | None] = TypeAdapter(
    Record | None, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def pair_of(key: Key, other: str) -> Pair:
    return (other, key[1]) if key[0] else (key[1], other)


def ends_of(pair: Pair) -> tuple[Key, Key]:
    return (Side.LEFT, pair[0]), (Side.RIGHT, pair[1])


def dump_record(record: Record) -> str:
    return _RECORD.dump_json(record, exclude_defaults=True).decode()


def record_in(change: Change) -> Record | None:
    """What an entity became; None if it was removed."""
    return _RECORD.validate_json(change.value or "null")


def decision_in(change: Change) -> Decision:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=change.position)
    return Decision(change.first, change.second, cast(Verdict, change.value), moment.isoformat())


@dataclass(frozen=True)
class Verdicts:
    """The decisions that were not undone.

    A `same` gives way to a later one for either of its entities, and returns if that is undone.
    """

    many_to_one: bool
    by_entity: dict[Key, Mapping[str, Change]] = field(default_factory=dict)  # oldest first

    @classmethod
    def of(cls, changes: Iterable[Change], many_to_one: bool) -> "Verdicts":
        verdicts = cls(many_to_one)
        for change in changes:
            verdicts.apply(change)
        return verdicts

    def copy(self) -> "Verdicts":
        return replace(self, by_entity=self.by_entity.copy())

    def apply(self, change: Change) -> None:
        left, right = ends_of((change.first, change.second))
        for key, other in (left, change.second), (right, change.first):
            kept = {id: old for id, old in self.by_entity.pop(key, {}).items() if id != other}
            if change.value:
                kept[other] = change
            if kept:
                self.by_entity[key] = kept

    def on(self, pair: Pair) -> Change | None:
        return self.by_entity.get((Side.LEFT, pair[0]), {}).get(pair[1])

    def named(self, key: Key, verdict: Verdict) -> list[str]:
        """The entities that were given this verdict with `key`, oldest first."""
        if key not in self.by_entity:
            return []
        return [id for id, change in self.by_entity[key].items() if change.value == verdict]

    def partners(self, key: Key) -> list[str]:
        """The entities whose `same` with `key` is in force."""
        return [id for id in self.named(key, "same") if self._in_force(*pair_of(key, id))]

    def standing(self) -> list[Change]:
        """Every decision, oldest first."""
        lefts = (found for (side, _), found in self.by_entity.items() if side is Side.LEFT)
        return sorted((c for found in lefts for c in found.values()), key=lambda c: c.position)

    def _in_force(self, left: str, right: str) -> bool:
        return self.named((Side.LEFT, left), "same")[-1] == right and (
            self.many_to_one or self.named((Side.RIGHT, right), "same")[-1] == left
        )
