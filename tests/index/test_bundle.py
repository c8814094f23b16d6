import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from moalign.index.bundle import (
    Contents,
    check_target,
    current_version,
    journal_path,
    read_version,
    write_version,
)
from moalign.index.errors import BundleError
from moalign.index.vectors import VectorIndex

FILES = ["manifest.json", "weights.0.npy", "graphs.0.edges.arrow", "left.faiss"]

# Writes a version, and dies as by a power cut at its n-th fsync.
KILLED_WRITER = """
import itertools, os, pathlib, signal, sys
import numpy as np
from moalign.index.bundle import Contents, write_version
calls = itertools.count(1)
os.fsync = lambda _: next(calls) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL)
write_version(pathlib.Path(sys.argv[1]), Contents({"run": "killed"}, {"a": np.arange(3)}))
"""


def contents(run=1):
    edges = pl.DataFrame(
        {"relation": ["b", "a", None], "text": ["é", "x" * 40, ""], "data": [b"\0", None, b"z"]},
        schema_overrides={"relation": pl.Enum(["a", "b", "unused"])},
    )
    return Contents(
        manifest={"run": run, "name": "東京"},
        arrays={"weights.0": np.full((2, 3), run, np.float16), "none": np.zeros((0, 2), int)},
        tables={"graphs.0.edges": edges, "empty": edges.clear()},
        indexes={
            name: VectorIndex.build(np.eye(3), np.arange(count), "cpu")
            for name, count in (("left", 3), ("right", 0))
        },
    )


@pytest.fixture
def folder(tmp_path):
    """A bundle of one version, under a name that a careless reader would take for a pattern."""
    path = tmp_path / "new" / "büdle [1]*"
    write_version(path, contents())
    return path


def stored(folder, name):
    return folder / "versions" / current_version(folder) / name


def versions(folder):
    return sorted(path.name for path in (folder / "versions").iterdir())


def test_reads_back_what_was_written_from_a_moved_folder(folder, tmp_path):
    read, written = read_version(folder.rename(tmp_path / "moved")), contents()

    assert read.manifest == written.manifest
    for name, array in written.arrays.items():
        np.testing.assert_array_equal(read.arrays[name], array, strict=True)
    for name, table in written.tables.items():
        assert_frame_equal(read.tables[name], table)
    assert read.indexes["left"].search(np.eye(3)[[1]], 1).tolist() == [[1]]
    assert len(read.indexes["right"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_arrays_tables_and_indexes_are_mapped_and_never_written_back(folder):
    read = read_version(folder)
    read.arrays["weights.0"][:] = 9

    maps = Path("/proc/self/maps").read_text()
    assert [name for name in FILES if str(stored(folder, name)) in maps] == FILES[1:]
    assert read_version(folder).arrays["weights.0"].max() == 1


def test_keeps_two_versions_the_journal_and_the_users_own_files(folder):
    journal_path(folder).write_text("decisions")
    (folder / "versions" / "notes").mkdir()

    _, third, fourth = (write_version(folder, contents(run)) for run in (2, 3, 4))

    assert versions(folder) == [third, fourth, "notes"]
    assert current_version(folder) == fourth
    assert read_version(folder, third).manifest["run"] == 3
    assert journal_path(folder).read_text() == "decisions"


def test_an_open_version_outlives_its_deletion(folder):
    first, read = current_version(folder), read_version(folder)

    for run in (2, 3):
        write_version(folder, contents(run))

    assert first not in versions(folder)
    assert read.arrays["weights.0"].sum() == 6
    assert read.tables["graphs.0.edges"]["text"][1] == "x" * 40
    assert read.indexes["left"].search(np.eye(3)[[2]], 1).tolist() == [[2]]


def test_writers_at_once_take_turns(folder):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda run: write_version(folder, contents(run)), range(8)))

    assert sorted(int(id.split("-")[0]) for id in ids) == list(range(2, 10))
    assert read_version(folder).manifest["run"] == ids.index(max(ids))


@pytest.mark.parametrize("name", FILES)
def test_any_flipped_byte_is_found(folder, name):
    path = stored(folder, name)
    sound = path.read_bytes()

    for at in range(0, len(sound), 7):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x81]) + sound[at + 1 :])
        with pytest.raises(BundleError, match=f"is damaged: .*{name} fails its checksum"):
            read_version(folder)


@pytest.mark.parametrize("name", [*FILES, "../../CURRENT"])
@pytest.mark.parametrize("harm", ["cut", "emptied", "deleted"])
def test_a_damaged_file_is_named_in_one_line_and_training_again_repairs_it(folder, name, harm):
    path = stored(folder, name).resolve()
    path.write_bytes(path.read_bytes()[: -5 if harm == "cut" else 0])
    if harm == "deleted":
        path.unlink()

    with pytest.raises(BundleError, match=f"^.* is damaged: .*{path.name}.*$"):
        read_version(folder)
    write_version(folder, contents(2))
    assert read_version(folder).manifest["run"] == 2


def test_a_missing_version_is_damage(folder):
    shutil.rmtree(stored(folder, ""))

    with pytest.raises(BundleError, match=r"is damaged: versions/0001-\w+ is missing"):
        read_version(folder)


def test_a_newer_format_is_neither_read_nor_written_to(folder):
    stored(folder, "manifest.json").write_text(json.dumps({"format_version": 3}))

    for attempt in (read_version, check_target):
        with pytest.raises(BundleError, match=r"has bundle format 3, .* Upgrade MoAlign"):
            attempt(folder)


def test_says_when_a_path_is_no_bundle(tmp_path):
    (tmp_path / "file").touch()

    for name, problem in [("", "not a bundle"), ("file", "not a bundle"), ("no", "does not exist")]:
        with pytest.raises(BundleError, match=problem):
            read_version(tmp_path / name)


@pytest.mark.parametrize(
    "own", ["", "thesis.txt", "CURRENT", "versions", "versions/1", ".git/HEAD"]
)
def test_never_writes_over_what_is_not_a_bundle(tmp_path, own):
    path = tmp_path / "target" / own
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    before = sorted(tmp_path.rglob("*"))

    with pytest.raises(BundleError, match="is not a bundle"):
        write_version(tmp_path / "target", contents())

    assert sorted(tmp_path.rglob("*")) == before
    assert path.read_text() == "mine"


def test_checking_a_target_creates_nothing_and_foresees_a_failure(tmp_path):
    check_target(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())

    (tmp_path / "a").touch()
    with pytest.raises(BundleError, match=r"Cannot write to .*Not a directory"):
        check_target(tmp_path / "a" / "b")


def test_refuses_what_would_need_pickle_and_leaves_nothing_behind(folder):
    before = versions(folder)

    with pytest.raises(ValueError, match="pickle"):
        write_version(folder, Contents({}, {"objects": np.array([{}])}))

    assert versions(folder) == before


def kill_a_writer(folder, at):
    command = [sys.executable, "-c", KILLED_WRITER, folder, str(at)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL


@pytest.mark.parametrize(("at", "serving"), [(1, 1), (4, 1), (5, 1), (6, "killed")])
def test_a_killed_writer_leaves_a_whole_version_serving_and_a_retry_works(folder, at, serving):
    kill_a_writer(folder, at)

    assert read_version(folder).manifest["run"] == serving
    before = current_version(folder)
    after = write_version(folder, contents(2))
    assert versions(folder) == [before, after]


@pytest.mark.parametrize("at", [1, 5])
def test_a_killed_first_run_can_be_repeated(tmp_path, at):
    kill_a_writer(tmp_path, at)

    version = write_version(tmp_path, contents())

    assert versions(tmp_path) == [version]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["CURRENT", "versions"]
