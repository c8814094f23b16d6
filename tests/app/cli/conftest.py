import signal
import sys

import pytest

from moalign.app.cli import main


@pytest.fixture
def moalign(monkeypatch, capsys):
    """Runs a command in this process, which has torch loaded: (status, output, messages)."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["moalign", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
