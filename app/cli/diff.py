"""`moalign diff`."""

from moalign.app.cli.options import Bundle
from moalign.app.cli.output import Format, Output, Target
from moalign.app.cli.startup import preload


def diff(bundle: Bundle, output: Output = None, format: Format = None) -> None:
    """List the links and clusters that the last training added, removed, split or merged."""
    from moalign.app.export import write
    from moalign.index.bundle import current_version

    target = Target.of(output, format, "changes")
    current_version(bundle)  # a mistyped path should not wait
    preload("moalign.model.live.diff")
    from moalign.model.live.diff import last_changes

    target.write(write([last_changes(bundle)], "changes", target.format))
