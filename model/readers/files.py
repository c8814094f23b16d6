"""Opens input files within the limits, and keeps the account of what reading them found."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import chardet
import polars as pl

from moalign.index.schema import no_rows
from moalign.model.errors import InputError, argument
from moalign.model.graph.sides import Side
from moalign.model.readers import limits
from moalign.model.readers.options import ReadOptions, Role
from moalign.model.readers.unpacking import DAMAGE, inner_name, is_packed, unpacked

CHUNK = 2**20
# What Excel and Notepad write, around the world.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "cp932", "cp949", "cp950"),
    *(f"cp{page}" for page in range(1250, 1258)),
)


@dataclass
class Reading:
    """One side's files being read, or with no side a file of seeds."""

    options: ReadOptions = field(default_factory=ReadOptions)
    side: Side | None = None
    notes: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)
    """What each column was taken for."""
    typed: dict[Path, pl.DataFrame] = field(default_factory=dict)
    """The tables whose columns have types of their own, before those became text."""
    rows: pl.DataFrame = field(default_factory=no_rows)
    """`id`, and `row`: the table of entities as it was given."""
    held: dict[Path, bytes] = field(default_factory=dict)
    """The files that are looked at twice, which a pipe would not allow."""

    def note(self, path: Path, text: str) -> None:
        self.notes.append(f"{path}: {text}")

    def report(self, path: Path, what: str, cases: Sequence[object] | pl.Series) -> None:
        """Notes how many `cases` there are, if any, with the first few."""
        if len(cases):
            self.note(path, f"{what}: {len(cases):,} ({examples(cases)})")

    def chunks(self, path: Path) -> Iterator[bytes]:
        """The file's bytes, unpacked."""
        if path in self.held:
            yield self.held[path]
            return
        with blamed_on(path, *DAMAGE), path.open("rb") as file:
            limits.check_size(path, size := path.stat().st_size, size)
            stream = unpacked(path, file)
            digest, total = hashlib.sha256(), 0
            while chunk := stream.read(CHUNK):
                total += len(chunk)
                limits.check_size(path, total, total if stream is file else file.tell())
                digest.update(chunk)
                yield chunk
        key = path.name if self.side is None else f"{self.side}/{path.name}"
        self.hashes[key] = digest.hexdigest()

    def data(self, path: Path) -> bytes:
        return b"".join(self.chunks(path))

    def text(self, path: Path) -> str:
        data, option = self.data(path), argument("encoding")
        told = self.options.encoding_of_source
        encoding = told or (
            chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
            or "utf-8"
        )
        if not told and not encoding.lower().startswith(("utf", "ascii")):
            self.note(path, f"not UTF-8, so read as {encoding}; {option} names another.")
        with blamed_on(path, UnicodeError, LookupError, advice=f"Name its encoding with {option}."):
            return data.decode(encoding).removeprefix("\ufeff")


@contextmanager
def blamed_on(path: Path, *errors: type[BaseException], advice: str = "") -> Iterator[None]:
    """Turns a library's complaint about a file into ours."""
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300]
        raise InputError(f"{path} cannot be read: {reason.rstrip('.')}. {advice}".strip()) from None


def examples(cases: Sequence[object] | pl.Series, count: int = 3) -> str:
    """The first few that differ."""
    first = list(dict.fromkeys(cases[: 100 * count]))
    shown = [f'"{case[:80]}"' if isinstance(case, str) else str(case) for case in first[:count]]
    return ", ".join(shown) + (", ..." if max(len(first), len(cases) / 100) > count else "")


def stem_and_format(path: Path) -> tuple[str, str]:
    """`Entities.CSV.gz` gives (entities, csv)."""
    name = Path(inner_name(path).lower())
    return name.stem, name.suffix[1:]


def listing(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files, office programs' lock files, and packed twins."""
    with blamed_on(folder, OSError):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    names = {path.name for path in paths}
    return [path for path in paths if not (is_packed(path) and inner_name(path) in names)]
