"""Finds a model's files, in a folder or on the Hugging Face hub, and loads them quietly."""

import hashlib
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import product
from logging import ERROR
from pathlib import Path
from typing import Any

import torch

from moalign.model.errors import InputError

SETTINGS = ["*.json", "*.txt", "*.model"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turns the many errors of the hub, its client and transformers into one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = textwrap.shorten(str(error) or type(error).__name__, 240).rstrip(".")
        raise InputError(
            f'The model "{name}" cannot be used: {cause}. Name a model on the Hugging Face hub, '
            "with a connection for its first use, or a folder that holds one."
        ) from error


def pin(name: str) -> tuple[str, str]:
    """A model's lasting name and its revision. One that was fetched before needs no network."""
    if Path(name).is_dir():
        return str(Path(name).resolve()), _digest(Path(name))
    try:
        return name, _snapshot(name, None, ["config.json"], offline=True).name
    except OSError:
        return name, _snapshot(name, None, ["config.json"]).name


def folder_of(name: str, revision: str) -> Path:
    """Where that revision's files are. The hub is asked only if some are missing."""
    if Path(name).is_absolute():
        if _digest(Path(name)) != revision:
            raise InputError(
                f"The model folder {name} is missing, or has changed since training. "
                "Restore it, or train again."
            )
        return Path(name)
    for offline, weights in product((True, False), WEIGHTS):
        with suppress(OSError) if offline else nullcontext():
            folder = _snapshot(name, revision, [*SETTINGS, weights, f"*Dense/{weights}"], offline)
            if any(folder.glob(weights)):
                break
    return folder


def load_transformer(folder: Path, dtype: torch.dtype) -> Any:
    """The model without its task's head. No code from the folder is run."""
    import transformers  # takes seconds, which a cached run never pays

    transformers.logging.set_verbosity(ERROR)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return transformers.AutoModel.from_pretrained(folder, dtype=dtype, trust_remote_code=False)


def _snapshot(name: str, revision: str | None, files: list[str], offline: bool = False) -> Path:
    from huggingface_hub import logging, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.set_verbosity(ERROR)
    disable_progress_bars()
    return Path(
        snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=offline)
    )


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in SETTINGS + WEIGHTS for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
