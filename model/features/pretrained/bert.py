"""A plain BERT on torch's own layers. Through transformers, loading it takes seconds longer."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

PLAIN: dict[str, dict[str, object]] = {
    "config.json": {
        "architectures": ["BertModel"],
        "hidden_act": "gelu",
        "position_embedding_type": "absolute",
    },
    # With any other class, transformers has its own say in the tokens.
    "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"},
}
LAYER_PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def is_plain_bert(folder: Path) -> bool:
    files = (*PLAIN, "tokenizer.json", "model.safetensors")
    return all((folder / name).exists() for name in files) and all(
        wanted.items() <= json.loads((folder / name).read_bytes()).items()
        for name, wanted in PLAIN.items()
    )


class Bert(nn.Module):
    def __init__(self, folder: Path, max_tokens: int, dtype: torch.dtype) -> None:
        super().__init__()
        config = json.loads((folder / "config.json").read_bytes())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(max_tokens, config["max_position_embeddings"]))
        saved = load_file(folder / "model.safetensors")
        # Mostly words: they stay in the mapped file, and only those that occur are ever read.
        self.words, positions, types = (
            saved[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        self.positions, self.dtype = positions + types[0], dtype
        self.norm = saved["embeddings.LayerNorm.weight"], saved["embeddings.LayerNorm.bias"]
        self.epsilon = config["layer_norm_eps"]
        self.layers = nn.Sequential()
        for number in range(config["num_hidden_layers"]):
            layer = nn.TransformerEncoderLayer(
                config["hidden_size"],
                config["num_attention_heads"],
                config["intermediate_size"],
                activation="gelu",
                layer_norm_eps=self.epsilon,
                batch_first=True,
                device="meta",
            )
            weights = _layer_weights(saved, number).items()
            layer.load_state_dict({k: w.to(dtype, copy=True) for k, w in weights}, assign=True)
            self.layers.append(layer)

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return [each.ids for each in self.tokenizer.encode_batch_fast(texts)]

    def forward(self, tokens: Tensor) -> Tensor:
        """The last states, as [text, token, width]."""
        states = self.words[tokens] + self.positions[: tokens.shape[1]]
        states = functional.layer_norm(states, states.shape[-1:], *self.norm, self.epsilon)
        last: Tensor = self.layers(states.to(next(self.parameters()).device, self.dtype))
        return last


def _layer_weights(saved: dict[str, Tensor], number: int) -> dict[str, Tensor]:
    layer, weights = f"encoder.layer.{number}", {}
    for kind in ("weight", "bias"):
        weights[f"self_attn.in_proj_{kind}"] = torch.cat(
            [saved[f"{layer}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
        )
        for ours, theirs in LAYER_PARTS.items():
            weights[f"{ours}.{kind}"] = saved[f"{layer}.{theirs}.{kind}"]
    return weights
