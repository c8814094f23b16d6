"""Takes entities out of a bundle for good: its versions, its journal, and the vector cache."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from moalign.index.bundle import all_versions, journal_path, rewrite_versions
from moalign.index.journal import Change, Journal
from moalign.index.schema import DERIVED, Contents
from moalign.model.errors import InputError
from moalign.model.features.content import cache_keys
from moalign.model.features.pretrained.cache import forget
from moalign.model.graph.sides import Side
from moalign.model.inference.storage import load, owned_part
from moalign.model.inference.subset import without
from moalign.model.inference.version import Version
from moalign.model.live.carrying import standing
from moalign.model.live.changes import (
    Details,
    Key,
    details_in,
    dump_record,
    key_in,
    keys_in,
    prints_in,
    record_in,
    with_details,
)
from moalign.model.live.errors import NotFoundError
from moalign.model.live.fingerprints import Fingerprint, fingerprint, hashed
from moalign.model.live.following import ERASED, Follower
from moalign.model.live.ledger import Entry, Ledger, ledger_of


@dataclass(frozen=True)
class Target:
    """An entity under each id and content that it has had."""

    key: Key
    prints: frozenset[Fingerprint]


def erase(bundle: Path, ids: Sequence[str], side: Side | None) -> int:
    """Gives the number of decisions that went with them. Run again, it finishes a killed run."""
    versions = [load(bundle, id) for id in all_versions(bundle)]
    with closing(Journal(journal_path(bundle))) as journal:
        standing(journal, versions, journal.end())  # rows of format 1 get their fingerprints
        rows = journal.after(0, -1)[0]
        targets = [_target(id, side, versions, rows) for id in dict.fromkeys(ids)]
        ledgers = {version.id: Ledger(version, journal) for version in versions}
        held = {version.id: _held(version, targets, ledgers[version.id]) for version in versions}
        about = _rows_about(targets, rows, held, ledgers)

        cached = [key for row in about.values() for key in details_in(row).get("cached", ())]
        for version in versions:
            for own, id in held[version.id]:
                cached += cache_keys(version.graphs[own], version.graphs[own].numbers([id])[0])
        forget(set(cached))
        journal.extend([_tombstone(t.key, was) for t in targets for was in t.prints])
        gone = {target.key for target in targets}.union(*held.values())

        def changed(id: str) -> Contents:
            version = next(each for each in versions if each.id == id)
            kept = (e for e in ledgers[id].entries if e.row.position not in about)
            version = replace(without(version, held[id]), ledger=ledger_of([*kept]))
            contents = owned_part(version)
            return replace(contents, manifest={**contents.manifest, DERIVED: None})

        journal.rewrite(
            [_blank(row) if row.position in about else _scrubbed(row, gone) for row in rows]
        )
        rewrite_versions(bundle, changed)  # last: until then, they say who the targets are
    return len({(row.first, row.second) for row in about.values() if row.kind != "entity"})


def _target(
    id: str, side: Side | None, versions: Sequence[Version], rows: Sequence[Change]
) -> Target:
    """By the newest that knows the id: the current version, the journal, or an older version."""
    current = versions[0]
    sides = current.nodes.sides if side is None or current.pool else (side,)
    spellings = [id, *(current.pool.spellings(id) if current.pool else ())]
    keys = [(own, each) for own in sides for each in spellings]

    def in_version(version: Version) -> dict[Key, Fingerprint | None]:
        numbers = ((key, version.graphs[key[0]].number(key[1])) for key in keys)
        return {k: fingerprint(version.graphs[k[0]], n) for k, n in numbers if n is not None}

    written = {
        key_in(row): (prints_in(details_in(row)) or [None])[0]
        for row in rows
        if row.kind == "entity" and row.first and key_in(row) in keys
    }
    sources = [in_version(current), written, *map(in_version, versions[1:])]
    if not (found := next(filter(None, sources), None)):
        raise NotFoundError(f'"{id}" is nowhere in this bundle, so nothing was erased.', "id")
    if len(found) > 1:
        raise InputError(f'Several graphs have "{id}". Give --graph, or write SOURCE:ID.', "graph")
    ((key, was),) = found.items()
    return Target(key, frozenset(filter(None, (was, written.get(key)))))


def _held(version: Version, targets: Sequence[Target], ledger: Ledger) -> set[Key]:
    """The targets, by that version's ids."""
    follower = Follower([version.graphs[side] for side in version.nodes.sides])
    found = {follower.find(target.key, was) for target in targets for was in target.prints}
    return {*filter(None, found), *(t.key for t in targets if t.key in ledger.written)}


def _rows_about(
    targets: Sequence[Target],
    rows: Sequence[Change],
    held: dict[str, set[Key]],
    ledgers: dict[str, Ledger],
) -> dict[int, Change]:
    """By position. A row that is older than any version is known by its fingerprints."""
    digests = {was.digest for target in targets for was in target.prints}
    names = {(t.key, was.name) for t in targets for was in t.prints}
    keys, filed = {t.key for t in targets}, {t.key for t in targets if t.prints}

    def ends(row: Change) -> Sequence[Key]:
        return [key_in(row)] if row.kind == "entity" else keys_in(row)

    def is_about(row: Change) -> bool:
        prints = prints_in(details := details_in(row)) or [None, None]
        known = held.get(details.get("version", ""), set())
        return any(
            key in known
            or (key in keys and (was is None or (key, was.name) in names or key not in filed))
            or (was is not None and was.digest in digests and details.get("version") not in held)
            for key, was in zip(ends(row), prints, strict=False)
        )

    found = {
        row.position: row
        for row in rows
        if row.first and not row.second.startswith(ERASED) and is_about(row)
    }
    for id, ledger in ledgers.items():
        bound: list[Entry] = [e for e in ledger.entries if e.bound and held[id] & {*ends(e.bound)}]
        found |= {entry.row.position: entry.row for entry in bound}
    return found


def _tombstone(key: Key, was: Fingerprint) -> Change:
    """It keeps the entity out of later trainings on the same files, by hashes alone."""
    row = Change(0, "entity", str(key[0]), ERASED + hashed(key[1]), None)
    return with_details(row, {"prints": [was._replace(words=())]})


def _blank(row: Change) -> Change:
    """Its position stays, since a version may name it."""
    return Change(row.position, row.kind, "", "", None)


def _scrubbed(row: Change, gone: set[Key]) -> Change:
    """Another entity's row names its candidates, and perhaps its neighbours."""
    details: Details = details_in(row)
    if row.kind != "entity" or not (record := record_in(row)):
        return row
    details.pop("placement", None)
    kept = tuple(n for n in record.neighbours if (key_in(row)[0], n.id) not in gone)
    return with_details(replace(row, value=dump_record(replace(record, neighbours=kept))), details)
