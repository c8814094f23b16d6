"""Splitting an entity off its cluster and merging two clusters, as decisions on pairs."""

from moalign.index.journal import Change
from moalign.model.errors import InputError
from moalign.model.live.changes import Key, decision_on
from moalign.model.live.clusters import MOST_MEMBERS
from moalign.model.live.overlay import Overlay


def check_pair(live: Overlay, one: Key, other: Key, field: str) -> None:
    """Raise unless the two could be the same."""
    if one == other:
        raise InputError(f'"{one[1]}" is given twice. Name two entities.', field)
    if one[0] is other[0] and not live.verdicts.duplicates[one[0]]:
        raise InputError(
            f"The {one[0]} graph was trained as one without duplicates, so two of its entities "
            f"cannot be the same. Train it with the setting duplicates={one[0]}.",
            field,
        )


def splitting(live: Overlay, key: Key) -> list[Change]:
    """Of a large cluster, the surest members stand for all."""
    mates = dict.fromkeys([*live.members(key, MOST_MEMBERS), *live.verdicts.judged(key, "same")])
    others = [other for other in mates if other != key and live.exists(other)]
    if not others:
        raise InputError(f'"{key[1]}" is alone in its cluster.', "id")
    return [decision_on(key, other, "different") for other in others]


def merging(live: Overlay, one: Key, other: Key) -> list[Change]:
    check_pair(live, one, other, "other")
    theirs = live.members(other)
    parted = [
        (key, apart)
        for key in live.members(one)
        for apart in live.verdicts.judged(key, "different")
        if apart in theirs
    ]
    return [*(decision_on(*pair, None) for pair in parted), decision_on(one, other, "same")]
