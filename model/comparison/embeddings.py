"""The cosine of the MoAlign encoder's vectors, once it has been trained."""

from moalign.model.comparison.similarity import Similarity


class Embeddings(Similarity):
    MEASURES, QUOTED, HAS_HUBS = ("encoder",), "encoder", False
    NEUTRAL = 0.4  # about a near stranger's
    KIND, SENTENCE = "context", "Their embeddings are {} alike"
