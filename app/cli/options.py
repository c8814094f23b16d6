"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Bundle = Annotated[Path, typer.Argument(metavar="BUNDLE", help="A folder that `train` wrote.")]
Device = Annotated[
    str, typer.Option(envvar="MOALIGN_DEVICE", help="auto, cpu, cuda or cuda:N.", metavar="DEVICE")
]
# None leaves the choice to the service's own settings.
Host = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        show_default="127.0.0.1",
        help="Where to listen. Any but a loopback address needs MOALIGN_API_KEY.",
    ),
]
Port = Annotated[int | None, typer.Option(min=0, max=65535, show_default="8000", metavar="PORT")]
