"""Which relations correspond, and the linked neighbours that two entities have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, filled, kernel, narrow, spans, totals
from moalign.model.features.edges import ANY_ROLE, Edges
from moalign.model.graph.beliefs import LIKELY, Beliefs
from moalign.model.graph.sides import Side

DISCOUNT = 0.7  # off each count, so that a pair of rare relations cannot vouch for itself
FLOOR = 0.01  # the count of two roles that were never seen together
MOST_LINKS = 50_000  # plenty to count over
PRIOR_HITS, PRIOR_EDGES = 0.3, 2  # a role that was never tested is mirrored about one time in seven
PRIOR_CHANCES = 3  # added to a role's edges, so that a rare one says little of any other
PRIOR_MIRRORED = 2  # within one graph, a role corresponds to itself before any link shows it
SUREST = 0.99  # no edge is certain to be mirrored, or lacking it would cost without limit
USUAL_SHARED = 4  # neighbours a pair: the room that the kernel gets at first
SEARCH_RATIO = 16  # a list this many times longer is searched rather than walked


@dataclass(frozen=True)
class RelationAlignment:
    """How often an edge between linked entities is mirrored in the other graph, by role."""

    counts: Floats  # [left role, right role]
    chances: tuple[Floats, ...]  # by side and role: edges between linked entities
    mirrored: tuple[Floats, ...]  # by side and role: P(mirrored by any role)
    twin: tuple[Ints, ...]  # by side and role: the role that mirrors it most
    insists: tuple[Floats, ...]  # by side and role: P(mirrored | the partner has the twin role)

    @classmethod
    def of(cls, edges: Sequence[Edges], beliefs: Beliefs) -> Self:
        roles = [side.held.width for side in edges]
        links = beliefs.confident(LIKELY)
        sizes = len(beliefs.partners), beliefs.partners.width
        hard = Beliefs.of(links[:, 0], links[:, 1], np.ones(len(links)), sizes)
        hard = beliefs if beliefs.reflexive else hard
        links = links[:: len(links) // MOST_LINKS + 1]
        _, *groups, _ = _intersect(edges, hard, links[:, 0], links[:, 1])

        match, left_row = _role_rows(edges[0], groups[0])
        row, right_row = _role_rows(edges[1], groups[1][match])
        cells = edges[0].role[left_row[row]].astype(np.int64) * roles[1] + edges[1].role[right_row]
        counts = np.bincount(cells, minlength=roles[0] * roles[1]).astype(np.float32)
        counts = counts.reshape(roles)
        if beliefs.reflexive:
            counts += PRIOR_MIRRORED * np.eye(len(counts), dtype=np.float32)
        twins = counts.argmax(axis=1), counts.argmax(axis=0)

        chances, mirrored, insists = [], [], []
        for side in Side:
            own, count = edges[side], roles[side]
            link, group = spans(own.starts[links[:, side]], own.starts[links[:, side] + 1])
            known = hard.linked[side][own.neighbour[group]] > 0
            index, row = _role_rows(own, group[known])
            role, link = own.role[row], link[known][index]
            chance = np.bincount(role, minlength=count).astype(np.float64)
            hits = np.bincount(own.role[_role_rows(own, groups[side])[1]], minlength=count)
            theirs = edges[side.other].held.scipy()
            has_twin = theirs[links[link, side.other], twins[side][role]] if len(role) else role
            tests = totals(role, has_twin, count)
            twin_hits = counts.max(axis=side.other)
            chance[ANY_ROLE], hits[ANY_ROLE] = chance.sum(), hits.sum()
            chances.append(chance.astype(np.float32))
            rates = (hits + PRIOR_HITS) / (chance + PRIOR_EDGES)
            mirrored.append(np.minimum(rates, SUREST).astype(np.float32))
            insists.append(np.minimum(twin_hits / (tests + PRIOR_EDGES), SUREST).astype(np.float32))
        counts[ANY_ROLE] = counts.sum(axis=0)
        counts[:, ANY_ROLE] = counts.sum(axis=1)
        return cls(counts, tuple(chances), tuple(mirrored), twins, tuple(insists))


def _role_rows(edges: Edges, groups: Ints) -> tuple[Ints, Ints]:
    return spans(edges.role_starts[groups], edges.role_starts[groups + 1])


@dataclass(frozen=True)
class Shared:
    """A row for each linked neighbour that a candidate pair has in common."""

    pair: Ints
    groups: tuple[Ints, Ints]  # by side: the neighbour row
    role_rows: tuple[Ints, Ints]  # by side: the two roles that mirror each other best
    belief: Floats  # that the two neighbours are one entity
    points: tuple[Floats, Floats]  # by side: P(this pair | that side's edge), from it alone
    worth: tuple[Floats, Floats]  # the same as log-odds against chance

    @classmethod
    def of(
        cls,
        edges: Sequence[Edges],
        alignment: RelationAlignment,
        beliefs: Beliefs,
        left: Ints,
        right: Ints,
    ) -> Self:
        pair, left_group, right_group, belief = _intersect(edges, beliefs, left, right)
        left_row, right_row, forward, backward = _best_roles(
            *(edges[0].role_starts, edges[0].role, edges[0].fan),
            *(edges[1].role_starts, edges[1].role, edges[1].fan),
            left_group,
            right_group,
            alignment.counts,
            *alignment.chances,
        )
        worth = (
            np.log1p(forward * beliefs.partners.width),
            np.log1p(backward * len(beliefs.partners)),
        )
        return cls(
            pair,
            (left_group, right_group),
            (left_row, right_row),
            belief,
            (forward, backward),
            worth,
        )


def _intersect(
    edges: Sequence[Edges], beliefs: Beliefs, left: Ints, right: Ints
) -> tuple[Ints, Ints, Ints, Floats]:
    """(pair, left neighbour row, right neighbour row, belief) for the neighbours in common."""
    partners = beliefs.partners
    lists = edges[0].starts, edges[0].neighbour, edges[1].starts, edges[1].neighbour
    arrays = (*lists, partners.starts, partners.columns, partners.weights, partners.width)
    pairs = narrow(left, right)
    pair, mine, theirs, link = filled(
        lambda room: _common(*arrays, *pairs, room), USUAL_SHARED * len(left)
    )
    return pair, mine, theirs, partners.weights[link]


@kernel
def _common(
    left_starts: Ints,
    left_neighbour: Ints,
    right_starts: Ints,
    right_neighbour: Ints,
    partner_starts: Ints,
    partner: Ints,
    probability: Floats,
    right_size: int,
    left: Ints,
    right: Ints,
    room: int,
) -> tuple[int, Ints]:
    """Walks the shorter list of each pair, so a hub costs its degree once, not once a candidate."""
    rows, found = np.empty((4, room), np.int64), 0
    via = np.empty(right_size, np.int64)  # the left neighbour row that maps to a right entity
    link = np.zeros(right_size, np.int32)  # and by which belief, counted from 1
    mapped, size = np.empty(right_size, np.int64), 0
    for pair in range(len(left)):
        if pair == 0 or left[pair - 1] != left[pair]:
            for i in range(size):
                link[mapped[i]] = 0
            size = 0
            for i in range(left_starts[left[pair]], left_starts[left[pair] + 1]):
                u = left_neighbour[i]
                for k in range(partner_starts[u], partner_starts[u + 1]):
                    v = partner[k]
                    if link[v] == 0:
                        mapped[size] = v
                        size += 1
                    if link[v] == 0 or probability[k] > probability[link[v] - 1]:
                        via[v], link[v] = i, k + 1
        first, last = right_starts[right[pair]], right_starts[right[pair] + 1]
        search = last - first > SEARCH_RATIO * size
        for step in range(size if search else last - first):
            j = first + step
            if search:
                j, high = first, last - 1
                while j < high:
                    middle = (j + high) // 2
                    j, high = (
                        (middle + 1, high)
                        if right_neighbour[middle] < mapped[step]
                        else (j, middle)
                    )
                if right_neighbour[j] != mapped[step]:
                    continue
            v = right_neighbour[j]
            if link[v]:
                if found < room:
                    rows[0, found], rows[1, found], rows[2, found] = pair, via[v], j
                    rows[3, found] = link[v] - 1
                found += 1
    return found, rows


@kernel
def _best_roles(
    left_starts: Ints,
    left_role: Ints,
    left_fan: Floats,
    right_starts: Ints,
    right_role: Ints,
    right_fan: Floats,
    left_group: Ints,
    right_group: Ints,
    counts: Floats,
    left_chances: Floats,
    right_chances: Floats,
) -> tuple[Ints, Ints, Floats, Floats]:
    """P(r' | r) / fan-out in both directions, and the two roles for which their product peaks."""
    size = len(left_group)
    left_row, right_row = np.zeros(size, np.int64), np.zeros(size, np.int64)
    forward, backward = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for m in range(size):
        peak = 0.0
        for i in range(left_starts[left_group[m]], left_starts[left_group[m] + 1]):
            for j in range(right_starts[right_group[m]], right_starts[right_group[m] + 1]):
                count = max(counts[left_role[i], right_role[j]] - DISCOUNT, 0) + FLOOR
                there = min(count / (left_chances[left_role[i]] + PRIOR_CHANCES), 1) / right_fan[j]
                back = min(count / (right_chances[right_role[j]] + PRIOR_CHANCES), 1) / left_fan[i]
                forward[m], backward[m] = max(forward[m], there), max(backward[m], back)
                if there * back > peak:
                    peak, left_row[m], right_row[m] = there * back, i, j
    return left_row, right_row, forward, backward
