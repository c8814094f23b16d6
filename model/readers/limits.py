"""The sizes past which input is refused. Each is far above real use."""

from pathlib import Path

from moalign.model.errors import InputError

FILE_BYTES = 8 * 2**30  # once unpacked
EXPANSION = 200  # real text packs 3 to 50 times smaller; a bomb packs a thousand times
FREE_BYTES = 2**22  # may be unpacked whatever the ratio
CELL_BYTES = 2**20
COLUMNS = 5_000
CELLS = 200_000_000
NESTING = 64
PICTURE_BYTES = 64 * 2**20


def check_size(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > FILE_BYTES:
        raise InputError(f"{path} holds over {FILE_BYTES >> 30} GiB, the limit for one file.")
    if unpacked > max(FREE_BYTES, EXPANSION * packed):
        raise InputError(
            f"{path} unpacks to over {EXPANSION} times its size, which real data does not. "
            "If you trust it, unpack it or save it as CSV."
        )


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(f"{path} has {columns:,} columns; the limit is {COLUMNS:,}.")
    if rows * columns > CELLS:
        raise InputError(f"{path} has over {CELLS:,} cells, the limit for one table.")


def check_cell(path: Path, size: int) -> None:
    if size > CELL_BYTES:
        raise InputError(
            f"{path} has a value of over {CELL_BYTES >> 20} MiB, the limit for one value. "
            "A quote that is never closed can cause this."
        )


def check_nesting(path: Path, depth: int) -> None:
    if depth > NESTING:
        raise InputError(f"{path} is nested over {NESTING} levels deep, which is the limit.")
