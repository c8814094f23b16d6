"""Linked neighbours that two entities share, and those that only one has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from moalign.model.comparison.items import MOST_ITEMS, Item, largest, shared_out
from moalign.model.comparison.protocol import (
    Compared,
    Comparison,
    Feature,
    Lesson,
    Pairs,
    Prepared,
    Sign,
    View,
)
from moalign.model.comparison.relation_alignment import RelationAlignment, Shared
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats, Ints, maxima, totals
from moalign.model.compute.sparse import Sparse
from moalign.model.features.edges import Edges
from moalign.model.features.profiles import Profiles
from moalign.model.findings import Evidence
from moalign.model.graph.beliefs import Beliefs
from moalign.model.graph.sides import Side, oriented

FAINTEST_COST = 0.02  # log-odds that are not worth the memory
WORTH_SCALE = 4  # brings one neighbour's log-odds to the size of the other features
SUREST_POINTER = 0.98  # one neighbour never settles a pair, so its logarithm stays finite
PRIOR_COST, PRIOR_NEIGHBOURS = 0.1, 0.5  # keep shares low where little could be shared
HUB_DAMPING = 0.15  # the power of an entity's degree: else hubs would be everyone's candidates
UNDOUBTED = 0.9  # a neighbour's link is mentioned as doubtful below this


@dataclass(frozen=True)
class Expectations(Prepared):
    """What a true partner should share with each entity, given its linked neighbours."""

    role_row: Ints  # by neighbour row: its role that is most often mirrored
    cost: Floats  # by neighbour row: the log-odds lost if a partner lacks it
    twin_cost: Floats  # the same, if the partner has the twin role but for someone else
    linked: Floats  # by entity: its linked neighbours
    total: Floats  # by entity: the sum of their costs
    demands: Sparse  # entity by the other graph's role: the sum of their twin costs

    @classmethod
    def of(cls, side: Side, edges: Edges, alignment: RelationAlignment, beliefs: Beliefs) -> Self:
        role_row = edges.strongest(alignment.mirrored[side][edges.role])
        role, count = edges.role[role_row], len(edges.starts) - 1
        cost = -np.log1p(-alignment.mirrored[side])[role]
        twin_cost = -np.log1p(-alignment.insists[side])[role]
        linked = beliefs.linked[side][edges.neighbour]
        some = np.flatnonzero(linked * twin_cost > FAINTEST_COST)
        demands = Sparse.of(
            edges.entity[some],
            alignment.twin[side][role[some]],
            (linked * twin_cost)[some],
            (count, alignment.counts.shape[side.other]),
        )
        return cls(
            role_row,
            cost,
            twin_cost,
            totals(edges.entity, linked, count),
            totals(edges.entity, linked * cost, count),
            demands,
        )

    def take(self, entities: slice, profiles: Profiles) -> "Expectations":
        rows = slice(*profiles.edges.starts[[entities.start, entities.stop]])
        return Expectations(
            self.role_row[rows] - profiles.edges.role_starts[rows.start],
            self.cost[rows],
            self.twin_cost[rows],
            self.linked[entities],
            self.total[entities],
            self.demands.take(entities),
        )


@dataclass(frozen=True)
class Neighbours(Comparison):
    alignment: RelationAlignment

    @classmethod
    def fitted(cls, lesson: Lesson) -> Self:
        return cls(RelationAlignment.of([side.edges for side in lesson.profiles], lesson.beliefs))

    def prepared(self, side: Side, profiles: Profiles, beliefs: Beliefs) -> dict[str, Prepared]:
        return {"neighbours": Expectations.of(side, profiles.edges, self.alignment, beliefs)}

    def telling(self, side: Side, view: View, beliefs: Beliefs) -> Sparse:
        """Entity by neighbour: how much it says to share that neighbour."""
        edges, row = view.profiles.edges, _expected(view).role_row
        size = len(beliefs.by_side[side])
        mirrored = np.sqrt(self.alignment.mirrored[side])[edges.role[row]]
        weights = mirrored * np.log1p(size / edges.fan[row])
        weights /= (np.diff(edges.starts) ** HUB_DAMPING)[edges.entity]
        return Sparse(edges.starts, edges.neighbour, weights.astype(np.float32), size)

    def compare(self, pairs: Pairs) -> Compared:
        if min(self.alignment.counts.shape) <= 2:  # a graph without relations has only ANY_ROLE
            return Compared()
        edges = [view.profiles.edges for view in pairs.views]
        shared = Shared.of(edges, self.alignment, pairs.beliefs, *pairs.ends)
        has, lacks = _features(shared, edges, pairs)
        features = {Feature(name, Sign.FOR): column for name, column in has.items()}
        features |= {Feature(name, Sign.AGAINST): column for name, column in lacks.items()}
        return Compared(features, partial(_reasons, shared, pairs))


def _expected(view: View) -> Expectations:
    expected = view.prepared["neighbours"]
    assert isinstance(expected, Expectations)
    return expected


def _features(
    shared: Shared, edges: Sequence[Edges], pairs: Pairs
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Of what each pair shares, and of what it lacks."""
    count, belief = len(pairs), shared.belief

    def total(values: Floats) -> Floats:
        return totals(shared.pair, belief * values, count)

    worth_if_linked = (shared.worth[0] + shared.worth[1]) / 2
    worth = belief * (shared.worth[0] + shared.worth[1]) / 2
    best = maxima(shared.pair, worth, count)
    second = maxima(shared.pair, worth * (worth < best[shared.pair]), count)
    common = total(np.ones(1, np.float32))
    softened = np.log1p(belief * np.expm1(worth_if_linked))
    has = {
        "shared": np.log1p(common),
        "shared_best": best / WORTH_SCALE,
        "shared_second": second / WORTH_SCALE,
        # The root of the two directions' geometric mean, so that middling neighbours add up too.
        "shared_rare": np.log1p(total((shared.points[0] * shared.points[1]) ** 0.25)),
        # Cubed, a doubtful link counts for next to nothing.
        "shared_sure": np.log1p(totals(shared.pair, worth * belief**3, count)),
        "shared_soft": np.log1p(totals(shared.pair, softened, count)),
    }
    lacks = {}
    for side in Side:
        own, entity, group = _expected(pairs.views[side]), pairs.ends[side], shared.groups[side]
        met = total(own.cost[group])
        told = pairs.completeness(side.other)
        unmet = np.maximum(own.total[entity] - met, 0) * told
        unshared = np.maximum(own.linked[entity] - common, 0) * told
        left, right = oriented(side, own.demands, edges[side.other].held)
        contradicted = np.maximum(left.dots(right, *pairs.ends) - total(own.twin_cost[group]), 0)
        has[f"{side}_worth"] = np.log1p(total(shared.worth[side]))
        has[f"{side}_points"] = np.log1p(total(-np.log1p(-SUREST_POINTER * shared.points[side])))
        has[f"{side}_met"] = np.log1p(met)
        has[f"{side}_met_share"] = met / (met + unmet + PRIOR_COST)
        has[f"{side}_shared_share"] = common / (common + unshared + PRIOR_NEIGHBOURS)
        lacks[f"{side}_unmet"] = np.log1p(unmet)
        lacks[f"{side}_unshared"] = np.log1p(unshared)
        lacks[f"{side}_contradicted"] = np.log1p(contradicted)
    return has, lacks


def _reasons(
    shared: Shared,
    pairs: Pairs,
    pair: int,
    weights: Mapping[Feature, float],
    words: Sequence[Wording],
) -> Iterator[Evidence]:
    def edge(side: Side, role_row: int, group: int) -> str:
        edges = pairs.views[side].profiles.edges
        return words[side].edge(int(edges.role[role_row]), int(edges.neighbour[group]))

    rows = np.arange(*np.searchsorted(shared.pair, [pair, pair + 1]))
    worth = shared.belief[rows] * (shared.worth[0][rows] + shared.worth[1][rows])

    def common(place: int) -> Item:
        row = rows[place]
        left, right = (edge(s, shared.role_rows[s][row], shared.groups[s][row]) for s in Side)
        doubt = f" ({shared.belief[row]:.0%} sure)" if shared.belief[row] < UNDOUBTED else ""
        return Item(
            float(worth[place]), f"Linked neighbours{doubt}: {left}, and {right}", left, right
        )

    def lacked(side: Side) -> list[Item]:
        edges, expected = pairs.views[side].profiles.edges, _expected(pairs.views[side])
        first, last = edges.starts[pairs.ends[side][pair] :][:2]
        costs = pairs.beliefs.linked[side][edges.neighbour[first:last]] * expected.cost[first:last]
        costs[shared.groups[side][rows] - first] = 0
        costs *= pairs.completeness(side.other)[pair]

        def item(place: int) -> Item:
            named = edge(side, expected.role_row[first + place], first + place)
            sentence = f"Only the {side} entity has the linked neighbour {named}"
            return Item(float(costs[place]), sentence, *oriented(side, named, None))

        return largest(costs, item, MOST_ITEMS // 2)

    gained, lost = (
        sum(weight for feature, weight in weights.items() if feature.sign is sign)
        for sign in (Sign.FOR, Sign.AGAINST)
    )
    if weights:
        yield from shared_out(
            "neighbour", gained, largest(worth, common), "linked neighbours in common"
        )
        missing = lacked(Side.LEFT) + lacked(Side.RIGHT)
        yield from shared_out("missing_neighbour", lost, missing, "unshared neighbours")
