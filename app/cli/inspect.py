"""`moalign inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moalign.app.cli import inputs
from moalign.app.cli.terminal import say, table
from moalign.model.errors import InputError

if TYPE_CHECKING:
    from moalign.model.readers.options import ReadOptions
    from moalign.model.readers.read import Source

ROWS = 40  # of columns or attributes; a knowledge graph may have thousands


@inputs.reads_graphs
def inspect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="One graph, two, or a folder that holds both."),
    ],
    seeds: Annotated[Path | None, typer.Option(help="Also check these seeds.")] = None,
    *,
    options: "ReadOptions",
) -> None:
    """Show how your files are read, without training."""
    from moalign.model.graph.sides import Side
    from moalign.model.readers.read import locate_sides, read_sources
    from moalign.model.readers.seeds import read_seeds

    sides = locate_sides(paths) or paths
    if len(sides) > 2 or (len(sides) < 2 and (seeds or options.edges[Side.RIGHT])):
        raise InputError("Give one graph or two; --seeds and --right-edges need two.")
    sources = read_sources(sides, options)
    for side, path, source in zip(Side, sides, sources, strict=False):
        say(f"{str(side).title()}: {path}" if len(sides) > 1 else str(path))
        _show(source)
    if seeds:
        found = read_seeds(seeds, (sources[0].graph, sources[1].graph), options)
        say(f"Seeds: {len(found.pairs):,}")
        for note in found.notes:
            say(f"- {note}")


def _show(source: "Source") -> None:
    from moalign.model.readers.profile import column_profiles, commonest, counts

    graph = source.graph
    say(", ".join(f"{name}: {count:,}" for name, count in counts(graph).items() if count))
    for title, names in (("Relations", graph.edges["relation"]), ("Types", graph.types["type"])):
        if len(names):
            say(f"{title} ({names.n_unique():,}): {commonest(names)}")
    if profiles := column_profiles(graph, source.roles):
        say()
        table(("column", "role", "values", "samples"), profiles[:ROWS])
        if len(profiles) > ROWS:
            say(f"... and {len(profiles) - ROWS:,} more")
    say()
    if source.notes:
        say("Skipped or guessed:\n" + "".join(f"- {note}\n" for note in source.notes))
