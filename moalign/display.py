"""Progress and summaries, in a notebook or a terminal."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape

from moalign.app.cli.terminal import progress_display
from moalign.app.export.summary import describe, rows_of
from moalign.model import findings
from moalign.model.compute.progress import Progress, silent

SECONDS_BETWEEN_UPDATES = 0.2  # a notebook limits the rate of its messages


class Summary(findings.Summary):
    """What training found. It prints as `moalign train` does."""

    def __repr__(self) -> str:
        return describe(self)

    def _repr_html_(self, notes: Sequence[str] = ()) -> str:
        rows = [*rows_of(self), *([("Notes", notes)] if notes else [])]
        cells = "".join(
            f'<tr><th style="text-align:left">{escape(title)}</th>'
            f'<td style="text-align:left">{"<br>".join(map(escape, lines))}</td></tr>'
            for title, lines in rows
        )
        return f"<table>{cells}</table>"


@contextmanager
def showing(progress: bool) -> Iterator[Progress]:
    """A bar in a notebook or on a terminal, and nothing in a log."""
    ipython = sys.modules.get("IPython")
    if progress and ipython and hasattr(ipython.get_ipython(), "kernel"):
        with _notebook_bar() as bar:
            yield bar
    elif progress and sys.stderr.isatty():
        with progress_display() as bar:
            yield bar
    else:
        yield silent


@contextmanager
def _notebook_bar() -> Iterator[Progress]:
    """Plain HTML, which needs no widgets."""
    from IPython.display import display

    handle = display({"text/plain": "Reading"}, raw=True, display_id=True)  # type: ignore[no-untyped-call]
    last = "", 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last
        if stage != last[0] or time.monotonic() - last[1] > SECONDS_BETWEEN_UPDATES:
            last = stage, time.monotonic()
            bar = f'<progress value="{done}" max="{total}"></progress> {escape(stage)}'
            handle.update({"text/html": bar, "text/plain": f"{stage}: {done} of {total}"}, raw=True)

    try:
        yield show
    finally:
        handle.update({"text/plain": ""}, raw=True)
