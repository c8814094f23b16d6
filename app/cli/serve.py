"""`moalign serve`."""

from typing import Annotated

import typer

from moalign.app.cli.options import Bundle, Device, Host, Port
from moalign.app.cli.startup import preload


def serve(
    bundle: Bundle,
    host: Host = None,
    port: Port = None,
    workers: Annotated[
        int | None, typer.Option(min=1, show_default="1", metavar="N", help="Server processes.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Serve a bundle to people, programs and OpenRefine."""
    preload("moalign.app.service.server")
    from moalign.app.service import server

    server.serve(bundle, host=host, port=port, workers=workers, device=device)
