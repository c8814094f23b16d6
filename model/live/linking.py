"""How one change moves the links around it, where each entity has one partner at most.

A decision comes first, then a link from training, then one made since. Whoever is left free,
and no longer has the choices that training saw, is rescored on its own candidates.
"""

from collections.abc import Iterable, Sequence
from heapq import nlargest

import numpy as np

from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.sides import Side
from moalign.model.live.changes import Key, Pair, ends_of, pair_of
from moalign.model.live.overlay import NEGLIGIBLE, Overlay
from moalign.model.live.trained import Scores
from moalign.model.resolution.assignment import propagate

RIVALS = 5  # the most candidates that a change is followed to, which bounds its cost
FAINT = -16.0  # log-odds that change no rival's probability in single precision


def affected(live: Overlay, ends: Sequence[Key]) -> list[Key]:
    """The entities whose links a change to `ends` can move: they, their rivals, and partners."""
    group = list(ends)
    for key in ends:
        group += [(key[0].other, id) for id in _plausible(live.rivals(key, 0))]
    seen = dict.fromkeys(group)
    for key in (group := list(seen)):  # it grows as we go
        for other in ((key[0].other, id) for id in _tied_to(live, key)):
            if other not in seen:
                seen[other] = None
                group.append(other)
    return group


def relink(
    live: Overlay, group: Sequence[Key], keep: Iterable[Pair], first: Key | None = None
) -> None:
    """Decide the group's links afresh. Those in `keep` stay, unless something outranks them.

    The free entities choose in turn: `first`, the added ones by age, and then the rest.
    """
    for key in group:
        if key in live.added or live.trained.number(key) is not None:
            live.partners[key] = None
        else:
            live.partners.pop(key, None)
    present = [key for key in group if live.exists(key)]
    for side, id in present:
        if side is Side.LEFT and (partner := _firm_partner(live, id)) is not None:
            _link(live, (id, partner))
    kept: set[Key] = set()
    for pair in keep:
        if all(live.exists(end) and live.is_free(end) for end in ends_of(pair)):
            _link(live, pair)
            kept.update(ends_of(pair))

    live.touched.update(group)
    for key in (key for key in present if key not in kept):
        for id in live.rivals(key, FAINT):
            if (key[0].other, id) not in kept:
                live.rescored.pop(pair_of(key, id), None)

    def turn(key: Key) -> tuple[bool, float]:
        return key != first, live.added[key].position if key in live.added else np.inf

    for key in sorted(present, key=turn):
        if live.partner(key) is None and _is_disturbed(live, key):
            _choose(live, key, is_new=key == first)


def links_in(live: Overlay, group: Iterable[Key]) -> list[Pair]:
    lefts = (key for key in group if key[0] is Side.LEFT)
    return [(key[1], partner) for key in lefts if (partner := live.partner(key)) is not None]


def _plausible(scores: Scores) -> list[str]:
    """The candidates that are likelier than no match; no other can be accepted."""
    best = nlargest(RIVALS, scores, key=lambda id: scores[id].log_odds)
    return [id for id in best if scores[id].log_odds > 0]


def _tied_to(live: Overlay, key: Key) -> list[str]:
    ties = [live.partner(key), live.trained.partner(key), *live.verdicts.named(key, "same")]
    return [id for id in ties if id is not None]


def _firm_partner(live: Overlay, id: str) -> str | None:
    """A left entity's partner by a decision, or else by training if that link still stands."""
    if decided := live.decided((Side.LEFT, id)):
        return decided[0]
    if (partner := live.trained.partner((Side.LEFT, id))) is None:
        return None
    pair = id, partner
    left, right = ends_of(pair)
    is_replaced = left in live.changed or right in live.changed
    overruled = (
        (left, right) in live.withdrawn
        or partner in live.verdicts.named(left, "different")
        or not live.exists(right)
        or bool(live.decided(right))
        or (is_replaced and pair not in live.trained.seeds)  # a seed is about ids, not content
    )
    return None if overruled else partner


def _link(live: Overlay, pair: Pair) -> None:
    left, right = ends_of(pair)
    live.partners[left] = pair[1]
    if live.partner(right) in (None, pair[0]) or live.trained.partner(right) == pair[0]:
        live.partners[right] = pair[0]


def _is_disturbed(live: Overlay, key: Key) -> bool:
    """Whether an entity without a partner has other choices than training gave it."""
    if key in live.added or live.trained.partner(key) is not None:
        return True
    rivals = _plausible(_open_to(live, key, 0))
    keys = ((key[0].other, id) for id in rivals)
    return rivals != _plausible(live.trained.scores(key, above=0)) or any(map(live.has_moved, keys))


def _open_to(live: Overlay, key: Key, above: float) -> Scores:
    """Its candidates, but for one whose `same` was taken back: training never weighed that."""
    found = live.candidates(key, above=above)
    if not live.withdrawn or key in live.added:
        return found
    return {id: s for id, s in found.items() if ends_of(pair_of(key, id)) not in live.withdrawn}


def _contenders(live: Overlay, key: Key) -> dict[Pair, float]:
    """The log-odds of the pairs still open to an entity.

    An added entity may duplicate one that is linked, so taken candidates compete for it too.
    """
    side, is_added = key[0].other, key in live.added
    return {
        pair_of(key, id): live.claim(
            (side, id), score, live.added[key].placement if is_added else None
        )
        for id, score in _open_to(live, key, FAINT).items()
        if is_added or live.is_free((side, id))
    }


def _rescore(live: Overlay, key: Key) -> dict[Pair, float]:
    own = _contenders(live, key)
    if not own:
        return {}
    pairs = dict(own)
    if key not in live.added:  # others may want its candidates more
        for id in _plausible(_open_to(live, key, 0)):
            if pair_of(key, id) in own:
                pairs |= _contenders(live, (key[0].other, id))
    left, right = (_numbered(ids) for ids in zip(*pairs, strict=True))
    log_odds = np.array(list(pairs.values()))
    shares = propagate(left, right, log_odds).tolist()
    probability = dict(zip(own, shares, strict=False))  # its own pairs come first
    for id, first in live.rivals(key, FAINT).items():
        pair = pair_of(key, id)
        if pair in own and max(probability[pair], first.probability) > NEGLIGIBLE:
            live.rescored[pair] = probability[pair]
            live.touched.add((key[0].other, id))
        elif pair in own:
            live.rescored.pop(pair, None)
    return probability


def _choose(live: Overlay, key: Key, is_new: bool) -> None:
    """Link a free entity to its best candidate, if that is likely and free too."""
    if is_new and key not in live.verdicts.by_entity:  # it has just been scored
        probability = {pair_of(key, id): s.probability for id, s in live.scores(key).items()}
    else:
        probability = _rescore(live, key)
    best = max(probability, key=probability.__getitem__, default=None)
    if best and probability[best] > LIKELY and all(live.is_free(end) for end in ends_of(best)):
        _link(live, best)


def _numbered(ids: Iterable[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(id, len(numbers)) for id in ids])
