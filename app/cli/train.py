"""`moalign train`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moalign.app.cli import inputs
from moalign.app.cli.options import Device
from moalign.app.cli.startup import preloading
from moalign.app.cli.terminal import note, progress_display, remark, say
from moalign.index.errors import BundleError
from moalign.model.errors import InputError

if TYPE_CHECKING:
    from moalign.model.readers.options import ReadOptions


@inputs.reads_graphs
def train(
    graphs: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="Graphs or tables, each a file or a folder: two to link, one to find the "
            "duplicates in, or three and more. One folder may hold both of two.",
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
    *,
    options: "ReadOptions",
) -> None:
    """Find the entities that are the same, and save the result as a bundle."""
    from moalign.app.export.summary import describe
    from moalign.index.bundle import check_target, previous_version
    from moalign.model.readers.job import check_paths, read_job
    from moalign.model.settings import Settings

    # Quick checks come first, and torch last: a typing error should not cost a wait.
    settings = Settings.of(preset, dict(map(_key_and_value, changes or ())))
    check_target(out)
    check_paths(graphs, seeds, options)
    note("Reading the graphs")
    with preloading("moalign.model.live.pipeline"):
        job = read_job(graphs, seeds, options)
        remark(*job.notes)
    from moalign.model.live.diff import changes as changes_between
    from moalign.model.live.diff import counts
    from moalign.model.live.model import Model
    from moalign.model.live.pipeline import run

    with progress_display() as progress:
        predictor = run(
            job, settings, out, device=device, ray=ray, progress=progress, remark=remark
        )
    version = predictor.version
    say(describe(version.summary))
    say(f"Saved as version {version.id} of {out}.")
    with suppress(BundleError):  # the version before may be damaged
        if earlier := previous_version(out):
            found = changes_between(Model.open(out, earlier, "cpu"), Model.of(predictor))
            say(f"Since the last training: {counts(found, version)}. `moalign diff` lists them.")


def _key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise InputError(f"--set {change}: write KEY=VALUE, such as --set rounds=3.")
    return key.strip(), value.strip()
