"""A neighbour's content: random codes that linked entities share, spread over two hops."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from moalign.index.disk import Pile, release_pages, stacked
from moalign.model.compute.arrays import Floats, Ints, slices, unit
from moalign.model.compute.dense import present, weighted_sums
from moalign.model.compute.sparse import Sparse
from moalign.model.compute.tensors import halved, tensor
from moalign.model.features.edges import Edges
from moalign.model.graph.sides import Side

HOP_WEIGHTS = (0.5, 0.5)  # together, the surroundings weigh as much as an entity's own code
LEAST_DEGREE = 0.1  # added to each, since some entities have no neighbour
BLOCK = 4096  # rows at a time
HUB_DAMPING = 0.25  # the power of its degree by which a neighbour says less


def anchor_codes(
    edges: Sequence[Edges], strength: Sequence[Floats], links: Ints | None, width: int, seed: int
) -> tuple[list[Floats], list[Floats]]:
    """By side: every entity's content, and its own code (zero unless it is linked).

    The two graphs are joined at the links. `strength` weighs each neighbour row. Without
    `links`, every entity has a code of its own, as in an embedding table before training.
    """
    sizes = [len(side.starts) - 1 for side in edges]
    nodes = [np.arange(sizes[0]), sizes[0] + np.arange(sizes[1])]
    coded = np.arange(sum(sizes)) if links is None else links[:, 0]
    if links is not None:
        nodes[1][links[:, 1]] = links[:, 0]
    used, numbers = np.unique(np.concatenate(nodes), return_inverse=True)
    nodes, count = np.split(numbers, [sizes[0]]), len(used)
    heads = np.concatenate([nodes[s][edges[s].entity] for s in Side])
    tails = np.concatenate([nodes[s][edges[s].neighbour] for s in Side])
    weights = np.concatenate(strength).astype(np.float32)
    damping = (np.bincount(heads, weights, count) + LEAST_DEGREE).astype(np.float32) ** -0.5
    joined = Sparse.of(heads, tails, weights * damping[tails], (count, count))
    del heads, tails

    rng = np.random.default_rng(seed)
    drawn = (
        rng.standard_normal((s.stop - s.start, width), "f4") for s in slices(len(coded), BLOCK)
    )
    codes = stacked(chain((halved(unit(block)) for block in drawn), [np.zeros((1, width), "f2")]))
    code = np.full(count, -1, np.int32)  # by node: its row of the codes
    code[np.searchsorted(used, coded)] = np.arange(len(coded))
    hops = [_hop(replace(joined, columns=code[joined.columns]), codes, sum(sizes))]
    while len(hops) < len(HOP_WEIGHTS):
        hops.append(_hop(joined, hops[-1][0], sum(sizes)))

    def content(rows: Ints) -> Floats:
        total = tensor(codes[code[rows]]).numpy()
        for weight, (spread, mean) in zip(HOP_WEIGHTS, hops, strict=True):
            own = spread[rows]
            total += weight * unit(tensor(own).numpy() - mean * present(own)[:, None])
        return halved(unit(total))

    return (
        [_by_blocks(content, rows) for rows in nodes],
        [_by_blocks(codes.__getitem__, code[rows]) for rows in nodes],
    )


def _hop(near: Sparse, vectors: Floats, entities: int) -> tuple[Floats, Floats]:
    """By node, the direction of its neighbours' sum; and the mean of those over the `entities`."""
    pile, total = Pile(), np.zeros(vectors.shape[1], np.float32)
    for span in slices(len(near), BLOCK):
        block = unit(weighted_sums(near.take(span), vectors))
        total += block.sum(axis=0)
        pile.add(halved(block))
    release_pages()
    return pile.array(), total / entities


def _by_blocks(vectors: Callable[[Ints], Floats], rows: Ints) -> Floats:
    whole = stacked(vectors(rows[span]) for span in slices(len(rows), BLOCK))
    release_pages()
    return whole


def surroundings(edges: Edges, anchors: Ints, codes: Floats, entities: Ints) -> Floats:
    """Vectors of some `entities`, from the `codes` of the `anchors` alone. Nothing is learned.

    Side by side are the codes one hop away, those two hops away, the entity's kind, and its
    neighbours' kinds. A kind is the mean code of the anchors that hold the same roles.
    """
    degree, everyone = np.diff(edges.starts), np.arange(len(edges.starts) - 1)
    weights = (np.maximum(degree, 1) ** -HUB_DAMPING).astype(np.float32)[edges.neighbour]
    near = Sparse(edges.starts, edges.neighbour, weights, len(degree))
    code = np.full(len(degree), -1, np.int32)  # by entity: its row of the codes
    code[anchors] = np.arange(len(anchors))
    by_role = halved(unit(edges.held.take(anchors).scipy().T @ codes))
    codes = halved(np.pad(codes, ((0, 1), (0, 0))))
    coded = replace(near, columns=code[near.columns])

    def own(rows: Ints) -> Floats:
        return tensor(codes[code[rows]]).numpy()

    def nearby(rows: Ints) -> Floats:
        return weighted_sums(coded.take(rows), codes)

    content = _by_blocks(lambda rows: halved(unit(unit(nearby(rows)) + own(rows))), everyone)
    kinds = _by_blocks(
        lambda rows: halved(unit(weighted_sums(edges.held.take(rows), by_role))), everyone
    )

    def vectors(rows: Ints) -> Floats:
        around, echo = near.take(rows), own(rows)
        parts = [nearby(rows), weighted_sums(around, content), tensor(kinds[rows]).numpy()]
        parts.append(weighted_sums(around, kinds))
        # The echo of its own code would vouch for an anchor's link.
        parts = [unit(part - echo * (part * echo).sum(axis=1, keepdims=True)) for part in parts]
        return halved(unit(np.concatenate(parts, axis=1)))

    return _by_blocks(vectors, entities)
