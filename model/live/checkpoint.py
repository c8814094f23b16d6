"""An overlay on disk, so that opening a bundle need not replay its whole journal.

It is derived: a checkpoint that is missing, damaged or of other code is passed over.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import orjson

from moalign.index.journal import OWNER_AND_GROUP, Change
from moalign.model.graph.sides import Side
from moalign.model.inference.revision import STAGES, revision
from moalign.model.live.changes import Key, key_in
from moalign.model.live.clustered import ClusteredOverlay, Group
from moalign.model.live.overlay import Overlay, Placement
from moalign.model.live.replay import added_in, index_entity

BY_NUMBER = tuple(Side)


def save(live: Overlay, path: Path) -> None:
    """Without the verdicts and records, which the journal has."""
    placed = {key: each.placement for key, each in live.added.items() if each.placement}
    groups = dict.fromkeys(live.groups.values()) if isinstance(live, ClusteredOverlay) else ()
    state = {
        "stamp": _stamp(live),
        "position": live.position,
        "changed": [*live.changed],
        "touched": [*live.touched],
        "withdrawn": [*live.withdrawn],
        "partners": [*live.partners.items()],
        "rescored": [*live.rescored.items()],
        "placed": [
            (key, replace(each, scores=live.added_scores.get(key, {})).dumped())
            for key, each in placed.items()
        ],
        "groups": [[*group.probability.items()] for group in groups],
    }
    with (
        suppress(OSError),
        NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}", delete=False) as file,
    ):
        try:
            file.write(orjson.dumps(state, default=list))
            file.flush()
            os.fchmod(file.fileno(), OWNER_AND_GROUP)
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def read(live: Overlay, path: Path) -> dict[str, Any] | None:
    """The state that was saved for that overlay's version."""
    with suppress(OSError, ValueError):
        state: dict[str, Any] = orjson.loads(path.read_bytes())
        return state if state["stamp"] == _stamp(live) else None
    return None


def restored(live: Overlay, state: dict[str, Any], changes: Sequence[Change]) -> Overlay:
    """`live` is as trained, and `changes` are all those up to the state's position."""
    live = replace(
        live,
        position=state["position"],
        changed={*map(_key, state["changed"])},
        touched={*map(_key, state["touched"])},
        withdrawn={(_key(one), _key(other)) for one, other in state["withdrawn"]},
        partners={_key(key): partner for key, partner in state["partners"]},
        rescored={(left, right): value for (left, right), value in state["rescored"]},
    )
    entities: dict[Key, Change] = {}
    for change in changes:
        if change.kind == "entity":
            entities.pop(key_in(change), None)  # the order is that of their last writing
            entities[key_in(change)] = change
        elif change.kind == "decision" or isinstance(live, ClusteredOverlay):
            live.verdicts.apply(change)
    placed = {_key(key): Placement.loaded(_key(key)[0], each) for key, each in state["placed"]}
    for key, change in entities.items():
        if change.value:
            live.added[key] = added_in(live.trained.model, change, placed.get(key))
    for key, placement in placed.items():
        index_entity(live, key, placement)
        live.added_scores[key] = placement.scores
    for (side, id), placement in placed.items():
        for other, score in placement.scores.items():
            live.added_scores.setdefault((live.opposite(side), other), {})[id] = score
    if isinstance(live, ClusteredOverlay):
        for members in state["groups"]:
            group = Group({_key(key): probability for key, probability in members})
            live.groups.update(dict.fromkeys(group.probability, group))
    return live


def _key(stored: Sequence[Any]) -> Key:
    return BY_NUMBER[stored[0]], stored[1]


def _stamp(live: Overlay) -> str:
    return f"{live.trained.version.id} {live.trained.absorbed} {revision((*STAGES, 'live'))}"
