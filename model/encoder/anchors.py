"""A neighbour's content: random codes that linked entities share, spread over two hops."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from moalign.model.compute.arrays import Floats, Ints, unit
from moalign.model.features.edges import Edges
from moalign.model.graph.sides import Side

HOP_WEIGHTS = (0.5, 0.5)  # together, the surroundings weigh as much as an entity's own code
LEAST_DEGREE = 0.1  # added to each, since some entities have no neighbour
BLOCK = 50_000  # rows at a time, since a copy of them all can take gigabytes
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
    joined = scipy.sparse.csr_array((weights * damping[tails], (heads, tails)), (count, count))

    spread = np.zeros((count, width), np.float32)
    rng = np.random.default_rng(seed)
    spread[np.searchsorted(used, coded)] = unit(rng.standard_normal((len(coded), width), "f4"))
    codes, content = spread.astype(np.float16), spread.copy()
    parts = [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]
    for weight in HOP_WEIGHTS:
        spread = joined @ spread
        for rows in parts:
            spread[rows] = unit(spread[rows])
        mean = spread.sum(axis=0) / sum(sizes)
        for rows in parts:
            reached = spread[rows].any(axis=1, keepdims=True)
            content[rows] += weight * unit(spread[rows] - mean * reached)
    del spread
    content = np.concatenate([unit(content[rows]).astype(np.float16) for rows in parts])
    return [content[rows] for rows in nodes], [codes[rows] for rows in nodes]


def surroundings(edges: Edges, anchors: Ints, codes: Floats, entities: Ints) -> Floats:
    """Vectors of some `entities`, from the `codes` of the `anchors` alone. Nothing is learned.

    Side by side are the codes one hop away, those two hops away, the entity's kind, and its
    neighbours' kinds. A kind is the mean code of the anchors that hold the same roles.
    """
    degree, held = np.diff(edges.starts), edges.held.scipy()
    weights = (np.maximum(degree, 1) ** -HUB_DAMPING).astype(np.float32)[edges.neighbour]
    near = scipy.sparse.csr_array((weights, edges.neighbour, edges.starts), (len(degree),) * 2)
    own = np.zeros((len(degree), codes.shape[1]), np.float32)
    own[anchors] = codes
    content, kinds = unit(unit(near @ own) + own), unit(held @ unit(held.T @ own))

    def vectors(rows: Ints) -> Floats:
        around, code = near[rows], own[rows]
        parts = [around @ own, around @ content, kinds[rows], around @ kinds]
        # The echo of its own code would vouch for an anchor's link.
        parts = [unit(part - code * (part * code).sum(axis=1, keepdims=True)) for part in parts]
        return unit(np.concatenate(parts, axis=1)).astype(np.float16)

    return np.concatenate([*map(vectors, np.array_split(entities, len(entities) // BLOCK + 1))])
