"""Where each token stands in the sequence: its position codes (3.1.2) and its mask (Eq. 5).

The sequence is the entity, [cls] and the type, then for each modality its neighbours or values,
then its relations or attributes.
"""

import torch
from torch import Tensor

from moalign.model.encoder.tokens import Batch

HEAD = 3  # the entity, [cls] and the type
MODALITY_CODES = {"n": 1, "t": 2, "v": 3}
TYPE_CODE = 4


def pairs(tokens: Tensor, batch: Batch) -> dict[str, Tensor]:
    """By modality, [a; v] of Eq. 3-4: the sum of each triple's two tokens."""
    sizes = [triples.name.shape[1] for triples in batch.triples.values() for _ in range(2)]
    parts = torch.split(tokens, [HEAD, *sizes], 1)
    return {key: parts[2 * n + 1] + parts[2 * n + 2] for n, key in enumerate(batch.triples)}


def position_codes(batch: Batch) -> tuple[Tensor, Tensor]:
    """The modality and structure code of each row. Neighbour n has 2n, its relation 2n + 1."""
    modality, structure = [1, 1, TYPE_CODE], [1, 1, 1]
    for key, triples in batch.triples.items():
        size = triples.name.shape[1]
        modality += [MODALITY_CODES[key]] * 2 * size
        even = range(2, 2 * size + 1, 2)
        structure += [*even, *(n + 1 for n in even)] if key == "n" else [1] * 2 * size
    codes = torch.tensor([modality, structure]).to(batch.type.device, non_blocking=True)
    return codes[0], codes[1]


def attention_mask(batch: Batch, modifiable: bool) -> Tensor:
    """Eq. 5, as [batch, rows, rows]: true between tokens of one triple, or of one type.

    The entity is in every triple, and [cls] and the type speak for it. Without `modifiable`,
    only padding is masked.
    """
    size, device = len(batch.type), batch.type.device
    head = torch.zeros(size, HEAD, dtype=torch.long, device=device)
    real, kind, triple, count = [head == 0], [head], [head[0]], 1
    for triples in batch.triples.values():
        numbers = torch.arange(count, count + triples.name.shape[1], device=device)
        real += [triples.name > 0] * 2
        kind += [triples.type + 1, -triples.name]  # a relation's type is that relation
        triple += [numbers] * 2
        count += len(numbers)
    visible = torch.cat(real, 1)[:, None, :]
    if not modifiable:
        return visible
    types, of = torch.cat(kind, 1).int(), torch.cat(triple)
    same_triple = (of[:, None] == of) | (of[:, None] == 0) | (of == 0)
    return ((types[:, :, None] == types[:, None, :]) | same_triple) & visible
