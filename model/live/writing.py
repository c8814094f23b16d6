"""Rows for the journal: whose they are, what they are about, and what they may override."""

from collections.abc import Sequence
from dataclasses import replace

from moalign.index.journal import Change, Journal
from moalign.model.features.content import cache_keys
from moalign.model.graph.record import Record
from moalign.model.live.changes import (
    Details,
    Key,
    decision_in,
    details_in,
    dump_record,
    keys_in,
    with_details,
)
from moalign.model.live.errors import ConflictError, NotFoundError
from moalign.model.live.fingerprints import Fingerprint, fingerprint
from moalign.model.live.ledger import Ledger
from moalign.model.live.overlay import Overlay, Placement
from moalign.model.live.results import Author
from moalign.model.readers.records import graph_of

ANYONE = Author()


def entity_row(
    live: Overlay, ledger: Ledger, key: Key, record: Record | None, placement: Placement | None
) -> Change:
    """Its fingerprint is that of the file's row that it overrules, if there is one."""
    version, number = live.trained.version, live.trained.number(key)
    details: Details = {"version": version.id, "prints": [None]}
    if key in ledger.written:
        details["prints"] = details_in(ledger.written[key]).get("prints", [None])
    elif number is not None:
        details["prints"] = [fingerprint(version.graphs[key[0]], number).sketched()]
    if number is not None:
        details["cached"] = cache_keys(version.graphs[key[0]], number)
    if placement:
        details["placement"] = placement.dumped()
    value = None if record is None else dump_record(record)
    return with_details(Change(0, "entity", str(key[0]), key[1], value), details)


def signed(live: Overlay, decisions: Sequence[Change], author: Author) -> list[Change]:
    """With their details. Raises if one would override a verdict that the author has not seen."""
    overridden = {old.position: old for new in decisions for old in _overridden(live, new)}
    if unseen := [old for old in overridden.values() if not _knows(author, old)]:
        raise conflict(live, unseen)
    rows = []
    for row in decisions:
        details: Details = {
            "by": author.name,
            **details_in(row),
            "version": live.trained.version.id,
        }
        details["prints"] = [_print(live, key) for key in keys_in(row)]
        if before := live.verdicts.between(*keys_in(row)):
            details["replaces"] = before.position
        rows.append(with_details(row, details))
    return rows


def reverting(live: Overlay, journal: Journal, revision: int, by: str | None) -> Change:
    """The row that puts a pair back as it was before that change, under its first author."""
    own = journal.at(revision)
    if not own or not own.first or own.kind == "entity" or details_in(own).get("by") != by:
        raise NotFoundError(f"Revision {revision} is no decision of yours.", "revision")
    details = details_in(own)
    current = next((c for c in live.verdicts.standing() if c.position == revision), None)
    if current is None and (own.value or details.get("version") != live.trained.version.id):
        if newer := live.verdicts.between(*keys_in(own)):
            if details_in(newer).get("made") != revision:
                raise conflict(live, [newer])
            current = newer  # it was replaced, and then restored
        else:
            raise NotFoundError("That decision has been undone since.", "revision")
    current = current or own
    if not (before := journal.at(details.get("replaces", 0))):
        return replace(current, value=None, details=None)
    old = details_in(before)
    restored: Details = {"by": old.get("by"), "made": old.get("made", before.position)}
    return with_details(replace(current, value=before.value), restored)


def conflict(live: Overlay, changes: Sequence[Change]) -> ConflictError:
    is_pooled = live.trained.version.pool is not None
    found = [decision_in(change, is_pooled, live.is_replaced(change)) for change in changes]
    first = found[0]
    return ConflictError(
        f'{first.by or "Someone"} has decided that "{first.left}" and "{first.right}" are '
        f"{'the same' if first.verdict == 'same' else 'different'}, so nothing was changed. To "
        f"overrule that, send it again with seen={max(each.revision for each in found)}.",
        found,
    )


def _knows(author: Author, change: Change) -> bool:
    details = details_in(change)
    if author.seen is None:
        return details.get("by") == author.name
    return details.get("made", change.position) <= author.seen


def _overridden(live: Overlay, new: Change) -> list[Change]:
    """The other verdict on its pair, and each `same` that a `same` would displace."""
    ends, verdicts = keys_in(new), live.verdicts
    found = [old] if (old := verdicts.between(*ends)) and old.value != new.value else []
    for key, partner in (ends, ends[::-1]) if new.value == "same" else ():
        if key[0] is not partner[0] and not verdicts.duplicates[partner[0]]:
            rivals = (each for each in verdicts.in_force(key) if each[0] is partner[0])
            found += [verdicts.by_entity[key][each] for each in rivals if each != partner]
    return found


def _print(live: Overlay, key: Key) -> Fingerprint | None:
    graph = live.trained.version.graphs[key[0]]
    if key in live.added:
        return fingerprint(graph_of([live.added[key].record], graph)[0], 0).sketched()
    number = live.trained.number(key)
    return None if number is None else fingerprint(graph, number).sketched()
