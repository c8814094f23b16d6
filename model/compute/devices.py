"""Which device does the work, and its memory."""

import ctypes
import re
import threading
from contextlib import AbstractContextManager, nullcontext

from moalign.index.disk import release_pages
from moalign.model.errors import InputError, argument

_GPU = threading.RLock()


def choose_device(wanted: str) -> str:
    """`auto` is CUDA if there is one. A named device must exist."""
    if wanted == "cpu":
        return wanted
    import torch  # slow to import

    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", wanted)):
        raise InputError(f'"{wanted}" is not a device. Choose auto, cpu, cuda or cuda:N.')
    if int(match[1] or 0) >= torch.cuda.device_count():
        raise InputError(f"There is no {wanted} device here. Set {argument('device')} to cpu.")
    return wanted


def turn_at(device: str) -> AbstractContextManager[object]:
    """Threads take turns at a GPU, so that its memory holds one block of work, not one a core."""
    return nullcontext() if device == "cpu" else _GPU


def release_memory() -> None:
    """Hands back what was read from disk, and the freed blocks that glibc keeps."""
    release_pages()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
