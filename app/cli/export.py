"""`moalign export`."""

from contextlib import closing
from typing import Annotated

import typer

from moalign.app.cli.options import Bundle
from moalign.app.cli.output import Format, Output, Target
from moalign.app.cli.startup import preload
from moalign.model.errors import InputError


def export(
    bundle: Bundle,
    output: Output = None,
    format: Format = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Each left entity's best K candidates, in order."),
    ] = None,
    min_probability: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out the pairs below this.")
    ] = None,
    clusters: Annotated[
        bool, typer.Option("--clusters", help="Write a row for each entity, with its cluster.")
    ] = False,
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
    from moalign.app.export import write
    from moalign.app.export.contents import Content, parts_of
    from moalign.index.bundle import current_version

    flags: dict[Content, bool] = {
        "clusters": clusters,
        "joined": joined,
        "unmatched": unmatched,
        "embeddings": embeddings,
    }
    if sum(flags.values()) + bool(top) > 1 or (embeddings and min_probability is not None):
        raise InputError(
            "--top, --clusters, --joined, --unmatched and --embeddings each choose what to write: "
            "give one at most. --min-probability does not apply to --embeddings."
        )
    content: Content = next((content for content, chosen in flags.items() if chosen), "links")
    target = Target.of(output, format, content, top)

    current_version(bundle)  # a mistyped path should not wait
    preload("moalign.model.live.aligner")
    from moalign.model.live.aligner import Aligner

    with closing(Aligner.open(bundle, device="cpu")) as aligner:
        parts = parts_of(aligner, content, top, min_probability)
        file = write(parts, content, target.format, top, aligner.version.pool is not None)
    target.write(file)
