"""Time `moalign train` as a whole process, from files to bundle, beside PARIS+.

    python -m benchmarks.training DATA [NAME ...] [--paris paris.jar] [--device cuda]

DATA holds the public data sets that docs/accuracy.md lists. Each is trained on twice and the second
run counts, so the kernels are compiled and the pretrained vectors cached.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import paris
from benchmarks.process import MOALIGN
from benchmarks.tasks import Task, mark, published
from moalign.model.graph.sides import Side
from moalign.model.live.model import Model

SEEDS = {"fb15k-db15k": 0.2, "fb15k-yago15k": 0.2, "dbp15k-zh-en": 0.3, "countries": 0.2}


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s | {self.gigabytes:.2f} GB"


def cost_of(command: Sequence[object], folder: Path) -> Cost:
    """Wall time and peak resident memory. The output goes to a log in `folder`."""
    started = time.perf_counter()
    with (log := folder / "output.log").open("wb") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-2000:]}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def compare(data: Path, work: Path, device: str, jar: Path | None, runs: int) -> str:
    graphs, links = published(data)
    links = np.random.default_rng(1).permutation(links)
    task = Task(graphs, *np.split(links, [round(len(links) * SEEDS[data.name])]))
    ids = {str(side): graphs[side].entities["id"].gather(task.seeds[:, side]) for side in Side}
    pl.DataFrame(ids).write_csv(work / "seeds.tsv", separator="\t", include_header=False)
    command = [MOALIGN, "train", data, "--seeds", "seeds.tsv", "--out", "bundle"]
    cost = [cost_of([*command, "--device", device], work) for _ in range(runs)][-1]
    hits = mark(Model.open(work / "bundle", device="cpu").predictor, task).whole.hits_at_1
    row = f"| {data.name} | {cost} | {100 * hits:.1f} |"
    if not jar or graphs[0].pictures.height:
        return f"{row} | | |"
    cost = cost_of(paris.prepare(task, jar, work), work)
    return f"{row} {cost} | {100 * paris.hits_at_1(task, work):.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SEEDS))
    parser.add_argument("--paris", type=Path, metavar="JAR", help="needs Java")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=int, default=2)
    args = parser.parse_args()
    print("| Data | Time | Memory | Hits@1 | PARIS+ time | Memory | Hits@1 |\n" + "|---" * 7 + "|")
    for name in args.names or SEEDS:
        with TemporaryDirectory() as work:
            folder, jar = args.data.resolve() / name, args.paris and args.paris.resolve()
            print(compare(folder, Path(work), args.device, jar, args.runs), flush=True)


if __name__ == "__main__":
    main()
