"""Imports the heavy libraries in less time."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module


def preload(module: str) -> None:
    """Importing torch makes a million objects that never become garbage, so none is looked for.

    Looking through them, again and again and once more at the exit, takes half a second.
    """
    gc.disable()
    try:
        import_module(module)
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def preloading(module: str) -> Iterator[None]:
    """The same on another core, during work that leaves Python free, as Polars' does."""
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(preload, module)
        yield
    loaded.result()
