"""`moalign train`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from app.cli import inputs
from app.cli.options import Device
from app.cli.startup import preloading
from app.cli.terminal import note, progress_display, remark, say
from model.errors import InputError


def train(
    graphs: Annotated[
        list[Path],
        typer.Argument(
            metavar="LEFT RIGHT",
            help="Two graphs, each a file or a folder. Or one folder that holds both.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", metavar="BUNDLE", help="A new folder, or a bundle to train again."
        ),
    ],
    seeds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Known links: a left id and a right id.")
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
    ] = None,
    device: Device = "auto",
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Spread the work over this running Ray cluster."),
    ] = None,
    types: inputs.Types = None,
    roles: inputs.Roles = None,
    left_edges: inputs.LeftEdges = None,
    right_edges: inputs.RightEdges = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    decimal_comma: inputs.DecimalComma = None,
    day_first: inputs.DayFirst = None,
    download: inputs.Download = False,
) -> None:
    """Align two graphs, and save the result as a bundle."""
    import numpy as np

    from app.cli.summary import describe
    from index.bundle import check_target
    from model.graph.read import read_graphs
    from model.graph.seeds import Seeds, read_seeds
    from model.settings import Settings

    # Quick checks come first, and torch last: a typing error should not cost a wait.
    settings = Settings.of(preset, dict(map(_key_and_value, changes or ())))
    options = inputs.read_options(
        types, roles, left_edges, right_edges, sheet, encoding, decimal_comma, day_first, download
    )
    check_target(out)
    for path in filter(None, (*graphs, seeds, left_edges, right_edges)):
        if not path.exists():
            raise InputError(f"{path} does not exist.")

    note("Reading the graphs")
    with preloading("model.training.trainer"):
        read = read_graphs(graphs, options)
        given = Seeds(np.empty((0, 2), np.int64), (), {})
        if seeds:
            given = read_seeds(seeds, read.graphs, encoding)
        remark(*read.notes, *given.notes)

    with progress_display() as progress, ExitStack() as stack:
        from model.aligner.retraining import with_journal
        from model.cluster import connected
        from model.training import trainer

        task = with_journal(out, read.graphs, given.pairs, read.anchors, settings.many_to_one)
        remark(*task.notes)
        version = trainer.train(
            task.graphs,
            task.seeds,
            settings,
            certain=task.certain,
            forbidden=task.forbidden,
            device=device,
            hashes={**read.hashes, **given.hashes, **task.hashes},
            progress=progress,
            cluster=stack.enter_context(connected(ray, device)) if ray else None,
        )
        progress("Saving", 0, 1)
        saved = version.save(out)

    say(describe(version.summary))
    say(f"Saved as version {saved} of {out}.")


def _key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise InputError(f"--set {change}: write KEY=VALUE, such as --set rounds=3.")
    return key.strip(), value.strip()
