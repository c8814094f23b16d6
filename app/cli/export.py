"""`moalign export`."""

import gzip
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.options import Bundle
from app.cli.startup import preload
from model.errors import InputError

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
    unmatched: Annotated[
        bool, typer.Option("--unmatched", help="Write the entities without a match instead.")
    ] = False,
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Write every entity's two vectors instead.")
    ] = False,
) -> None:
    """Write the links, with their probabilities and labels."""
    from app.export import FORMATS, entities, format_for, write_links, write_table
    from index.bundle import current_version

    name = format or (format_for(output) if output else "tsv")
    if name is None:
        raise InputError(
            f"{output}: no format has this suffix. Use one of "
            f"{', '.join(known.suffix for known in FORMATS.values())}, or give --format."
        )
    if output and not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}.")
    if unmatched + embeddings + bool(top) > 1 or (embeddings and min_probability is not None):
        raise InputError(
            "--top, --unmatched and --embeddings each choose what to write: give one at most. "
            "--min-probability does not apply to --embeddings."
        )
    if top and name == "nt":
        raise InputError(
            "owl:sameAs would state every --top candidate as a fact. Use sssom or tsv."
        )
    if FORMATS[name].binary and output is None and sys.stdout.isatty():
        raise InputError(f"The {name} format is not text. Name a file with -o.")

    current_version(bundle)  # a mistyped path should not wait for torch
    preload("model.aligner")
    from model.aligner import Aligner

    with closing(Aligner.open(bundle, device="cpu")) as aligner:
        if embeddings:
            data = write_table(entities.embeddings(aligner), name)
        elif unmatched:
            data = write_table(entities.unmatched(aligner, min_probability), name)
        else:
            data = write_links(aligner.links(top, min_probability), name)
    if output is None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        output.write_bytes(gzip.compress(data) if output.suffix.lower() == ".gz" else data)
