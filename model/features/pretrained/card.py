"""What a bundle records of a pretrained model, so that serving computes what training did."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class ModelCard:
    """Everything besides the content itself that decides a vector."""

    name: str  # a Hugging Face model, a folder, "patches" or "vgg16"
    revision: str  # the hub's commit, or a digest of the folder's files
    pooling: str
    input_size: int  # tokens of a text, or pixels along a picture's side
    precision: str  # a torch dtype's name
    width: int


def fastest_precision(device: str) -> str:
    """bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    if torch.device(device).type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if native else "float16"
    from llvmlite.binding import get_host_cpu_features  # torch 2.10 has no public way to ask

    native = device == "cpu" and get_host_cpu_features().get("avx512bf16", False)
    return "bfloat16" if native else "float32"
