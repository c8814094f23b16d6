"""What describes a picture: from [batch, 3, size, size], between 0 and 1, to [batch, width]."""

import json
import math
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from moalign.model.features.pretrained.hub import load_transformer

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
PATCH = 4
VGG16_BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels, convolutions

# The last layer says what a picture shows. A coarse grid over an earlier one says what is where,
# which tells two drawings of one thing from drawings of two similar things.
GRID, GRID_CHANNELS, GRID_DEPTH = 3, 96, 2 / 3
SUMMARY_WEIGHT, GRID_WEIGHT = 0.6, 0.8  # their squares add up to 1

LAYOUT_GRID, LAYOUT_DIRECTIONS = 6, 4
LAYOUT_SIZE = 48  # pixels a side
LAYOUT_WIDTH = (3 + LAYOUT_DIRECTIONS) * LAYOUT_GRID**2


class Patches(nn.Module):
    """Section 3.1.1: the picture's patches, flattened and joined. It has no weights."""

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.unfold(pixels - 0.5, PATCH, stride=PATCH).transpose(1, 2).flatten(1)


class Rescale(nn.Module):
    """Brings pixels to the mean and spread that a model was trained on, and to its precision."""

    mean: Tensor
    std: Tensor

    def __init__(self, settings: dict[str, Any], dtype: torch.dtype) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(settings["image_mean"]).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(settings["image_std"]).view(-1, 1, 1))
        self.dtype = dtype

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = (pixels - self.mean) / self.std
        return scaled.to(self.dtype, memory_format=torch.channels_last)


class Vgg16(nn.Module):
    """Section 4.3: VGG16 up to its last hidden layer. Names follow timm's checkpoint."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        super().__init__()
        with torch.device("meta"):
            self.features, before = nn.Sequential(), 3
            for channels, convolutions in VGG16_BLOCKS:
                for _ in range(convolutions):
                    self.features.extend([nn.Conv2d(before, channels, 3, padding=1), nn.ReLU()])
                    before = channels
                self.features.append(nn.MaxPool2d(2))
            fc1, fc2 = nn.Linear(512 * 7 * 7, 4096), nn.Linear(4096, 4096)
            self.pre_logits = nn.Sequential(OrderedDict(fc1=fc1, relu=nn.ReLU(), fc2=fc2))
        saved = load_file(folder / "model.safetensors")
        weights = {
            name: saved[name].view_as(slot).to(dtype) for name, slot in self.state_dict().items()
        }
        self.load_state_dict(weights, assign=True)
        self.rescale = Rescale(IMAGENET, dtype)

    def forward(self, pixels: Tensor) -> Tensor:
        hidden = self.pre_logits(self.features(self.rescale(pixels)).flatten(1)).relu()
        return functional.normalize(hidden.float(), dim=1)


class HubVision(nn.Module):
    """A transformers vision model, convolutional or not, or the vision half of one like CLIP."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        super().__init__()
        model = load_transformer(folder, dtype)
        self.model = getattr(model, "vision_model", model)
        if self.model.main_input_name == "input_ids":
            raise ValueError("it is not a vision model")
        file = folder / "preprocessor_config.json"
        settings = json.loads(file.read_bytes()) if file.exists() else {}
        self.rescale = Rescale(IMAGENET | settings, dtype)

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.model(pixel_values=self.rescale(pixels), output_hidden_states=True)
        summary, _ = _split(output.last_hidden_state)
        _, cells = _split(output.hidden_states[int(GRID_DEPTH * (len(output.hidden_states) - 1))])
        cells = functional.layer_norm(cells, cells.shape[-1:])
        # Summing the channels in groups is a cheap projection that roughly keeps distances.
        cells = functional.pad(cells, (0, -cells.shape[-1] % GRID_CHANNELS))
        cells = torch.unflatten(cells, -1, (-1, GRID_CHANNELS)).sum(-2)
        grid = functional.adaptive_avg_pool2d(cells.permute(0, 3, 1, 2), GRID).flatten(1)
        return torch.cat(
            [
                SUMMARY_WEIGHT * functional.normalize(summary),
                GRID_WEIGHT * functional.normalize(grid),
            ],
            dim=1,
        )


def _split(states: Tensor) -> tuple[Tensor, Tensor]:
    """A layer's summary ([cls], else its mean) and its cells: [batch, side, side, channels]."""
    states = states.float()
    if states.ndim == 4:
        return states.mean((2, 3)), states.permute(0, 2, 3, 1)
    side = math.isqrt(states.shape[1])
    summary = states[:, 0] if states.shape[1] > side**2 else states.mean(1)
    return summary, torch.unflatten(states[:, -(side**2) :], 1, (side, side))


def input_size(folder: Path) -> int:
    """The side, in pixels, of the pictures that a hub model is given."""
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type", "").startswith("dinov2"):
        return 224  # what it was trained on, though its settings name 518
    size = config.get("vision_config", config).get("image_size", 224)
    return int(size if isinstance(size, int) else size[0])


def layout(pixels: Tensor) -> Tensor:
    """The mean colour of each cell of a coarse grid, and how strong its edges are each way."""
    padded = functional.pad(pixels, (1, 1, 1, 1), mode="replicate")
    across = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    down = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    angles = [math.pi * step / LAYOUT_DIRECTIONS for step in range(LAYOUT_DIRECTIONS)]
    edges = [(across * math.cos(a) + down * math.sin(a)).abs().amax(1) for a in angles]
    colour = functional.adaptive_avg_pool2d(pixels - 0.5, LAYOUT_GRID)
    shape = functional.adaptive_avg_pool2d(torch.stack(edges, 1), LAYOUT_GRID).sqrt()
    return torch.cat([colour, shape], 1).flatten(1)
