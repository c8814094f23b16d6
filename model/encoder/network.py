"""MoAlign: a sequence of tokens in, the entity and [cls] context embeddings out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from moalign.model.encoder.layers import (
    DAMPING,
    TYPE_WIDTH,
    FeedForward,
    SelfAttention,
    Stage,
    quiet,
)
from moalign.model.encoder.sequence import TYPE_CODE, attention_mask, pairs, position_codes
from moalign.model.encoder.tokens import LAMBDA, MODALITIES, TRAITS, Batch
from moalign.model.settings import Settings

# The scales that these start at: small, so that an untrained network is the mean of its content.
ROW_START, LABEL_START, TRAIT_START = 0.2, 0.1, 0.3


class Layer(nn.Module):
    """Hierarchical modifiable self-attention (3.2), then Eq. 6."""

    def __init__(self, settings: Settings, last: bool) -> None:
        super().__init__()
        self.whole_sequence, self.last = settings.whole_sequence, last
        self.order = list(settings.order) if settings.hierarchy else [MODALITIES]
        self.self_attention = SelfAttention(settings) if settings.self_attention else None
        widths = settings.role_width, settings.width
        self.lift = nn.Identity() if self.whole_sequence else quiet(*widths)
        self.stages = nn.ModuleDict({key: Stage(settings) for key in self.order})
        self.feed_forward = FeedForward(settings)
        self.norm = nn.LayerNorm(settings.width, elementwise_affine=not last)

    def forward(
        self, rows: Tensor, tokens: Tensor, batch: Batch, mask: Tensor, type: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`rows` holds the entity and [cls]: [batch, 2, width]. `tokens` is the whole sequence."""
        if self.whole_sequence:
            tokens = torch.cat([rows, tokens[:, 2:]], 1)
        state, previous = rows, tokens
        if self.self_attention:
            attended = self.self_attention(tokens, mask, type)  # Eq. 5, 8
            state, tokens = state + self.lift(attended[:, :2]), tokens + attended
        triples = pairs(tokens, batch)
        for stage in self.order:  # Eq. 2-4
            if parts := self._attended(stage, triples, batch):
                state = state + self.stages[stage](state, *parts, type)
        if self.whole_sequence and not self.last:
            tokens = self.norm(previous + self.feed_forward(tokens, type))
        return self.norm(rows + self.feed_forward(state, type)), tokens  # Eq. 6, 9

    def _attended(self, stage: str, triples: dict[str, Tensor], batch: Batch) -> list[Tensor]:
        """The keys, values and presence of the stage's triples, if it has any."""
        parts = [
            (triples[key], triples[key] if self.whole_sequence else given.content, given.name > 0)
            for key, given in batch.triples.items()
            if key in stage
        ]
        return [torch.cat(p, 1) if len(p) > 1 else p[0] for p in zip(*parts, strict=True)]


class MoAlign(nn.Module):
    """`names` counts the relations and attributes of both graphs."""

    def __init__(self, settings: Settings, names: int, type_features: int) -> None:
        super().__init__()
        self.settings = settings
        width, role_width = settings.width, settings.role_width
        self.type_embedding = nn.Linear(type_features, TYPE_WIDTH)
        self.rows = quiet(TYPE_WIDTH, 2 * width, ROW_START)
        self.label = nn.Parameter(torch.full((2, 1), LABEL_START))
        self.head = quiet(TYPE_WIDTH, 3 * role_width)
        self.traits = nn.ModuleDict(
            {key: quiet(TRAITS, role_width, TRAIT_START) for key in MODALITIES}
        )
        self.names = nn.Embedding(names, role_width)
        self.modality = nn.Embedding(TYPE_CODE + 1, role_width)
        self.structure = nn.Embedding(2 * settings.neighbours + 2, role_width)
        for table in (self.names, self.modality, self.structure):
            nn.init.normal_(table.weight, std=LAMBDA)
        self.layers = nn.ModuleList(
            Layer(settings, last=n == settings.layers - 1) for n in range(settings.layers)
        )

    def forward(self, batch: Batch) -> Tensor:
        """[batch, 2, width]: the entity and context embeddings, each of length 1."""
        type = self.type_embedding(batch.type * self.settings.types)
        rows = self.rows(type).unflatten(1, (2, -1)) / DAMPING + self.label * batch.label[:, None]
        tokens, mask = self.embed(batch, type), attention_mask(batch, self.settings.mask)
        if self.settings.whole_sequence:
            rows = rows + tokens[:, :2]
        for layer in self.layers:
            rows, tokens = layer(rows, tokens, batch, mask, type)
        return functional.normalize(rows.float(), dim=-1)

    def embed(self, batch: Batch, type: Tensor) -> Tensor:
        """Section 3.1: [batch, sequence, role width]."""
        parts = [self.head(type).unflatten(1, (3, -1))]
        for modality, triples in batch.triples.items():
            value = self.traits[modality](triples.traits)
            parts += [
                value + triples.content if self.settings.whole_sequence else value,
                self.names(triples.name),
            ]
        modality_codes, structure_codes = position_codes(batch)
        positions = self.modality(modality_codes) * self.settings.modality_positions
        positions = positions + self.structure(structure_codes) * self.settings.structure_positions
        tokens: Tensor = torch.cat(parts, 1) + positions
        return tokens
