"""Evidence from neighbours: linked ones that two entities share, and those that one lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model.arrays import Floats, Ints, filled, kernel, maxima, narrow, spans, totals
from model.features.edges import ANY_ROLE, Edges
from model.graph.graph import Side
from model.matching.beliefs import Beliefs
from model.sparse import Sparse

DISCOUNT = 0.7  # off each count, so that a pair of rare relations cannot vouch for itself
FLOOR = 0.01  # the count of two roles that were never seen together
MOST_LINKS = 50_000  # plenty to count over


@dataclass(frozen=True)
class Mirrors:
    """How often an edge between linked entities is mirrored in the other graph, by role."""

    counts: Floats  # [left role, right role]
    chances: tuple[Floats, ...]  # by side and role: edges between linked entities
    mirrored: tuple[Floats, ...]  # by side and role: P(mirrored by any role)
    twin: tuple[Ints, ...]  # by side and role: the role that mirrors it most
    insists: tuple[Floats, ...]  # by side and role: P(mirrored | the partner has the twin role)

    @classmethod
    def of(cls, edges: Sequence[Edges], beliefs: Beliefs) -> Self:
        roles = [side.held.width for side in edges]
        links = beliefs.confident(0.5)
        sizes = len(beliefs.partners), beliefs.partners.width
        hard = Beliefs.of(links[:, 0], links[:, 1], np.ones(len(links)), sizes)
        links = links[:: len(links) // MOST_LINKS + 1]
        _, *groups, _ = _intersect(edges, hard, links[:, 0], links[:, 1])

        match, left_row = _role_rows(edges[0], groups[0])
        row, right_row = _role_rows(edges[1], groups[1][match])
        cells = edges[0].role[left_row[row]].astype(np.int64) * roles[1] + edges[1].role[right_row]
        counts = np.bincount(cells, minlength=roles[0] * roles[1]).astype(np.float32)
        counts = counts.reshape(roles)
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
            mirrored.append(np.minimum((hits + 0.3) / (chance + 2), 0.99).astype(np.float32))
            insists.append(np.minimum(twin_hits / (tests + 2), 0.99).astype(np.float32))
        counts[ANY_ROLE] = counts.sum(axis=0)
        counts[:, ANY_ROLE] = counts.sum(axis=1)
        return cls(counts, tuple(chances), tuple(mirrored), twins, tuple(insists))


def _role_rows(edges: Edges, groups: Ints) -> tuple[Ints, Ints]:
    return spans(edges.role_starts[groups], edges.role_starts[groups + 1])


@dataclass(frozen=True)
class Expectations:
    """What a true partner should share with each entity, given its linked neighbours."""

    role_row: Ints  # by neighbour row: its role that is most often mirrored
    cost: Floats  # by neighbour row: the log-odds lost if a partner lacks it
    twin_cost: Floats  # the same, if the partner has the twin role but for someone else
    linked: Floats  # by entity: its linked neighbours
    total: Floats  # by entity: the sum of their costs
    demands: Sparse  # entity by the other graph's role: the sum of their twin costs

    @classmethod
    def of(cls, side: Side, edges: Edges, mirrors: Mirrors, beliefs: Beliefs) -> Self:
        role_row = edges.strongest(mirrors.mirrored[side][edges.role])
        role, count = edges.role[role_row], len(edges.starts) - 1
        cost = -np.log1p(-mirrors.mirrored[side])[role]
        twin_cost = -np.log1p(-mirrors.insists[side])[role]
        linked = beliefs.linked[side][edges.neighbour]
        some = np.flatnonzero(linked * twin_cost > 0.02)
        demands = Sparse.of(
            edges.entity[some],
            mirrors.twin[side][role[some]],
            (linked * twin_cost)[some],
            (count, mirrors.counts.shape[side.other]),
        )
        return cls(
            role_row,
            cost,
            twin_cost,
            totals(edges.entity, linked, count),
            totals(edges.entity, linked * cost, count),
            demands,
        )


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
        cls, edges: Sequence[Edges], mirrors: Mirrors, beliefs: Beliefs, left: Ints, right: Ints
    ) -> Self:
        pair, left_group, right_group, belief = _intersect(edges, beliefs, left, right)
        left_row, right_row, forward, backward = _best_roles(
            *(edges[0].role_starts, edges[0].role, edges[0].fan),
            *(edges[1].role_starts, edges[1].role, edges[1].fan),
            left_group,
            right_group,
            mirrors.counts,
            *mirrors.chances,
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


def neighbour_evidence(
    shared: Shared,
    edges: Sequence[Edges],
    expected: Sequence[Expectations],
    pairs: tuple[Ints, Ints],
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The features of what each pair shares, and of what it lacks."""
    count, p = len(pairs[0]), shared.belief

    def total(values: Floats) -> Floats:
        return totals(shared.pair, p * values, count)

    worth = p * (shared.worth[0] + shared.worth[1]) / 2
    best = maxima(shared.pair, worth, count)
    common = total(np.ones(1, np.float32))
    has = {
        "shared": np.log1p(common),
        "shared_best": best / 4,
        "shared_second": maxima(shared.pair, worth * (worth < best[shared.pair]), count) / 4,
        "shared_rare": np.log1p(total((shared.points[0] * shared.points[1]) ** 0.25)),
        "shared_sure": np.log1p(totals(shared.pair, worth * p**3, count)),
        "shared_soft": np.log1p(
            totals(
                shared.pair, np.log1p(p * np.expm1((shared.worth[0] + shared.worth[1]) / 2)), count
            )
        ),
    }
    lacks = {}
    for side in Side:
        own, entity, group = expected[side], pairs[side], shared.groups[side]
        met = total(own.cost[group])
        unmet = np.maximum(own.total[entity] - met, 0)
        if side is Side.LEFT:
            demanded = own.demands.dots(edges[1].held, *pairs)
        else:
            demanded = edges[0].held.dots(own.demands, *pairs)
        has[f"{side}_worth"] = np.log1p(total(shared.worth[side]))
        has[f"{side}_points"] = np.log1p(total(-np.log1p(-0.98 * shared.points[side])))
        has[f"{side}_met"] = np.log1p(met)
        has[f"{side}_met_share"] = met / (met + unmet + 0.1)
        has[f"{side}_shared_share"] = np.minimum(common / (own.linked[entity] + 0.5), 1)
        lacks[f"{side}_unmet"] = np.log1p(unmet)
        lacks[f"{side}_unshared"] = np.log1p(np.maximum(own.linked[entity] - common, 0))
        lacks[f"{side}_contradicted"] = np.log1p(
            np.maximum(demanded - total(own.twin_cost[group]), 0)
        )
    return has, lacks


def _intersect(
    edges: Sequence[Edges], beliefs: Beliefs, left: Ints, right: Ints
) -> tuple[Ints, Ints, Ints, Floats]:
    """(pair, left neighbour row, right neighbour row, belief) for the neighbours in common."""
    partners = beliefs.partners
    lists = edges[0].starts, edges[0].neighbour, edges[1].starts, edges[1].neighbour
    arrays = (*lists, partners.starts, partners.columns, partners.weights, partners.width)
    pairs = narrow(left, right)
    pair, mine, theirs, link = filled(lambda room: _common(*arrays, *pairs, room), 4 * len(left))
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
        search = last - first > 16 * size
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
                there = min(count / (left_chances[left_role[i]] + 3), 1) / right_fan[j]
                back = min(count / (right_chances[right_role[j]] + 3), 1) / left_fan[i]
                forward[m], backward[m] = max(forward[m], there), max(backward[m], back)
                if there * back > peak:
                    peak, left_row[m], right_row[m] = there * back, i, j
    return left_row, right_row, forward, backward
