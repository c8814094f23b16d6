"""The two embeddings that an index vector holds."""

from moalign.model.compute.arrays import Floats, unit


def embeddings(vectors: Floats) -> Floats:
    """Index vectors as [..., 2, width]: the entity and context embeddings, each of length 1."""
    return unit(vectors.reshape(*vectors.shape[:-1], 2, vectors.shape[-1] // 2))
