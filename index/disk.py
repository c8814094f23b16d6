"""Large arrays and tables in temporary files, so that only the parts in use take memory.

The files have no names: they go with their last array, however the process ends.
"""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import IO, Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from moalign.index.errors import MoAlignError

LEAST_BYTES = 2**22  # anything smaller stays in memory

T = TypeVar("T")

_maps = weakref.WeakSet[mmap.mmap]()
_changing_maps = threading.Lock()


class Pile:
    """One array, from blocks of rows that have one type."""

    def __init__(self) -> None:
        self._blocks: list[NDArray[Any]] = []
        self._file: IO[bytes] | None = None

    def add(self, block: NDArray[Any]) -> None:
        self._blocks.append(block)
        if self._file or sum(each.nbytes for each in self._blocks) >= LEAST_BYTES:
            with _writing():
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.writelines(np.ascontiguousarray(each).data for each in self._blocks)
            self._blocks = [block[:0].copy()]

    def array(self) -> NDArray[Any]:
        """Once, after at least one block."""
        first, *others = self._blocks
        if not self._file:
            return np.concatenate(self._blocks) if others else first
        with _writing(), self._file as file:
            return np.frombuffer(_mapped(file), first.dtype).reshape(-1, *first.shape[1:])


def stacked(blocks: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """As `np.concatenate`, holding one block at a time."""
    pile = Pile()
    for block in blocks:
        pile.add(block)
    return pile.array()


def on_disk(value: T) -> T:
    """With its large arrays and tables moved, also those inside dataclasses and dictionaries."""
    moved: Any = value
    if isinstance(value, np.ndarray):
        moved = value if value.nbytes < LEAST_BYTES or _is_mapped(value) else stacked([value])
    elif isinstance(value, pl.DataFrame) and value.estimated_size() >= LEAST_BYTES:
        with _writing(), tempfile.TemporaryFile() as file:
            write_table(value, file)
            moved = read_table(pa.py_buffer(_mapped(file)))
    elif isinstance(value, dict):
        moved = {key: on_disk(item) for key, item in value.items()}
    elif is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
        moved = replace(moved, **on_disk(parts))
    result: T = moved
    return result


def release_pages() -> None:
    """Gives up the memory that holds what was read. The system may keep it in its cache."""
    with _changing_maps:
        for each in _maps:
            each.madvise(mmap.MADV_DONTNEED)


def write_table(table: pl.DataFrame, file: IO[bytes]) -> None:
    """As one chunk, which can be mapped."""
    table.write_ipc(file, record_batch_size=max(table.height, 1))


def read_table(mapped: pa.Buffer | pa.NativeFile) -> pl.DataFrame:
    """Polars' own reader would copy it."""
    return pl.DataFrame(pa.ipc.open_file(mapped).read_all())


def _mapped(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    with _changing_maps:
        _maps.add(mapped := mmap.mmap(file.fileno(), 0))
    return mapped


def _is_mapped(array: NDArray[Any]) -> bool:
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    return isinstance(getattr(base, "obj", base), mmap.mmap)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MoAlignError(
            f"Cannot write a temporary file in {tempfile.tempdir}: {error.strerror or error}. "
            "Set TMPDIR to a folder on a disk with more room."
        ) from error
