"""The encoder's input: each entity's sequence of section 3.1, by modality."""

from dataclasses import dataclass

from torch import Tensor

MODALITIES = "nvt"  # neighbours, visual attributes, textual attributes
TRAITS = 4
LAMBDA = 0.02
"""Of Eq. 1: the spread that BERT's word vectors start with. Content is held in units of it."""


@dataclass(frozen=True)
class Triples:
    """One modality's (neighbour, relation) or (value, attribute) pairs, each two tokens."""

    content: Tensor  # [batch, triples, width]: the neighbour or value
    name: Tensor  # [batch, triples]: the relation or attribute; 0 pads
    traits: Tensor  # [batch, triples, TRAITS]: rarity and the like
    type: Tensor  # [batch, triples]: the neighbour's or value's type, T(i) of Eq. 5


@dataclass(frozen=True)
class Batch:
    """Entities of either graph, known or new. Nothing in it names the entity itself."""

    type: Tensor  # [batch, type features]
    label: Tensor  # [batch, width]: the content of its name
    triples: dict[str, Triples]  # by modality; an empty one is left out


def standardise(vectors: Tensor) -> Tensor:
    """Eq. 1."""
    centred = vectors - vectors.mean(-1, keepdim=True)
    return centred / centred.std(-1, keepdim=True, correction=0).clamp(min=1e-8) * LAMBDA
