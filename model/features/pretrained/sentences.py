"""How a sentence-transformers model makes one vector of its tokens' states."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn


def _weighted_mean(states: Tensor, skipped: int) -> Tensor:
    places = torch.arange(skipped + 1, states.shape[1] + 1, device=states.device)
    return (states[:, skipped:] * places[:, None]).sum(1) / places.sum()


# From [text, token, width], and the number of a prompt's tokens to leave out.
POOLINGS: Mapping[str, Callable[[Tensor, int], Tensor]] = {
    "cls": lambda states, skipped: states[:, skipped],
    "max": lambda states, skipped: states[:, skipped:].amax(1),
    "mean": lambda states, skipped: states[:, skipped:].mean(1),
    "mean_sqrt_len_tokens": lambda s, skipped: (
        s[:, skipped:].sum(1) / (s.shape[1] - skipped) ** 0.5
    ),
    "weightedmean": _weighted_mean,
    "lasttoken": lambda states, skipped: states[:, -1],
}
ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


@dataclass(frozen=True)
class Recipe:
    """By default, that of a plain transformers model."""

    poolings: tuple[str, ...] = ("mean",)
    prompt: str = ""
    pools_prompt: bool = True
    is_lower_case: bool = False
    dense: tuple[Path, ...] = ()  # the folders of the layers after the pooling

    @classmethod
    def of(cls, folder: Path) -> Self:
        poolings, pools_prompt, dense = cls.poolings, True, []
        for module in _settings(folder / "modules.json"):
            kind, place = module["type"].rpartition(".")[2], folder / module["path"]
            if kind == "Pooling":
                config = _settings(place / "config.json")
                poolings, pools_prompt = _poolings(config), config.get("include_prompt", True)
            elif kind == "Dense":
                dense.append(place)
            elif kind not in ("Transformer", "Normalize"):
                raise ValueError(f"its module {kind} is not supported")
        config = _settings(folder / "config_sentence_transformers.json")
        prompt = config.get("prompts", {}).get(config.get("default_prompt_name")) or ""
        lower = _settings(folder / "sentence_bert_config.json").get("do_lower_case", False)
        return cls(poolings, prompt, pools_prompt or not prompt, lower, tuple(dense))

    @property
    def name(self) -> str:
        """For the model's card."""
        extras = {"prompt": self.prompt, "lower case": self.is_lower_case, "dense": self.dense}
        return "+".join([*self.poolings, *(name for name, used in extras.items() if used)])

    def prepared(self, text: str) -> str:
        return (self.prompt + text).lower() if self.is_lower_case else self.prompt + text

    def pooled(self, states: Tensor, skipped: int) -> Tensor:
        return torch.cat([POOLINGS[name](states, skipped) for name in self.poolings], 1)

    def head(self) -> nn.Module:
        layers = nn.Sequential()
        for place in self.dense:
            config = _settings(place / "config.json")
            linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
            file = place / "model.safetensors"
            saved = (
                load_file(file)
                if file.exists()
                else torch.load(place / "pytorch_model.bin", "cpu", weights_only=True)
            )
            linear.load_state_dict({k.removeprefix("linear."): v for k, v in saved.items()})
            layers.extend([linear, ACTIVATIONS[config["activation_function"].rpartition(".")[2]]()])
        return layers


def _poolings(config: Mapping[str, Any]) -> tuple[str, ...]:
    """Newer releases name them, and older ones have a switch for each."""
    if named := config.get("pooling_mode"):
        return (named,) if isinstance(named, str) else tuple(named)
    switches = ("pooling_mode_{}", "pooling_mode_{}_token", "pooling_mode_{}_tokens")
    chosen = (name for name in POOLINGS if any(config.get(each.format(name)) for each in switches))
    return tuple(chosen) or Recipe.poolings


def _settings(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}
