"""Compressed files, and zip archives that hold one file."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from moalign.model.errors import InputError

SUFFIXES = r"\.(gz|bz2|xz|zst|zip)$"
# zipfile raises RuntimeError for a password, and for a method that it lacks.
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def unpacked(path: Path, file: io.BufferedReader) -> Any:
    """A stream of what `file` holds. A workbook is a zip archive too, so those go by name."""
    start = file.peek(10)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.BZ2File(file)
    if start.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow

        return pyarrow.CompressedInputStream(file, "zstd")
    if path.suffix.lower() != ".zip":
        return file
    archive = zipfile.ZipFile(file)
    if len(names := _members(archive)) != 1:
        raise InputError(f"{path} holds {len(names):,} files. Unpack it, or zip each one alone.")
    return archive.open(names[0])


def inner_name(path: Path) -> str:
    """The file's name once it is unpacked. `people.zip` takes the suffix of the file in it."""
    name = Path(re.sub(SUFFIXES, "", path.name, flags=re.IGNORECASE))
    if path.suffix.lower() == ".zip":
        with suppress(*DAMAGE), zipfile.ZipFile(path) as archive:
            if len(names := _members(archive)) == 1:
                return name.stem + PurePosixPath(names[0]).suffix
    return name.name


def is_packed(path: Path) -> bool:
    return bool(re.search(SUFFIXES, path.name, re.IGNORECASE))


def _members(archive: zipfile.ZipFile) -> list[str]:
    """Without folders, and the hidden files that macOS adds."""
    return [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
