"""All that the commands print. Users' text stays text: never markup, never an escape code."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from moalign.model.compute.progress import Progress

# Control codes but the line feed, the marks that reorder a line, and undecodable file names.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 10  # of one stage, in a log


def say(text: str = "") -> None:
    """Write a result to standard output."""
    print(_printable(text), flush=True)


def note(text: str) -> None:
    """Write to standard error."""
    print(_printable(text), file=sys.stderr, flush=True)


def remark(*notes: str) -> None:
    """Tell, on standard error, what was skipped or guessed."""
    for text in notes:
        note(f"Note: {text}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write aligned columns to standard output, a line a row, with nothing cut off."""
    from rich.cells import cell_len

    lines = [
        [_printable(str(cell)).replace("\n", r"\n") for cell in row] for row in (header, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, strict=True)
        say("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip())


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Show progress on standard error: a bar on a terminal, plain lines anywhere else."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            display.update(task, description=_printable(stage), completed=done, total=total)

        yield show


def _progress_lines() -> Progress:
    start = time.monotonic()
    last_shown: dict[str, float] = {}

    def show(stage: str, done: int, total: int) -> None:
        now = time.monotonic() - start
        if stage not in last_shown or now - last_shown[stage] >= _SECONDS_BETWEEN_LINES:
            last_shown[stage] = now
            note(f"[{now:4.0f} s] {stage}" + (f": {done:,} of {total:,}" if total > 1 else ""))

    return show


def _printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
