"""How decisions and added entities move the clusters around them.

The result depends on what stands in the journal and not on its order, so an undo restores all.
Training's clusters are joined by `same` and cut by `different`. Then whoever is new, or was left
alone, joins its likeliest cluster. It joins only one, and so never chains two.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from moalign.model.compute.arrays import Ints
from moalign.model.graph.beliefs import LIKELY
from moalign.model.live.changes import Key
from moalign.model.live.clustered import ClusteredOverlay, Group
from moalign.model.live.trained import Scores
from moalign.model.resolution.clustering import Constraints, cluster
from moalign.model.scoring.odds import normalised, odds_of

SEED, STAR = 100.0, -100.0  # the log-odds by which a seed is cut last, and a mere mate first
TIES = 8  # of each entity's pairs, which say where a cluster is weakest

Edge = tuple[Key, Key]


def regroup(live: ClusteredOverlay, ends: Iterable[Key]) -> None:
    """Decide afresh the clusters that a change to `ends` can move."""
    if not (keys := _affected(live, ends)):
        return
    present = [key for key in keys if live.exists(key)]
    probability = {
        key: 1.0 if key in live.added else live.trained.membership(key) for key in present
    }
    label = dict(zip(present, _constrained(live, present).tolist(), strict=True))
    members: dict[int, list[Key]] = defaultdict(list)
    for key in present:
        members[label[key]].append(key)
    for key in present:
        mates = members[label[key]]
        is_decided = any(
            label.get(other) == label[key] for other in live.verdicts.judged(key, "same")
        )
        if is_decided or (len(mates) == 1 and _was_matched(live, key)):
            probability[key] = 1.0
    for key in sorted(present, key=lambda key: (_age(live, key), key)):
        if len(members[label[key]]) == 1 and _may_choose(live, key):
            _choose(live, key, label, members, probability)

    for key in keys:
        live.groups.pop(key, None)
    for mates in filter(None, members.values()):
        group = Group(
            {key: probability[key] for key in sorted(mates, key=lambda k: (-probability[k], k))}
        )
        if (
            mates[0] in live.added
            or group.probability != live.trained.members(mates[0])
            or any(key in live.added for key in mates)
        ):
            live.groups.update(dict.fromkeys(mates, group))
            for key in mates:
                live.touch(key, above=LIKELY)


def _affected(live: ClusteredOverlay, ends: Iterable[Key]) -> list[Key]:
    """Their clusters then and now, and all that a decision or a choice could tie to those."""
    keys, whole = list(dict.fromkeys(ends)), set()
    seen = set(keys)
    for key in keys:  # it grows as we go
        ties = [*live.verdicts.judged(key, "same")]
        for cluster_of in (live.groups.get(key), live.trained.cluster(key)):
            if cluster_of and cluster_of not in whole:
                whole.add(cluster_of)
                ties += (
                    cluster_of.probability
                    if isinstance(cluster_of, Group)
                    else live.trained.members(key)
                )
        side = live.opposite(key[0])
        scores = live.rivals(key) if _is_near_change(live, key) else live.added_scores.get(key, {})
        ties += ((side, id) for id in _plausible(scores))
        keys += (new := [other for other in dict.fromkeys(ties) if other not in seen])
        seen.update(new)
    return sorted(keys)


def _is_near_change(live: ClusteredOverlay, key: Key) -> bool:
    return key in live.verdicts.by_entity or key in live.changed


def _plausible(scores: Scores) -> Scores:
    return {id: score for id, score in scores.items() if score.log_odds > 0}


def _constrained(live: ClusteredOverlay, keys: Sequence[Key]) -> Ints:
    """By key: a label that it shares with those that training or a decision joins it to."""
    number = {key: n for n, key in enumerate(keys)}

    def numbered(edges: Iterable[Edge]) -> Ints:
        pairs = [(number[a], number[b]) for a, b in edges if a in number and b in number]
        return np.array(pairs, np.int64).reshape(-1, 2)

    verdicts = live.verdicts
    same = [(key, other) for key in keys for other in verdicts.in_force(key) if key < other]
    same.sort(key=lambda edge: -verdicts.by_entity[edge[0]][edge[1]].position)
    different = [(key, other) for key in keys for other in verdicts.judged(key, "different")]
    different += (e for e in live.withdrawn if e[0] in number and not _is_likely(live, e))
    kept = _trained_edges(live, keys)
    sources = [*map(live.clean_source, keys)]
    marks = [
        [n * (own == source) for n, own in enumerate(sources, 1)] for source in {*sources} - {None}
    ]
    constraints = Constraints(
        np.array(marks, np.int64).reshape(len(marks), len(keys)).T,
        numbered(same),
        numbered(different),
    )
    pairs = numbered(kept)  # all weigh as much as can be, so only their order counts
    return cluster(pairs[:, 0], pairs[:, 1], np.full(len(pairs), SEED), constraints)


def _is_likely(live: ClusteredOverlay, edge: Edge) -> bool:
    """Whether the model would link a pair that it was trained with on trust."""
    score = live.trained.scores(edge[0]).get(edge[1][1])
    return bool(live.verdicts.between(*edge)) or (score is not None and score.log_odds > 0)


def _trained_edges(live: ClusteredOverlay, keys: Sequence[Key]) -> list[Edge]:
    """Enough pairs to hold training's clusters together, the last to be cut first.

    An entity that was judged different from many comes last, lest it take others with it.
    """
    trained, by_cluster = live.trained, defaultdict(list)
    for key in keys:
        if key not in live.changed or key in trained.seeded:  # a seed is about ids, not content
            by_cluster[trained.cluster(key)].append(key)
    by_cluster.pop(0, None)
    judged = {key: max(len(live.verdicts.judged(key, "different")), 1) for key in keys}
    weights: dict[Edge, float] = {}
    for mates in by_cluster.values():
        hub, inside = min(mates, key=lambda k: (judged[k], -trained.membership(k))), set(mates)
        weights |= {(key, hub): STAR for key in mates if key != hub}
        for key in mates if any(key in live.verdicts.by_entity for key in mates) else ():
            for id, score in trained.scores(key, TIES).items():
                if (other := (live.opposite(key[0]), id)) in inside:
                    is_seed = live.source_of(key, other) == "seed"
                    weights[key, other] = SEED if is_seed else score.log_odds
    return sorted(weights, key=lambda edge: (max(judged[edge[0]], judged[edge[1]]), -weights[edge]))


def _age(live: ClusteredOverlay, key: Key) -> int:
    return live.added[key].position if key in live.added else 0


def _was_matched(live: ClusteredOverlay, key: Key) -> bool:
    return len(live.trained.members(key, 2)) > 1


def _may_choose(live: ClusteredOverlay, key: Key) -> bool:
    return key in live.added or bool(live.verdicts.judged(key, "different"))


def _choose(
    live: ClusteredOverlay,
    key: Key,
    label: dict[Key, int],
    members: dict[int, list[Key]],
    probability: dict[Key, float],
) -> None:
    """Move an entity that is alone into the cluster that is likely its own, if there is one."""
    side = live.opposite(key[0])
    older = {
        other: score.log_odds
        for id, score in _plausible(live.candidates(key)).items()
        if (other := (side, id)) in label and _age(live, other) <= _age(live, key)
    }
    allowed = {
        own
        for own in {*map(label.get, older)}
        if own is not None and _fits(live, key, members[own])
    }
    if not (older := {other: odds for other, odds in older.items() if label[other] in allowed}):
        return
    labels = np.array([label[other] for other in older])
    shares = normalised(np.zeros(len(older), int), odds_of(np.array([*older.values()])), labels)
    best, share = int(labels[shares.argmax()]), float(shares.max())
    if share <= LIKELY:
        probability[key] = 1 - share
        return
    if len(members[best]) == 1:
        probability[members[best][0]] = share
    members[best].append(members[label[key]].pop())
    label[key], probability[key] = best, share


def _fits(live: ClusteredOverlay, key: Key, mates: Sequence[Key]) -> bool:
    """No decision, source without duplicates or identifier keeps it from them."""
    if not set(live.verdicts.judged(key, "different")).isdisjoint(mates):
        return False
    if (source := live.clean_source(key)) and source in map(live.clean_source, mates):
        return False
    own = live.identifiers(key)
    others = map(live.identifiers, mates) if any(own) else ()
    return not any(a and b and a != b for each in others for a, b in zip(own, each, strict=False))
