"""`moalign erase`."""

from typing import Annotated, Literal

import typer

from moalign.app.cli.options import Bundle
from moalign.app.cli.startup import preload
from moalign.app.cli.terminal import say


def erase(
    bundle: Bundle,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The entities' ids.")],
    graph: Annotated[
        Literal["left", "right"] | None, typer.Option(help="Needed only if both graphs have an id.")
    ] = None,
) -> None:
    """Remove entities from every version, the journal and the vector cache. It cannot be undone."""
    from moalign.index.bundle import current_version

    current_version(bundle)  # a mistyped path should not wait for torch
    preload("moalign.model.live.erasing")
    from moalign.model.live.erasing import erase as erase_from
    from moalign.model.live.results import SIDES

    decisions = erase_from(bundle, ids, SIDES.get(graph))
    say(f"Erased: {len(set(ids)):,} of the entities, and {decisions:,} of the decisions.")
    say("Your input files, and any copies and exports of this bundle, still hold them.")
