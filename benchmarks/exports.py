"""Time each kind of export, as a whole process.

    python -m benchmarks.exports BUNDLE

*Own* memory leaves out the bundle's mapped files, which the system can take back. It needs Linux.
"""

import argparse
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process import MOALIGN

EXPORTS = (
    "-o links.tsv",
    "--format sssom -o links.sssom.tsv",
    "--top 10 -o top.tsv",
    "--unmatched -o unmatched.tsv",
    "--clusters -o clusters.tsv",
    "--joined -o joined.parquet",
    "--embeddings -o embeddings.parquet",
)
PAUSE = 0.02  # seconds between looks at the memory


def measured(arguments: list[str]) -> str:
    with TemporaryDirectory() as folder:
        started, peak = time.perf_counter(), {"RssAnon": 0, "VmHWM": 0}
        process = subprocess.Popen(
            [MOALIGN, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                for name, size in re.findall(r"(RssAnon|VmHWM):\s*(\d+)", status):
                    peak[name] = max(peak[name], int(size) * 1024)
            time.sleep(PAUSE)
        seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"moalign {' '.join(arguments)} failed")
    return f"{seconds:.1f} s | " + " | ".join(f"{size / 1e9:.1f} GB" for size in peak.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    bundle = str(parser.parse_args().bundle.absolute())
    print("| `moalign export` | Time | Own memory | With mapped files |\n|---|---|---|---|")
    for options in EXPORTS:
        print(f"| `{options}` | {measured(['export', bundle, *options.split()])} |", flush=True)


if __name__ == "__main__":
    main()
