"""The `moalign` command. Each command imports its libraries late, so that --help is instant."""

import os
import signal
import sys
from typing import Annotated

import typer

from moalign.app.cli import demo, diff, erase, evaluate, export, inspect, serve, train
from moalign.app.cli.inputs import FLAGS
from moalign.app.cli.terminal import note, say
from moalign.index.errors import MoAlignError
from moalign.model.errors import ARGUMENTS

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in (
    demo.demo,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    export.export,
    diff.diff,
    erase.erase,
    serve.serve,
):
    cli.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"moalign {version('moalign')}")
        raise typer.Exit


@cli.callback()
def _moalign(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the entities that are the same, in knowledge graphs or tables."""


def main() -> None:
    """Run a command. What the user can mend ends in one message; only our own faults trace back."""
    # An exit, unlike the default action, lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Libraries' own bars would fight with ours, and fill a log.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    spelled = ARGUMENTS.set(FLAGS)
    try:
        cli(prog_name="moalign")  # typer itself is quiet about Ctrl-C and a closed pipe
    except (MoAlignError, OSError, MemoryError) as error:
        note(f"Error: {_explanation(error)}")
        sys.exit(1)
    finally:
        ARGUMENTS.reset(spelled)


def _explanation(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "This machine has too little memory for the job."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
