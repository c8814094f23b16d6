"""Attention and the feed-forward network, each with its type prefix (sections 3.2 and 3.3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from moalign.model.settings import Settings

TYPE_WIDTH = 64  # of the type embedding: a little wider than its features
DAMPING = 4  # of the type's and the rows' part in attention, so that it starts nearly even
GAIN_PACE = 3  # a stage's gain is one number, and must move far in few steps
HEAD_WIDTH = 32  # of self-attention
MASKED = -1e4  # m of Eq. 8


class Square(nn.Module):
    """A learned matrix that starts at `start` and moves slowly.

    Content is already comparable across graphs. Starting from matrices that pass it on unchanged
    lets a few dozen steps do, and a few thousand seeds cannot afford a fast dense matrix.
    """

    start: Tensor
    PACE = 0.03  # of the other weights' rate

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.register_buffer("start", start, persistent=False)
        self.change: nn.Parameter | None = nn.Parameter(torch.zeros_like(start))

    def forward(self) -> Tensor:
        return self.start if self.change is None else self.start.add(self.change, alpha=self.PACE)

    def settle(self) -> None:
        """Add the change in for good: for one entity, the sum costs more than the product."""
        self.start, self.change = self().detach(), None


def quiet(inputs: int, outputs: int, scale: float = 0.1) -> nn.Linear:
    """A linear layer that starts with little to say."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight *= scale
        layer.bias.zero_()
    return layer


class Prefix(nn.Module):
    """The type embedding as `length` extra keys and values: p of Eq. 7, Φ of Eq. 9."""

    def __init__(self, length: int, key_width: int, value_width: int) -> None:
        super().__init__()
        self.widths = [key_width, value_width]
        self.project = quiet(TYPE_WIDTH, length * (key_width + value_width)) if length else None

    def forward(self, type: Tensor) -> tuple[Tensor, ...]:
        """Keys and values, as [batch, length, width]."""
        vectors = self.project(type) / DAMPING if self.project else type[:, :0]
        length = vectors.shape[1] // sum(self.widths)
        return tuple(vectors.view(len(type), length, sum(self.widths)).split(self.widths, -1))


def split(vectors: Tensor, heads: int) -> Tensor:
    """[batch, rows, width] as [batch, head, rows, width / heads]."""
    return torch.unflatten(vectors, -1, (heads, vectors.shape[-1] // heads)).transpose(1, 2)


class SelfAttention(nn.Module):
    """Eq. 7-8 over the whole sequence, under the mask of Eq. 5."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.role_width
        self.heads = settings.heads if width >= settings.heads * HEAD_WIDTH else 1
        self.query_key_value = nn.Linear(width, 3 * width)
        self.prefix = Prefix(settings.prefix_length * settings.attention_prefix, width, width)
        self.output = quiet(width, width)

    def forward(self, tokens: Tensor, mask: Tensor, type: Tensor) -> Tensor:
        query, key, value = self.query_key_value(tokens).chunk(3, -1)
        prefix_key, prefix_value = self.prefix(type)
        key, value = torch.cat([key, prefix_key], 1), torch.cat([value, prefix_value], 1)
        mask = functional.pad(mask, (0, prefix_key.shape[1]), value=True)
        query, key, value = (split(part, self.heads) for part in (query, key, value))
        heads = functional.scaled_dot_product_attention(query, key, value, mask[:, None])
        attended: Tensor = self.output(heads.transpose(1, 2).flatten(2))
        return attended


class Stage(nn.Module):
    """One of Eq. 2-4, by Eq. 7-8: the entity and [cls] rows attend to one modality."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, role_width, self.heads = settings.width, settings.role_width, settings.heads
        self.query = quiet(width, role_width)
        self.key = nn.Linear(role_width, role_width, bias=False)
        self.value, self.output = Square(torch.eye(width)), Square(torch.eye(width))
        self.prefix = Prefix(settings.prefix_length * settings.attention_prefix, role_width, width)
        self.gain = nn.Parameter(torch.zeros(2, 1))
        nn.init.ones_(self.query.bias)

    def forward(
        self, rows: Tensor, keys: Tensor, values: Tensor, real: Tensor, type: Tensor
    ) -> Tensor:
        """`rows`: [batch, 2, width]. `keys` are roles and `values` content, by triple."""
        batch, triples, width = values.shape
        prefix_key, prefix_value = self.prefix(type)
        query = split(self.query(rows / DAMPING), self.heads)
        key = split(torch.cat([self.key(keys), prefix_key], 1), self.heads)
        m = functional.pad(torch.where(real, 0.0, MASKED), (0, prefix_key.shape[1]))
        weights = ((query @ key.mT + m[:, None, None]) / query.shape[-1] ** 0.5).softmax(-1)
        # (weights · V) · Wv equals weights · (V · Wv), and multiplies 2 rows instead of all.
        pooled = weights[..., :triples].flatten(1, 2).to(values.dtype) @ values
        value = self.value().view(width, self.heads, -1)
        heads = torch.einsum("bhrd,dhk->bhrk", pooled.view(batch, self.heads, 2, width), value)
        heads = heads + weights[..., triples:] @ split(prefix_value, self.heads)
        attended: Tensor = heads.transpose(1, 2).flatten(2) @ self.output()
        return attended * (GAIN_PACE * self.gain).exp() * real.any(1)[:, None, None]


class FeedForward(nn.Module):
    """Eq. 9. It starts as the identity, since gelu(x) - gelu(-x) = x."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        both_signs = torch.cat([torch.eye(width), -torch.eye(width)], 1)
        self.keys, self.values = Square(both_signs), Square(both_signs.T.contiguous())
        self.prefix = Prefix(settings.prefix_length * settings.feed_forward_prefix, width, width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, rows: Tensor, type: Tensor) -> Tensor:
        prefix_key, prefix_value = self.prefix(type)
        memories = self.dropout(functional.gelu(rows @ self.keys())) @ self.values()
        output: Tensor = memories + functional.gelu(rows @ prefix_key.mT) @ prefix_value
        return output
