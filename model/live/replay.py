"""Folds the journal into an overlay. Workers agree because each folds the same rows in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from moalign.index.flat import FlatIndex
from moalign.index.journal import Change
from moalign.model.errors import InputError
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.inference.prediction import Prediction
from moalign.model.live.changes import (
    Key,
    Verdicts,
    details_in,
    ends_of,
    key_in,
    keys_in,
    pair_of,
    record_in,
)
from moalign.model.live.clustered import ClusteredOverlay
from moalign.model.live.linking import affected, links_in, relink
from moalign.model.live.model import Model
from moalign.model.live.overlay import NEGLIGIBLE, Added, Overlay, Placement
from moalign.model.live.regrouping import regroup
from moalign.model.live.trained import Trained
from moalign.model.readers.records import label_of

BATCH = 256  # entities that are encoded together


def replayed(live: Overlay, changes: Sequence[Change], known: Mapping[int, Prediction]) -> Overlay:
    """The overlay after more changes, whose ids are the version's.

    `known` holds records that were already placed, by position.
    """
    added = _added(live, changes, known)
    live = live.copy()
    judged: list[Key] = []
    for change in changes:
        if change.kind == "entity":
            key, entity = key_in(change), added.get(change.position)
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
    if isinstance(live, ClusteredOverlay):
        regroup(live, judged)
    return live


def _added(
    live: Overlay, changes: Sequence[Change], known: Mapping[int, Prediction]
) -> dict[int, Added]:
    """By position. Those without a placement by this version are encoded now, all together."""
    model, added = live.trained.model, {}
    for side in Side:
        rows = [c for c in changes if c.kind == "entity" and c.first == str(side) and c.value]
        for row in rows:
            details = details_in(row)
            stored = (
                details.get("placement") if details.get("version") == model.version.id else None
            )
            added[row.position] = added_in(
                model, row, Placement.loaded(side, stored) if stored else None
            )
        new = [row.position for row in rows if not added[row.position].placement]
        found = place_added(model, side, [added[position].record for position in new])
        placed = {**dict(zip(new, map(_usable, found), strict=True)), **known}
        for position in placed.keys() & added.keys():
            added[position] = replace(added[position], predict=partial(placed.get, position))
    return added


def added_in(model: Model, row: Change, placement: Placement | None) -> Added:
    side, record = key_in(row)[0], record_in(row)
    assert record is not None

    def predict() -> Prediction | None:
        return _usable(place_added(model, side, [record])[0])

    label = label_of(record, model.version.graphs[side])
    return Added(record, label, row.position, placement, predict)


def _usable(placed: Prediction | InputError) -> Prediction | None:
    return None if isinstance(placed, InputError) else placed


def as_trained(trained: Trained, decided: Sequence[Change] = ()) -> Overlay:
    """Before any change. The version was trained with those `decided`."""
    duplicates = trained.version.duplicates
    verdicts = Verdicts.of(decided, duplicates)
    kind = ClusteredOverlay if any(duplicates) else Overlay
    return kind(trained, verdicts, trained.absorbed, touched=set(verdicts.by_entity))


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
    batches = (records[start : start + BATCH] for start in range(0, len(records), BATCH))
    return [
        p for some in batches for p in predict_each(partial(model.predictor.predict, side), some)
    ]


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
    if not added.placement and (placed := added.predict()):
        added = replace(added, placement=live.placement(placed))
    live.added[key] = added
    if added.placement is None:
        return
    offers = live.offers(added.placement).items()
    live.added_scores[key] = {
        other: s for other, s in offers if (live.opposite(side), other) != key
    }
    for other, score in live.added_scores[key].items():
        scores = live.added_scores.get((live.opposite(side), other), {})
        live.added_scores[live.opposite(side), other] = scores | {id: score}
    live.touch(key)
    index_entity(live, key, added.placement)


def index_entity(live: Overlay, key: Key, placement: Placement) -> None:
    if key[0] not in live.indexes:
        live.indexes[key[0]] = FlatIndex(len(placement.vector))
    live.indexes[key[0]].put(key[1], placement.vector)


def _note_verdict(live: Overlay, change: Change) -> tuple[Key, Key]:
    ends = keys_in(change)
    before = live.verdicts.between(*ends)
    if before and before.value == "same" and before.position <= live.trained.absorbed:
        live.withdrawn.add(ends)
    live.verdicts.apply(change)
    for key in ends:
        live.touch(key, above=NEGLIGIBLE)
    return ends


def _only_confirms(live: Overlay, change: Change) -> bool:
    """Most verdicts agree with training's links, and can move none."""
    left, right = keys_in(change)
    if any(live.has_moved(key) for key in (left, right)):
        return False
    if change.value == "same":
        return live.together(left, right)
    return not live.together(left, right) and not (live.is_free(left) or live.is_free(right))


def _set_verdict(live: Overlay, change: Change) -> None:
    pair = change.first, change.second
    before = live.verdicts.between(*ends_of(pair))
    if not before and _only_confirms(live, change):
        _note_verdict(live, change)
        return
    group = affected(live, ends_of(pair))
    _note_verdict(live, change)
    keep = [link for link in links_in(live, group) if link != pair]
    if before:  # what the model made of the old verdict goes with it; newcomers keep their place
        keep = [link for link in keep if any(end in live.added for end in ends_of(link))]
    relink(live, group, keep)
