"""`moalign export`."""

import gzip
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from moalign.app.cli.options import Bundle
from moalign.app.cli.startup import preload
from moalign.model.errors import InputError

# As in `app.export`, which is slow to import.
FormatName = Literal["tsv", "csv", "xlsx", "parquet", "nt", "sssom", "oaei"]


def export(
    bundle: Bundle,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
    ] = None,
    format: Annotated[
        FormatName | None, typer.Option(help="By default what the file's name says, or else tsv.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Each left entity's best K candidates, in order."),
    ] = None,
    min_probability: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out the pairs below this.")
    ] = None,
    joined: Annotated[
        bool, typer.Option("--joined", help="Write both sides' columns, and the unmatched rows.")
    ] = False,
    unmatched: Annotated[
        bool, typer.Option("--unmatched", help="Write the entities without a match instead.")
    ] = False,
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Write every entity's two vectors instead.")
    ] = False,
) -> None:
    """Write the links, with their probabilities and labels."""
    from moalign.app.export import FORMATS, check, format_for, write
    from moalign.app.export.contents import Content, table_of
    from moalign.index.bundle import current_version

    name = format or (format_for(output) if output else "tsv")
    if name is None:
        raise InputError(
            f"{output}: no format has this suffix. Use one of "
            f"{', '.join(known.suffix for known in FORMATS.values())}, or give --format."
        )
    if output and not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}.")
    if joined + unmatched + embeddings + bool(top) > 1 or (
        embeddings and min_probability is not None
    ):
        raise InputError(
            "--top, --joined, --unmatched and --embeddings each choose what to write: give one at "
            "most. "
            "--min-probability does not apply to --embeddings."
        )
    flags: dict[Content, bool] = {
        "joined": joined,
        "unmatched": unmatched,
        "embeddings": embeddings,
    }
    content: Content = next((content for content, chosen in flags.items() if chosen), "links")
    check(content, name, top)
    if FORMATS[name].binary and output is None and sys.stdout.isatty():
        raise InputError(f"The {name} format is not text. Name a file with -o.")

    current_version(bundle)  # a mistyped path should not wait for torch
    preload("moalign.model.live.aligner")
    from moalign.model.live.aligner import Aligner

    with closing(Aligner.open(bundle, device="cpu")) as aligner:
        data = write(table_of(aligner, content, top, min_probability), content, name, top)
    if output is None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        output.write_bytes(gzip.compress(data) if output.suffix.lower() == ".gz" else data)
