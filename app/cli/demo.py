"""`moalign demo`."""

import tempfile
from pathlib import Path

from moalign.app.cli.evaluate import evaluate
from moalign.app.cli.options import Device, Host, Port
from moalign.app.cli.serve import serve
from moalign.app.cli.terminal import say
from moalign.app.cli.train import train

# Without pretrained models it needs no download, and starts in seconds.
SETTINGS = ["text_model=none", "picture_model=patches"]


def demo(host: Host = None, port: Port = None, device: Device = "auto") -> None:
    """Train on a small synthetic sample, then serve it."""
    from moalign.app.service.server import bound
    from moalign.app.service.settings import ServiceSettings
    from moalign.model.evaluation.synthetic import generate, write

    settings = ServiceSettings.of(host=host, port=port)
    bound(settings.host, settings.port).close()  # a busy port should not cost the training

    with tempfile.TemporaryDirectory(prefix="moalign-demo-") as folder:
        sample, bundle = Path(folder, "sample"), Path(folder, "bundle")
        write(generate(), sample)
        say(f"A synthetic sample, in which nothing is real, is in {sample} until you stop this.\n")
        train([sample], bundle, seeds=sample / "seeds.tsv", changes=SETTINGS, device=device)
        say()
        evaluate(bundle, sample / "test_links.tsv", device=device)
        say("\nServing the review page at / and the API at /docs. Stop with Ctrl-C.")
        serve(bundle, host, port, device=device)
