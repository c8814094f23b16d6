"""Accuracy on inputs of the shapes that people bring: few rows, and little or no overlap.

    python -m benchmarks.shapes FOLDER ... [--splits 3] [--seeds 20] [--general FILE]

Each FOLDER is a public data set, as docs/accuracy.md lists them. `--general` names other weights
than the shipped ones, such as those that `benchmarks.refit --without` wrote.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np
import torch

from benchmarks.tasks import Shape, Task, shaped_task
from moalign.model.compute.arrays import Bools, Floats, pack
from moalign.model.findings import Estimate
from moalign.model.scoring.general import WEIGHTS, shipped
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

SHAPES = {
    "toy": Shape(10, 10, 0.5),
    "lookup": Shape(50, 1500, 0.2),
    "none": Shape(800, 800, 0),
    "tenth": Shape(800, 800, 0.1),
    "half": Shape(800, 800, 0.5),
    "all": Shape(800, 800, 1),
}
SEEDED = ("tenth", "half", "all")  # the others have too few links to give any away
SURE = 0.9
COUNTABLE = 50  # true links, below which a real precision or recall is mostly luck


@dataclass(frozen=True)
class Run:
    """The links that training found, seeds apart."""

    probability: Floats
    is_right: Bools
    hidden: int
    lefts: int
    expected: Estimate

    @classmethod
    def of(cls, task: Task, settings: Settings, general: Path = WEIGHTS) -> Self:
        version = train(task.graphs, task.seeds, settings, general=shipped(general)).version
        ranking, expected = version.ranking, version.summary.expected
        assert expected
        keys = pack(ranking.left, ranking.right)
        found = ranking.accepted & ~np.isin(keys, pack(*task.seeds.T))
        is_right = np.isin(keys[found], pack(*task.hidden.T))
        sizes = len(task.hidden), len(task.graphs[0])
        return cls(ranking.probability[found], is_right, *sizes, expected)

    @property
    def wrong(self) -> int:
        return int(np.sum(~self.is_right))

    @property
    def precision(self) -> float:
        return self.is_right.sum() / max(len(self.is_right), 1)

    @property
    def recall(self) -> float:
        return self.is_right.sum() / max(self.hidden, 1)

    @property
    def f1(self) -> float:
        return 2 * self.is_right.sum() / max(len(self.is_right) + self.hidden, 1)


def marks(runs: Sequence[tuple[str, Run]]) -> dict[str, float]:
    """In per cent, over runs that are named by their shapes."""
    found = {
        shape: fmean(run.f1 for own, run in runs if own == shape)
        for shape in dict(runs)
        if shape != "none"
    }
    if false := [run.wrong / run.lefts for shape, run in runs if shape == "none"]:
        found["linked at no overlap"] = fmean(false)
    sure = np.concatenate([run.is_right[run.probability >= SURE] for _, run in runs])
    found["sure but wrong"] = np.sum(~sure) / max(len(sure), 1)
    counted = [run for _, run in runs if run.hidden >= COUNTABLE]
    for name in ("precision", "recall") if counted else ():
        real = np.array([getattr(run, name) for run in counted])
        said = np.array([getattr(run.expected, name) for run in counted])
        low, high = np.array([getattr(run.expected, f"{name}_range") for run in counted]).T
        found[f"{name} off"] = np.abs(said - real).mean()
        found[f"{name} in range"] = np.mean((low <= real) & (real <= high))
    return {name: round(100 * float(mark), 1) for name, mark in found.items()}


def tried(job: tuple[Path, int, str], seeds: int, general: Path) -> Run:
    folder, split, shape = job
    return Run.of(shaped_task(folder, SHAPES[shape], split, seeds), Settings(), general)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=0)
    parser.add_argument("--general", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    jobs = list(product(args.folders, range(1, args.splits + 1), SEEDED if args.seeds else SHAPES))
    with ProcessPoolExecutor(None, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        runs = list(pool.map(partial(tried, seeds=args.seeds, general=args.general), jobs))
    for name, folders in [*((f.name, [f]) for f in args.folders), ("All", args.folders)]:
        own = [(job[2], run) for job, run in zip(jobs, runs, strict=True) if job[0] in folders]
        print(f"{name}:", ", ".join(f"{mark} {value}" for mark, value in marks(own).items()))


if __name__ == "__main__":
    main()
