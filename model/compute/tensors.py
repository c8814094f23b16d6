"""numpy arrays on torch's threads."""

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


def mixed_precision(device: str) -> torch.autocast:
    """bfloat16 on GPUs that have it, which needs no loss scaling; float32 elsewhere."""
    usable = device != "cpu" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=usable)
