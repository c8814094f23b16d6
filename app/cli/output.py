"""Where a command's table goes, and in which format."""

import gzip
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal, Self

import typer

from moalign.model.errors import InputError

if TYPE_CHECKING:
    from moalign.app.export.contents import Written

# As in `app.export`, which is slow to import.
FormatName = Literal["tsv", "csv", "xlsx", "parquet", "nt", "sssom", "oaei"]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
]
Format = Annotated[
    FormatName | None, typer.Option(help="By default what the file's name says, or else tsv.")
]


@dataclass(frozen=True)
class Target:
    path: Path | None
    format: str

    @classmethod
    def of(
        cls, output: Path | None, format: str | None, content: "Written", top: int | None = None
    ) -> Self:
        """Raises unless that content can be written there."""
        from moalign.app.export import FORMATS, check, format_for

        name = format or (format_for(output) if output else "tsv")
        if name is None:
            raise InputError(
                f"{output}: no format has this suffix. Use one of "
                f"{', '.join(known.suffix for known in FORMATS.values())}, or give --format."
            )
        if output and not output.parent.is_dir():
            raise InputError(f"{output}: there is no folder {output.parent}.")
        check(content, name, top)
        if FORMATS[name].binary and output is None and sys.stdout.isatty():
            raise InputError(f"The {name} format is not text. Name a file with -o.")
        return cls(output, name)

    def write(self, file: IO[bytes]) -> None:
        with file:
            if self.path is None:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
                return
            is_packed = self.path.suffix.lower() == ".gz"
            with gzip.open(self.path, "wb") if is_packed else self.path.open("wb") as target:
                shutil.copyfileobj(file, target)
