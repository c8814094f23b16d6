"""numpy arrays on torch's threads."""

from functools import cache

import numpy as np
import torch

from moalign.model.compute.arrays import Floats


def product(a: Floats, b: Floats) -> Floats:
    """`a @ b` on torch's threads. Two BLAS thread pools in one process fight for the cores."""
    return (tensor(a) @ tensor(b)).numpy()


def tensor(array: Floats) -> torch.Tensor:
    """As float32, shared with the array unless that is read-only."""
    if array.dtype == np.float16:  # torch widens it many times faster
        return torch.from_numpy(np.require(array, None, ["W"])).float()
    return torch.from_numpy(np.require(array, np.float32, ["W"]))


def halved(array: Floats) -> Floats:
    """As float16, to which torch narrows many times faster."""
    return tensor(array).half().numpy()


@cache
def fastest_precision(device: str) -> str:
    """bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    if torch.device(device).type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if native else "float16"
    from llvmlite.binding import get_host_cpu_features  # torch 2.10 has no public way to ask

    native = device == "cpu" and get_host_cpu_features().get("avx512bf16", False)
    return "bfloat16" if native else "float32"


def mixed_precision(device: str, wanted: bool = True) -> torch.autocast:
    """bfloat16 where the hardware has it, which needs no loss scaling; float32 elsewhere."""
    usable = wanted and fastest_precision(device) == "bfloat16"
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=usable)
