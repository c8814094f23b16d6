"""The journal's rows under a version's own ids. A row may be about other files, with other ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from moalign.index.journal import Change, Journal
from moalign.index.schema import LEDGER
from moalign.model.graph.sides import Side
from moalign.model.inference.version import Version
from moalign.model.live.changes import (
    ABSORBED,
    Key,
    decision_on,
    details_in,
    key_in,
    keys_in,
    prints_in,
)
from moalign.model.live.fingerprints import Fingerprint
from moalign.model.live.following import ERASED, Follower
from moalign.model.live.results import SIDES


@dataclass(frozen=True)
class Entry:
    """A row that no later one has replaced, and what it is under the ids of some graphs."""

    row: Change
    bound: Change | None  # None if it was set aside, or is the removal of an entity that they lack
    side: Side | None = None  # of such a removal


def ledger_of(entries: Sequence[Entry]) -> pl.DataFrame:
    def ids(entry: Entry) -> tuple[str | None, str | None, str | None]:
        if entry.bound:
            return entry.bound.kind, entry.bound.first, entry.bound.second
        return None, None if entry.side is None else str(entry.side), None

    rows = [(entry.row.position, *ids(entry)) for entry in entries]
    return pl.DataFrame(rows, schema=LEDGER, orient="row")


def latest(changes: Sequence[Change]) -> list[Change]:
    """The last change to each entity or pair, oldest first. An undone decision leaves none."""
    found = {(c.kind, c.first, c.second): c for c in changes}.values()
    return sorted((c for c in found if c.value or c.kind == "entity"), key=lambda c: c.position)


class Ledger:
    """Of one version and one journal."""

    def __init__(self, version: Version, journal: Journal) -> None:
        self._version, self._journal = version, journal
        absorbed = int(version.hashes.get(ABSORBED, 0))
        # A version that was trained beside another journal holds none of this one's changes.
        self.absorbed = absorbed if absorbed and journal.at(absorbed) else 0
        self._added: set[Key] = set()  # since training

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that the version was trained with."""
        if not self.absorbed:
            return []
        rows = [row for row in self._journal.after(0, -1)[0] if row.position <= self.absorbed]
        if self._version.ledger is None:
            return [Entry(row, row if row.value else None) for row in latest(rows) if row.first]
        by_position, entries = {row.position: row for row in rows}, []
        for position, kind, first, second in self._version.ledger.iter_rows():
            if (row := by_position.get(position)) and row.first:  # else it was erased
                bound = replace(row, kind=kind, first=first, second=second) if kind else None
                entries.append(Entry(row, bound, None if kind else SIDES.get(first)))
        return entries

    @cached_property
    def written(self) -> dict[Key, Change]:
        """The version's entities that came from the journal, with their rows."""
        entities = (entry for entry in self.entries if entry.row.kind == "entity")
        return {key_in(entry.bound): entry.row for entry in entities if entry.bound}

    def decided(self) -> list[Change]:
        return [e.bound for e in self.entries if e.bound and e.row.kind != "entity"]

    def bound(self, row: Change) -> Change | None:
        """A later row under the version's ids; None if it is about an entity that that lacks.

        Rows must come in order.
        """
        details = details_in(row)
        prints = prints_in(details) if details.get("version") != self._version.id else None
        if not row.first:
            return None
        if row.kind != "entity":
            return self._followed(row, prints) if prints else row
        key: Key | None = key_in(row)
        assert key
        if prints and key not in self._added and key not in self.written:
            found = prints[0] and self._follower.find(key, prints[0])
            is_free = row.value and self._version.graphs[key[0]].number(key[1]) is None
            key = found or (key if is_free else None)
        if key is None or key[1].startswith(ERASED):
            return None
        self._added.add(key)
        return replace(row, first=str(key[0]), second=key[1])

    def _followed(self, row: Change, prints: Sequence[Fingerprint | None]) -> Change | None:
        one, other = (
            key if was is None or key in self._added else self._follower.find(key, was)
            for key, was in zip(keys_in(row), prints, strict=True)
        )
        if one is None or other is None or one == other:
            return None
        return replace(decision_on(one, other, row.value, row.position), details=row.details)

    @cached_property
    def _follower(self) -> Follower:
        return Follower([self._version.graphs[side] for side in self._version.nodes.sides])
