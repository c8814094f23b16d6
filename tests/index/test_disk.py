import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from moalign.index.disk import LEAST_BYTES, on_disk, release_pages, stacked
from moalign.index.errors import MoAlignError

ROWS = LEAST_BYTES // 8


def megabytes(kind):
    return int(re.search(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def test_blocks_become_one_array_whether_small_or_large():
    for count in (0, 10, ROWS):
        whole = np.arange(6 * count, dtype=np.float32).reshape(-1, 6)[:, ::2]
        found = stacked(np.array_split(whole, 7))
        assert found.dtype == whole.dtype
        assert np.array_equal(found, whole)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
def test_a_large_array_takes_memory_only_until_its_pages_are_released():
    array = stacked(np.ones(ROWS, np.int64) for _ in range(10))
    array[5] = 2
    assert array.sum() == 10 * ROWS + 1
    held = megabytes("VmRSS")
    release_pages()

    assert held - megabytes("VmRSS") > 0.9 * array.nbytes / 2**20
    assert array.sum() == 10 * ROWS + 1


def test_what_is_moved_is_equal_and_what_is_small_or_moved_already_stays():
    @dataclass(frozen=True)
    class Held:
        arrays: dict
        table: pl.DataFrame

    numbers = np.arange(ROWS)
    table = pl.DataFrame(
        {"number": numbers, "kind": pl.Series(["b"] * ROWS, dtype=pl.Enum(["a", "b"]))}
    )
    table = table.with_columns(row=pl.struct(text=pl.format("the entity numbered {}", "number")))
    held = Held({"large": numbers, "small": np.arange(3)}, table)

    moved = on_disk(held)

    assert moved.table.schema == table.schema
    assert moved.table.equals(table)
    assert np.array_equal(moved.arrays["large"], numbers)
    assert not np.shares_memory(moved.arrays["large"], numbers)
    assert moved.arrays["small"] is held.arrays["small"]
    assert on_disk(moved.arrays["large"]) is moved.arrays["large"]


def test_no_file_is_left_and_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    array = on_disk(np.ones(ROWS))
    assert array.sum() == ROWS
    assert not list(tmp_path.iterdir())

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(MoAlignError, match=r"gone.*TMPDIR"):
        on_disk(np.ones(ROWS))
