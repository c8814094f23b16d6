"""Correlation clustering: two groups merge only if all the evidence between them says so."""

from dataclasses import dataclass, field

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, kernel, offsets

STRONGEST_FOR, STRONGEST_AGAINST = 8.0, 1.0
"""The most log-odds that one pair adds. A garbled copy is far from most of its own cluster, so a
pair counts less against than for."""
UNSEEN, MOST_EXPECTED = 0.3, 16  # blocking found nothing in such a pair; nor can it offer them all
SAME, DIFFERENT = 1e9, -1e15  # no evidence outweighs the first, and nothing the second
PASSES = 2  # a merge that was refused may succeed once both groups have grown


def no_pairs() -> Ints:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Constraints:
    """What no evidence can overrule. It holds through any chain of entities."""

    marks: Ints
    """[entity, kind]: a cluster has one mark of each kind. 0 is none."""
    same: Ints = field(default_factory=no_pairs)
    """[pairs, 2]. They overrule marks. Where `different` forbids a chain, the first ones hold."""
    different: Ints = field(default_factory=no_pairs)


def cluster(one: Ints, other: Ints, log_odds: Floats, constraints: Constraints) -> Ints:
    """By entity: its cluster, named by one of its members. Each pair is given once."""
    same, different = constraints.same, constraints.different
    one, other = (
        np.r_[ends, same[:, n], different[:, n]].astype(np.int32)
        for n, ends in enumerate((one, other))
    )
    weights = np.r_[
        np.clip(log_odds, -STRONGEST_AGAINST, STRONGEST_FOR),
        np.full(len(same), SAME),
        np.full(len(different), DIFFERENT),
    ]
    likely = np.flatnonzero(log_odds > 0)
    order = np.r_[
        len(log_odds) + np.arange(len(same)), likely[np.argsort(-log_odds[likely], kind="stable")]
    ]
    entity = np.r_[one, other]
    rows = np.argsort(entity, kind="stable")
    starts, marks = offsets(entity, len(constraints.marks)), constraints.marks.astype(np.int64)
    partner, weight = np.r_[other, one][rows], weights[rows % max(len(weights), 1)]
    return _merged(one[order], other[order], len(same), starts, partner, weight, marks)


@kernel
def _merged(
    one: Ints, other: Ints, forced: int, starts: Ints, partner: Ints, weight: Floats, given: Ints
) -> Ints:
    """Tries the pairs in turn. Only the smaller group's pairs are read, so a merge is cheap."""
    count, marks = len(given), given.copy()
    root, following, size = np.arange(count), np.arange(count), np.ones(count, np.int64)
    refused = np.full((count, 2), -1)  # the last group that each could not join, and their size
    for step in range(PASSES * len(one)):
        row = step % len(one)
        small, large = root[one[row]], root[other[row]]
        if (size[small], small) > (size[large], large):
            small, large = large, small
        joint = size[small] + size[large]
        if small == large or (refused[small, 0] == large and refused[small, 1] == joint):
            continue
        total, seen, member = 0.0, 0, small
        for _ in range(size[small]):
            for at in range(starts[member], starts[member + 1]):
                if root[partner[at]] == large:
                    total, seen = total + weight[at], seen + 1
            member = following[member]
        total -= UNSEEN * max(min(size[small] * size[large], MOST_EXPECTED) - seen, 0)
        for kind in range(marks.shape[1] if row >= forced else 0):
            mine, theirs = marks[small, kind], marks[large, kind]
            if mine != 0 and theirs != 0 and mine != theirs:
                total = DIFFERENT
        if total <= 0:
            refused[small, 0], refused[small, 1] = large, joint
            continue
        for _ in range(size[small]):
            root[member], member = large, following[member]
        following[small], following[large] = following[large], following[small]
        size[large] = joint
        for kind in range(marks.shape[1]):
            marks[large, kind] = marks[large, kind] or marks[small, kind]
    return root
