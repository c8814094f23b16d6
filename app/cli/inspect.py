"""`moalign inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moalign.app.cli import inputs
from moalign.app.cli.terminal import say, table

if TYPE_CHECKING:
    from moalign.model.readers.options import ReadOptions
    from moalign.model.readers.read import Source

ROWS = 40  # of columns or attributes; a knowledge graph may have thousands


@inputs.reads_graphs
def inspect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Graphs or tables, or a folder that holds two."),
    ],
    seeds: Annotated[Path | None, typer.Option(help="Also check these seeds.")] = None,
    *,
    options: "ReadOptions",
) -> None:
    """Show how your files are read, without training."""
    from moalign.model.readers.read import inputs_of, locate_sides, read_sources
    from moalign.model.readers.seeds import read_seeds

    places = locate_sides(paths) or paths
    sources = read_sources(places, options)
    titles = ("Left: ", "Right: ") if len(places) == 2 else [""] * len(places)
    for title, path, source in zip(titles, places, sources, strict=True):
        say(f"{title}{path}")
        _show(source)
    if seeds:
        read = inputs_of(places, sources)
        found = read_seeds(seeds, read.graphs, options, read.originals)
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
