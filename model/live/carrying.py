"""Carries the journal over from a bundle's current version to the files of its next training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from moalign.index.journal import Journal
from moalign.model.graph.graph import Graph
from moalign.model.graph.original import Original
from moalign.model.graph.record import Record
from moalign.model.inference.version import Version
from moalign.model.live.changes import (
    ABSORBED,
    Key,
    decision_on,
    details_in,
    key_in,
    keys_in,
    prints_in,
    record_in,
    with_details,
)
from moalign.model.live.fingerprints import Fingerprint, fingerprint
from moalign.model.live.following import Follower
from moalign.model.live.ledger import Entry, Ledger, latest
from moalign.model.readers.records import record_of


@dataclass
class Carried:
    """By the new files' ids. What is set aside is named as the journal has it."""

    entries: list[Entry] = field(default_factory=list)
    added: dict[Key, Record] = field(default_factory=dict)
    removed: set[Key] = field(default_factory=set)
    outdated: list[str] = field(default_factory=list)  # entities that the files have newer
    reused: list[str] = field(default_factory=list)  # removed entities whose id another has now
    lost: list[str] = field(default_factory=list)  # decisions whose entities were not found


def standing(journal: Journal, versions: Sequence[Version], end: int) -> list[Entry]:
    """The rows in force, under the ids of the first of the bundle's `versions`, if it has any."""
    if not versions:
        return [
            Entry(row, None)
            for row in latest(journal.after(0, -1)[0])
            if 0 < row.position <= end and row.first
        ]
    ledger = Ledger(versions[0], journal)
    later = (row for row in journal.after(ledger.absorbed, -1)[0] if row.position <= end)
    found = {}
    for entry in (*ledger.entries, *(Entry(row, ledger.bound(row)) for row in later if row.first)):
        own = entry.bound or entry.row
        is_apart = own.kind == "entity" and not entry.bound  # its id may be another's by now
        found[own.kind, own.first, own.second, own.position if is_apart else 0] = entry
    entries = [e for e in found.values() if e.row.value or e.row.kind == "entity"]
    return _with_prints(journal, sorted(entries, key=lambda e: e.row.position), versions)


def _with_prints(
    journal: Journal, entries: list[Entry], versions: Sequence[Version]
) -> list[Entry]:
    """Rows of format 1 get theirs from the versions that still hold their entities, for good."""

    def held(key: Key, among: Sequence[Version]) -> Fingerprint | None:
        for graph in (version.graphs[key[0]] for version in among):
            if (number := graph.number(key[1])) is not None:
                return fingerprint(graph, number).sketched()
        return None

    absorbed, changed = [Ledger(version, journal).absorbed for version in versions], []
    for place, entry in enumerate(entries):
        row = entry.row
        if "prints" in details_in(row):
            continue
        if row.kind == "entity":  # once it is absorbed, the version has the journal's content
            before = [v for v, end in zip(versions, absorbed, strict=True) if end < row.position]
            prints = [held(key_in(row), before)]
            is_known = prints[0] or row.position > absorbed[0]
        else:
            prints = [held(key, versions) for key in keys_in(row)]
            is_known = all(prints)
        if is_known:
            changed.append(with_details(row, {"prints": prints}))
            entries[place] = replace(entry, row=changed[-1])
    if changed:
        journal.rewrite(changed)
    return entries


class Carrier:
    def __init__(
        self, version: Version | None, graphs: Sequence[Graph], originals: Sequence[Original]
    ) -> None:
        """`graphs` are the new files', and one for a pool."""
        earlier = [version.graphs[side] for side in version.nodes.sides] if version else []
        self._earlier, self._originals = earlier, originals
        self._follower, self._carried = Follower(graphs, earlier), Carried()
        self._written: dict[Key, Key] = {}  # the journal's entities: as they were known, and are
        self._end = int(version.hashes.get(ABSORBED, 0)) if version else 0
        self._absorbed: set[Key] = set()

    def __call__(self, entries: Sequence[Entry]) -> Carried:
        entities = [entry for entry in entries if entry.row.kind == "entity"]
        for entry in entities:
            (self._add if entry.row.value else self._remove)(entry)
        for old, new in self._written.items():
            self._carried.added[new] = self._with_neighbours(old, self._carried.added[new])
        for entry in entries:
            if entry.row.kind != "entity":
                self._decide(entry)
        self._carried.entries.sort(key=lambda entry: entry.row.position)
        return self._carried

    def _remove(self, entry: Entry) -> None:
        """It stays removed, however the file's row is edited."""
        key, prints = key_in(entry.bound or entry.row), prints_in(details_in(entry.row))
        key = key if entry.side is None else (entry.side, key[1])
        if prints == [None]:  # no file ever had it
            return
        found = self._follower.find(key, prints[0]) if prints and prints[0] else self._by_id(key)
        side = found[0] if found else self._follower.home(key[0])
        self._carried.entries.append(Entry(entry.row, None, side))
        if found:
            self._carried.removed.add(found)
        elif self._in_files((side, key[1])):
            self._carried.reused.append(key[1])

    def _add(self, entry: Entry) -> None:
        """It stands until the files say something new of it."""
        old, prints = key_in(entry.bound or entry.row), prints_in(details_in(entry.row))
        new: Key | None = self._follower.home(old[0]), old[1]
        assert new
        if prints and prints[0]:
            new = self._follower.find(old, prints[0])
            new = new if new and self._follower.is_unchanged(new, prints[0]) else None
        elif self._in_files(new) and new not in self._carried.removed:
            new = None if prints else self._by_id(old)
        if new is None or not (record := record_in(entry.row)):
            self._carried.outdated.append(old[1])
            return
        if entry.bound and entry.row.position <= self._end:
            self._absorbed.add(old)
        self._written[old], self._carried.added[new] = new, record
        bound = replace(entry.row, first=str(new[0]), second=new[1])
        self._carried.entries.append(Entry(entry.row, bound))

    def _with_neighbours(self, old: Key, record: Record) -> Record:
        side, neighbours = old[0], record.neighbours
        if old in self._absorbed and (number := self._earlier[side].number(old[1])) is not None:
            neighbours = record_of(self._earlier[side], number).neighbours  # by the version's ids
        found = ((each, self._now((side, each.id))) for each in neighbours)
        return replace(record, neighbours=tuple(replace(n, id=key[1]) for n, key in found if key))

    def _decide(self, entry: Entry) -> None:
        row, prints = entry.row, prints_in(details_in(entry.row)) or [None, None]
        ends = zip(keys_in(entry.bound or row), prints, strict=True)
        found = [
            (self._now(key) if entry.bound else self._written.get(key), key, was)
            for key, was in ends
        ]
        is_raw = not entry.bound or keys_in(entry.bound) == keys_in(row)
        one, other = (
            now or (self._follower.find(key, was) if was and is_raw else None)
            for now, key, was in found
        )
        bound = None
        if (
            one
            and other
            and one != other
            and not {one, other} & (self._carried.removed - self._carried.added.keys())
        ):
            bound = replace(decision_on(one, other, row.value, row.position), details=row.details)
        else:
            shown, sign = entry.bound or row, "=" if row.value == "same" else "≠"
            self._carried.lost.append(f"{shown.first} {sign} {shown.second}")
        self._carried.entries.append(Entry(row, bound))

    def _now(self, key: Key) -> Key | None:
        """An entity of the version, or one that was added to it."""
        if not self._earlier and self._in_files(key):  # nothing says otherwise
            return key
        return self._written.get(key) or self._follower.moved(key)

    def _by_id(self, key: Key) -> Key | None:
        """For a row of format 1 whose entity no version holds, if the others kept their ids."""
        side, id = key
        rows = self._originals[side].rows["id"]
        by_number = {str(number): made for number, made in enumerate(rows, 1)}
        for ids in ({}, by_number):
            if self._follower.keeps_ids(side, ids):
                return (side, ids.get(id, id)) if self._in_files((side, ids.get(id, id))) else None
        return None

    def _in_files(self, key: Key) -> bool:
        return self._follower.graphs[key[0]].number(key[1]) is not None
