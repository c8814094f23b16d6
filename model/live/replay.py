"""Folds the journal into an overlay. Workers agree because each folds the same rows in order."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from moalign.index.flat import FlatIndex
from moalign.index.journal import Change
from moalign.model.errors import InputError
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Prediction
from moalign.model.live.changes import Key, Verdicts, ends_of, keys_in, pair_of, record_in
from moalign.model.live.clustered import ClusteredOverlay
from moalign.model.live.linking import affected, links_in, relink
from moalign.model.live.model import Model
from moalign.model.live.overlay import NEGLIGIBLE, Added, Overlay
from moalign.model.live.regrouping import regroup
from moalign.model.live.results import SIDES
from moalign.model.live.trained import Trained
from moalign.model.readers.records import label_of


def replayed(live: Overlay, changes: Sequence[Change], known: Mapping[int, Prediction]) -> Overlay:
    """The overlay after more changes. `known` holds records already placed, by position."""
    version = live.trained.version
    added = {}
    for side in Side:
        entities = (c for c in changes if c.kind == "entity" and c.first == str(side))
        records = {c.position: record for c in entities if (record := record_in(c))}
        new = {position: record for position, record in records.items() if position not in known}
        placed = dict(
            zip(new, place_added(live.trained.model, side, list(new.values())), strict=True)
        )
        for position, record in records.items():
            found = known.get(position) or placed[position]
            usable = None if isinstance(found, InputError) else found
            added[position] = Added(
                record, label_of(record, version.graphs[side]), usable, position
            )

    live = live.copy()
    judged: list[Key] = []
    for change in changes:
        if change.kind == "entity":
            key, entity = (SIDES[change.first], change.second), added.get(change.position)
            if isinstance(live, ClusteredOverlay):
                regroup(live, judged)  # the newcomer is scored among the clusters as they stand
                judged = []
                _set_member(live, key, entity)
            else:
                _set_entity(live, key, entity)
        elif isinstance(live, ClusteredOverlay):
            judged += _note_verdict(live, change)
        elif change.kind == "decision":  # any other waits for the next training
            _set_verdict(live, change)
        live.position = change.position
    if isinstance(live, ClusteredOverlay):
        regroup(live, judged)
    return live


def as_trained(model: Model, absorbed: int = 0, decided: Sequence[Change] = ()) -> Overlay:
    """Before any change. The version was trained with those `decided`, up to `absorbed`."""
    duplicates = model.version.duplicates
    verdicts = Verdicts.of(decided, duplicates)
    kind = ClusteredOverlay if any(duplicates) else Overlay
    return kind(Trained(model, absorbed), verdicts, absorbed, touched=set(verdicts.by_entity))


def predict_each(
    predict: Callable[[Sequence[Record]], list[Prediction]], records: Sequence[Record]
) -> list[Prediction | InputError]:
    """Place records as one batch, halving it around any that cannot be used."""
    try:
        return list(predict(records))
    except InputError as error:
        if len(records) == 1:
            return [error]
    middle = len(records) // 2
    return predict_each(predict, records[:middle]) + predict_each(predict, records[middle:])


def place_added(
    model: Model, side: Side, records: Sequence[Record]
) -> list[Prediction | InputError]:
    """An added entity is none of those that its graph has, so no namesake speaks for it."""
    return predict_each(partial(model.predictor.predict, side), records) if records else []


def _set_entity(live: Overlay, key: Key, added: Added | None) -> None:
    before = affected(live, [key])
    _forget(live, key)
    if added:
        if (partner := live.partner(key)) is not None:  # its own partner is not taken, for it
            live.partners[key[0].other, partner] = None
        _insert(live, key, added)
    group = list(dict.fromkeys([*affected(live, [key]), *before]))
    links = links_in(live, group)
    # A replaced entity chooses before those who waited, so that an edit does not cost its link.
    relink(live, group, keep=[pair for pair in links if key not in ends_of(pair)], first=key)


def _set_member(live: ClusteredOverlay, key: Key, added: Added | None) -> None:
    near = [key, *((live.opposite(key[0]), id) for id in live.added_scores.get(key, ()))]
    _forget(live, key)
    regroup(live, near)
    if added:
        _insert(live, key, added)
        regroup(live, [key])


def _forget(live: Overlay, key: Key) -> None:
    side, id = key
    opposite = live.opposite(side)
    live.touch(key)
    for other in live.rivals(key):
        live.rescored.pop(pair_of(key, other), None)
    for other in live.added_scores.pop(key, {}):
        scores = live.added_scores.pop((opposite, other))
        if len(scores) > 1:
            live.added_scores[opposite, other] = {n: s for n, s in scores.items() if n != id}
    if live.added.pop(key, None) and side in live.indexes:
        live.indexes[side].discard(id)
    if live.trained.number(key) is not None:
        live.changed.add(key)


def _insert(live: Overlay, key: Key, added: Added) -> None:
    side, id = key
    live.added[key] = added
    if added.placed is None:
        return
    live.added_scores[key] = live.offers(added.placed)
    for other, score in live.added_scores[key].items():
        scores = live.added_scores.get((live.opposite(side), other), {})
        live.added_scores[live.opposite(side), other] = scores | {id: score}
    live.touch(key)
    if side not in live.indexes:
        live.indexes[side] = FlatIndex(len(added.placed.vector))
    live.indexes[side].put(id, added.placed.vector)


def _note_verdict(live: Overlay, change: Change) -> tuple[Key, Key]:
    ends = keys_in(change)
    before = live.verdicts.between(*ends)
    if before and before.value == "same" and before.position <= live.trained.absorbed:
        live.withdrawn.add(ends)
    live.verdicts.apply(change)
    for key in ends:
        live.touch(key, above=NEGLIGIBLE)
    return ends


def _set_verdict(live: Overlay, change: Change) -> None:
    pair = change.first, change.second
    group = affected(live, ends_of(pair))
    before = live.verdicts.between(*ends_of(pair))
    _note_verdict(live, change)
    keep = [link for link in links_in(live, group) if link != pair]
    if before:  # what the model made of the old verdict goes with it; newcomers keep their place
        keep = [link for link in keep if any(end in live.added for end in ends_of(link))]
    relink(live, group, keep)
