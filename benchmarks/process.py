"""`moalign serve` as a real process on a free loopback port, for benchmarks and tests."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

MOALIGN = Path(sys.executable).with_name("moalign")
PATIENCE = 300  # seconds


@dataclass(frozen=True)
class Service:
    process: subprocess.Popen[bytes]
    url: str
    log: Path
    client: httpx.Client

    def kill(self) -> None:
        """kill -9, workers and all."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def memory(self) -> float:
        """The main process's own megabytes, on Linux. Mapped files come and go, so do not count."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", status))) / 1024


@contextmanager
def running(bundle: Path, workers: int = 1, **settings: object) -> Iterator[Service]:
    """Returns once every worker is ready. `settings` become MOALIGN_* variables."""
    settings |= {"host": "127.0.0.1", "port": 0, "workers": workers}
    variables = os.environ | {f"MOALIGN_{name.upper()}": str(v) for name, v in settings.items()}
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as file:
        command = [str(MOALIGN), "serve", str(bundle)]
        process = subprocess.Popen(
            command, stderr=file, env=variables | {"TMPDIR": folder}, process_group=0
        )
        client = httpx.Client(timeout=PATIENCE, trust_env=False)
        try:
            deadline = time.monotonic() + PATIENCE
            while not (url := _ready_at(log, workers, client)):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The service did not start:\n{log.read_text()}")
                time.sleep(0.05)
            client.base_url = httpx.URL(url)
            yield Service(process, url, log, client)
        finally:
            client.close()
            Service(process, "", log, client).kill()


def _ready_at(log: Path, workers: int, client: httpx.Client) -> str | None:
    urls: list[str] = re.findall(r"Serving version \S+ at (\S+)", log.read_text())
    with suppress(httpx.ConnectError):
        if len(urls) >= workers and client.get(f"{urls[0]}/readyz").is_success:
            return urls[0]
    return None
