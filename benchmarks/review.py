"""What 100 verdicts and one retraining do for the pairs that nobody judged.

    python -m benchmarks.review DATA [NAME ...] [--splits 3]

The verdicts come from the true links. They are on the queue's pairs, or on as many left entities'
best candidates, picked at random. An error is a wrong link or a missed one.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import moalign
from benchmarks.tasks import Shape, Task, make_task, shaped_task
from moalign.model.graph.original import Original
from moalign.model.live.pipeline import run
from moalign.model.readers.job import Job
from moalign.model.readers.read import Inputs
from moalign.model.readers.seeds import Seeds
from moalign.model.settings import Settings

TASKS = {"people": None, "abt-buy": Shape(800, 800, 0.5), "amazon-google": Shape(800, 800, 0.5)}
VERDICTS, BATCH = 100, 25


def trained(task: Task, bundle: Path) -> moalign.Result:
    inputs = Inputs(task.graphs, (Original(), Original()), (), {}, task.seeds, ("left", "right"))
    job, silent = Job(inputs, Seeds(task.seeds, (), {})), lambda *_: None
    run(job, Settings(), bundle, device="auto", ray=None, progress=silent, remark=silent)
    return moalign.open(bundle)


def links(result: moalign.Result) -> set[tuple[str, str]]:
    return set(result.links().select("left_id", "right_id").rows())


def measure(data: Path, name: str, split: int) -> list[int]:
    """The errors among unjudged pairs, before and after: by the queue, and then at random."""
    shape, folder = TASKS[name], data / name
    task = shaped_task(folder, shape, split) if shape else make_task(folder, 0, split)
    true = {(task.graphs[0].ids[a], task.graphs[1].ids[b]) for a, b in task.hidden}
    errors = []
    with TemporaryDirectory() as work:
        first = trained(task, Path(work, "first"))
        best = first.links(top=1).sample(VERDICTS, seed=split).select("left_id", "right_id").rows()
        for way in ("queue", "random"):
            result, judged = (
                moalign.open(bundle := shutil.copytree(Path(work, "first"), Path(work, way))),
                set(),
            )
            for start in range(0, VERDICTS, BATCH):
                asked = [(each.left, each.right) for each in result.queue(BATCH).pairs]
                for pair in asked if way == "queue" else best[start : start + BATCH]:
                    result.decide(*pair, "same" if pair in true else "different")
                    judged.add(pair)
            errors += [
                len((links(each) ^ true) - judged) for each in (first, trained(task, bundle))
            ]
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TASKS))
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    print("| Data | Queue: before | after | removed | Random: before | after | removed |")
    print("|---" * 7 + "|")
    for name in args.names or TASKS:
        means = np.mean([measure(args.data, name, n + 1) for n in range(args.splits)], axis=0)
        cells = (f"{a:.0f} | {b:.0f} | {1 - b / a:.0%}" for a, b in means.reshape(2, 2))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
