"""Hands the encoder what the comparisons have learned from the links."""

import numpy as np

from moalign.model.comparison.attribute_alignment import AttributeAlignment
from moalign.model.comparison.comparer import Comparer
from moalign.model.comparison.neighbours import Neighbours
from moalign.model.comparison.types import Types
from moalign.model.comparison.values import Values
from moalign.model.compute.arrays import Floats, Ints, firsts
from moalign.model.encoder.anchors import anchor_codes
from moalign.model.encoder.grounding import Grounding
from moalign.model.encoder.scales import Scales, random_waves
from moalign.model.features.edges import codes
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.training.task import Task

INFERRED_TYPE_BITS = 4  # sixteen types: enough for the mask to part people, places and works


def ground(task: Task, comparer: Comparer, links: Ints) -> tuple[Grounding, list[Floats]]:
    """Also gives, by side, each entity's own anchor code."""
    settings, edges = task.settings, [side.edges for side in task.profiles]
    mirrored, kinds = comparer[Neighbours].alignment.mirrored, comparer[Types].axes
    attributes = comparer[Values].alignment
    strength, linked, types = [], [], []
    for side in Side:
        weights = np.sqrt(mirrored[side][edges[side].role] / edges[side].fan)
        strength.append(weights[edges[side].strongest(weights)])
        linked.append(np.isin(np.arange(task.sizes[side]), links[:, side]).astype(np.float32))
        kind = kinds[side](task.profiles[side].signature)
        types.append(_types(task.graphs[side], kind) * settings.types)
    shared = links if settings.anchors else None
    content, own = anchor_codes(edges, strength, shared, settings.width, settings.seed)
    grounding = Grounding(
        content=tuple(content),
        linked=tuple(linked),
        types=tuple(types),
        mirrored=mirrored,
        kinds=kinds,
        scales=_scales(attributes, settings.width, settings.seed),
        priority=tuple(_priority(attributes, side) for side in Side),
        places=tuple(side.attribute_places for side in task.vocabulary.signatures),
    )
    return grounding, own


def _priority(rules: AttributeAlignment, side: Side) -> Floats:
    priority = np.full(rules.table.shape[side], -len(rules.left), np.float32)
    np.maximum.at(priority, (rules.left, rules.right)[side], -np.arange(len(rules.left)))
    return priority


def _scales(rules: AttributeAlignment, width: int, seed: int) -> Scales:
    rank = tuple(np.full(size, -1) for size in rules.table.shape)
    scale, shift = (tuple(np.zeros(size) for size in rules.table.shape) for _ in range(2))
    for n in np.flatnonzero(rules.numeric):  # the most telling first
        a, b = rules.left[n], rules.right[n]
        if rank[0][a] < 0 and rank[1][b] < 0:
            rank[1][b], scale[1][b] = n, 1
        if rank[0][a] < 0:
            rank[0][a], scale[0][a] = rank[1][b], rules.scale[n] * scale[1][b]
            shift[0][a] = rules.shift[n] * scale[1][b] + shift[1][b]
        elif rank[1][b] < 0:
            rank[1][b], scale[1][b] = rank[0][a], scale[0][a] / rules.scale[n]
            shift[1][b] = shift[0][a] - rules.shift[n] * scale[1][b]
    waves = random_waves(rules.table.shape[1], width, seed)
    return Scales(rank, scale, shift, rules.right, rules.value_starts, rules.values, waves)


def _types(graph: Graph, kind: Floats) -> Ints:
    """An entity's first given type, or else the orthant of its kind's leading axes."""
    signs = kind[:, :INFERRED_TYPE_BITS] > 0
    types: Ints = signs @ 2 ** np.arange(signs.shape[1])
    entity = graph.types["entity"].to_numpy()
    first = firsts(entity)
    types[entity[first]] = 2**INFERRED_TYPE_BITS + codes(graph.types["type"])[first]
    return types
