"""A neighbour's content: random codes that linked entities share, spread over two hops."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from model.arrays import Floats, Ints, unit
from model.features.edges import Edges
from model.graph.graph import Side

HOP_WEIGHTS = (0.5, 0.5)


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
    heads = np.concatenate([nodes[s][edges[s].entity] for s in Side])
    tails = np.concatenate([nodes[s][edges[s].neighbour] for s in Side])
    weights = np.concatenate(strength).astype(np.float32)
    damping = (np.bincount(heads, weights, sum(sizes)) + 0.1).astype(np.float32) ** -0.5
    shape = (sum(sizes), sum(sizes))
    joined = scipy.sparse.csr_array((weights * damping[tails], (heads, tails)), shape)

    codes = np.zeros((sum(sizes), width), np.float32)
    rng = np.random.default_rng(seed)
    codes[coded] = unit(rng.standard_normal((len(coded), width), np.float32))
    content, spread = codes.copy(), codes
    for weight in HOP_WEIGHTS:
        spread = unit(joined @ spread)
        content += weight * unit(spread - spread.mean(axis=0) * spread.any(axis=1, keepdims=True))
    content, codes = unit(content).astype(np.float16), codes.astype(np.float16)
    return [content[rows] for rows in nodes], [codes[rows] for rows in nodes]
