"""The bundle: a folder of training runs that never change, and a pointer to the one in use.

A version's id ends in the checksum of its manifest, and the manifest lists the checksum of every
other file, so the one line in CURRENT vouches for every byte that is served.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import xxhash

from moalign.index import format_1
from moalign.index.disk import read_table, release_pages, write_table
from moalign.index.errors import BundleError
from moalign.index.schema import FORMAT_VERSION, Contents
from moalign.index.vectors import VectorIndex

_CURRENT = "CURRENT"
_VERSIONS = "versions"
_REBUILT = "rebuilt"
_JOURNAL = "journal.sqlite"
_CHECKPOINT = "checkpoint.json"
_MANIFEST = "manifest.json"
_INCOMING = ".incoming"  # under versions/: the one being written
_ID = re.compile(r"(?P<number>[0-9]{4,})-(?P<checksum>[0-9a-f]{16})")
_NAME = re.compile(r"\w[\w.-]*")


class _NewerFormatError(BundleError):
    """Unlike damage, which training again repairs, this also forbids writing."""


def journal_path(bundle: Path) -> Path:
    """Where the changes that outlive every version are kept."""
    return bundle / _JOURNAL


def checkpoint_path(journal: Path) -> Path:
    """Where the effect of that journal on the current version is kept."""
    return journal.with_name(_CHECKPOINT)


def current_version(bundle: Path) -> str:
    """The id of the version in use. Cheap enough to poll."""
    with _reading(bundle):
        pointer = bundle / _CURRENT
        if not pointer.is_file() and not _versions(bundle):
            problem = "is not a bundle" if bundle.exists() else "does not exist"
            raise BundleError(f"{bundle} {problem}. Training makes a bundle.")
        version = pointer.read_text("ascii", errors="replace").strip()
    if not _ID.fullmatch(version):
        raise _damaged(bundle, f"{_CURRENT} does not name a version")
    return version


def previous_version(bundle: Path) -> str | None:
    """The id of the version that was in use before the current one, if there was one."""
    current = current_version(bundle)
    numbers = _versions(bundle)
    older = (version for version in numbers if numbers[version] < numbers.get(current, 0))
    return max(older, key=numbers.__getitem__, default=None)


def read_version(bundle: Path, version: str | None = None) -> Contents:
    """Check every file of a version, by default the current one, and map it into memory.

    The result stays usable after the version is deleted. Its arrays are copy-on-write.
    """
    folder = bundle / _VERSIONS / (version or current_version(bundle))
    with _reading(bundle), _locked(folder, fcntl.LOCK_SH):
        manifest = _read_manifest(bundle, folder.name)
        for name, checksum in _checksums(folder, manifest["files"]).items():
            if manifest["files"][name] != checksum:
                raise _damaged(bundle, f"{_VERSIONS}/{folder.name}/{name} fails its checksum")

        def named(suffix: str) -> list[tuple[str, Path]]:
            paths = (folder / name for name in manifest["files"])
            return [(path.stem, path) for path in paths if path.suffix == suffix]

        contents = Contents(
            manifest["contents"],
            {name: np.asarray(np.load(path, mmap_mode="c")) for name, path in named(".npy")},
            {name: _map_table(path) for name, path in named(".arrow")},
            {name: VectorIndex.load(path) for name, path in named(".faiss")},
        )
    return format_1.upgraded(contents) if manifest["format_version"] == 1 else contents


@contextmanager
def rebuilding(bundle: Path, version: str) -> Iterator[Path]:
    """Where a version's derived part is kept once other code has made it again.

    That folder is laid out as a bundle itself, and goes with its version. Processes take turns
    here, so that only one does the work. On a read-only disk, each does.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            (bundle / _REBUILT).mkdir(exist_ok=True)
            stack.enter_context(_locked(bundle / _REBUILT, fcntl.LOCK_EX))
        yield bundle / _REBUILT / version


def check_target(bundle: Path) -> None:
    """Raise unless a version can be written to `bundle`. Changes nothing."""
    with _writing(bundle):
        if _versions(bundle):
            try:
                with _reading(bundle):
                    _read_manifest(bundle, current_version(bundle))
            except _NewerFormatError:
                raise
            except BundleError:
                pass  # a new version is the cure for damage
        elif bundle.exists() and not _is_blank(bundle):
            raise BundleError(
                f"{bundle} exists and is not a bundle, so it was left as it is. "
                "Name a new folder, an empty one or a bundle."
            )
        nearest = next(path for path in (bundle, *bundle.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def write_version(bundle: Path, contents: Contents) -> str:
    """Add a version, make it current, and return its id. Keeps the one before, and no older."""
    with _writer(bundle):
        keep = {version := _add_version(bundle, contents)}
        with suppress(BundleError):
            keep.add(current_version(bundle))
        _point_to(bundle, version)
        _delete_versions(bundle, _versions(bundle).keys() - keep)
    return version


def rewrite_versions(bundle: Path, change: Callable[[str], Contents]) -> str:
    """Put `change(id)` in the place of every version, and delete the old ones."""
    with _writer(bundle):
        current, old = current_version(bundle), _versions(bundle)
        new = {id: _add_version(bundle, change(id)) for id in sorted(old, key=old.__getitem__)}
        _point_to(bundle, new[current])
        for id in old:
            with _locked(bundle / _VERSIONS / id, fcntl.LOCK_EX):
                shutil.rmtree(bundle / _VERSIONS / id)
        for folder in (bundle / _REBUILT).glob("*"):
            shutil.rmtree(folder)
        for path in bundle.glob(f"*{_CHECKPOINT}*"):
            path.unlink()
    return new[current]


@contextmanager
def _writer(bundle: Path) -> Iterator[None]:
    check_target(bundle)
    with _writing(bundle):
        (bundle / _VERSIONS).mkdir(parents=True, exist_ok=True)
        with _locked(bundle, fcntl.LOCK_EX):
            yield


def _add_version(bundle: Path, contents: Contents) -> str:
    versions, incoming = bundle / _VERSIONS, bundle / _VERSIONS / _INCOMING
    shutil.rmtree(incoming, ignore_errors=True)  # a killed writer's
    try:
        incoming.mkdir()
        checksum = _write_files(incoming, contents)
        version = f"{max(_versions(bundle).values(), default=0) + 1:04d}-{checksum}"
        incoming.rename(versions / version)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
    _sync(versions)
    return version


def all_versions(bundle: Path) -> list[str]:
    """The current one first."""
    current = current_version(bundle)
    return [current, *sorted(_versions(bundle).keys() - {current}, reverse=True)]


def _versions(bundle: Path) -> dict[str, int]:
    """The id and serial number of each version. A folder that has one is a bundle."""
    matches = (_ID.fullmatch(path.name) for path in (bundle / _VERSIONS).glob("*"))
    return {match[0]: int(match["number"]) for match in matches if match}


def _is_blank(folder: Path) -> bool:
    """Whether it holds at most what a new volume, a killed first run or a restored journal does."""
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    if (folder / _VERSIONS).is_dir():
        names.remove(_VERSIONS)
        names.update(f"{_VERSIONS}/{path.name}" for path in (folder / _VERSIONS).iterdir())
    return names <= {"lost+found", f"{_VERSIONS}/{_INCOMING}", _JOURNAL, f"{_JOURNAL}-journal"}


def _write_files(folder: Path, contents: Contents) -> str:
    """Write a version's files durably, and return the checksum of its manifest."""
    for name in (*contents.arrays, *contents.tables, *contents.indexes):
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot name a file in a bundle")
    for name, array in contents.arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
        release_pages()
    for name, table in contents.tables.items():
        with (folder / f"{name}.arrow").open("wb") as file:
            write_table(_compact(table), file)
        release_pages()
    for name, index in contents.indexes.items():
        index.save(folder / f"{name}.faiss")
    files = _checksums(folder, sorted(path.name for path in folder.iterdir()))
    manifest = {"format_version": FORMAT_VERSION, "contents": contents.manifest, "files": files}
    (folder / _MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    for path in (*folder.iterdir(), folder):
        _sync(path)
    return _checksum(folder / _MANIFEST)


def _compact(table: pl.DataFrame) -> pl.DataFrame:
    """Polars' text is views into buffers, which also hold the rows that were filtered out."""
    copied = pl.DataFrame(table.to_arrow(compat_level=pl.CompatLevel.oldest()))
    return copied.cast(table.schema)


def _read_manifest(bundle: Path, version: str) -> Any:
    path = bundle / _VERSIONS / version / _MANIFEST
    # The format comes first, since a newer one may well be checked in another way.
    with suppress(ValueError, LookupError, TypeError):
        manifest = json.loads(path.read_bytes())
        if (found := manifest["format_version"]) > FORMAT_VERSION:
            raise _NewerFormatError(
                f"{bundle} has bundle format {found}, and this MoAlign reads up to format "
                f"{FORMAT_VERSION}. Upgrade MoAlign."
            )
        if version.endswith(f"-{_checksum(path)}"):
            return manifest
    raise _damaged(bundle, f"{_VERSIONS}/{version}/{_MANIFEST} fails its checksum")


def _map_table(path: Path) -> pl.DataFrame:
    with pa.memory_map(str(path.absolute())) as file:
        return read_table(file)


def _point_to(bundle: Path, version: str) -> None:
    draft = bundle / f".{_CURRENT}.new"
    draft.write_text(f"{version}\n")
    _sync(draft)
    draft.replace(bundle / _CURRENT)
    _sync(bundle)
    _sync(bundle.absolute().parent)


def _delete_versions(bundle: Path, versions: set[str]) -> None:
    """Mapped files outlive their names. A version that is being opened waits for the next run."""
    for version in versions:
        folder = bundle / _VERSIONS / version
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(bundle / _REBUILT / version, ignore_errors=True)
            shutil.rmtree(folder)


def _checksums(folder: Path, names: Collection[str]) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(_checksum, map(folder.joinpath, names)), strict=True))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def _damaged(bundle: Path, problem: str) -> BundleError:
    return BundleError(f"{bundle} is damaged: {problem}. Restore it from a copy, or train again.")


@contextmanager
def _reading(bundle: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _damaged(bundle, f"{os.path.relpath(error.filename, bundle)} is missing") from error
    except OSError as error:
        raise BundleError(f"Cannot read {bundle}: {error.strerror or error}.") from error


@contextmanager
def _writing(bundle: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BundleError(f"Cannot write to {bundle}: {error.strerror or error}.") from error


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    """The system drops this lock when its process dies, and it needs no right to write."""
    with _descriptor(folder) as descriptor:
        fcntl.flock(descriptor, mode)
        yield


def _sync(path: Path) -> None:
    with _descriptor(path) as descriptor:
        os.fsync(descriptor)
