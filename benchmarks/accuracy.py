"""Accuracy with the default settings, as the mean of a few splits.

    python -m benchmarks.accuracy DATA [TASK ...] [--splits 3]

DATA holds the public data sets that docs/accuracy.md lists. Missing ones are passed over.
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.tasks import Task, make_task, mark
from moalign.index.journal import Journal
from moalign.model.compute.tensors import product
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Predictor
from moalign.model.live.aligner import Aligner
from moalign.model.live.model import Model
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

BLIND = {"neighbours": 0, "values": 0, "texts": 0, "pictures": 0, "steps": 1}
TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "db": ("fb15k-db15k", {}),
    "db-unseeded": ("fb15k-db15k", {"seeds": 0}),
    "db-few": ("fb15k-db15k", {"seeds": 0.02}),
    "db-drop": ("fb15k-db15k", {"drop": 0.3}),
    "db-wrong": ("fb15k-db15k", {"wrong": 0.05}),
    "yago": ("fb15k-yago15k", {}),
    "yago-unseeded": ("fb15k-yago15k", {"seeds": 0}),
    "yago-drop": ("fb15k-yago15k", {"drop": 0.3}),
    "zh": ("dbp15k-zh-en", {"seeds": 0.3}),
    "zh-few": ("dbp15k-zh-en", {"seeds": 0.02}),
    "zh-some": ("dbp15k-zh-en", {"seeds": 0.05}),
    "zh-names": ("dbp15k-zh-en", {"seeds": 0.3, "names": True}),
    "ja": ("dbp15k-ja-en", {"seeds": 0.3}),
    "ja-few": ("dbp15k-ja-en", {"seeds": 0.02}),
    "dw": ("openea-d-w", {}),
    "dw-few": ("openea-d-w", {"seeds": 0.02}),
    "emoji": ("emoji", {}),
    "emoji-pictures": ("emoji", {"only_pictures": True}),
    "emoji-pictures-unseeded": ("emoji", {"only_pictures": True, "seeds": 0}),
    "abt": ("abt-buy", {}),
    "abt-unseeded": ("abt-buy", {"seeds": 0}),
    "abt-drop": ("abt-buy", {"drop": 0.7}),
    "dblp-unseeded": ("dblp-acm", {"seeds": 0}),
}


def by_vectors(predictor: Predictor, task: Task) -> float:
    """Hits@1 of the nearest exported entity embedding alone."""
    with (
        TemporaryDirectory() as folder,
        closing(Aligner(Model.of(predictor), Journal(Path(folder, "journal")))) as aligner,
    ):
        left, right = (aligner.embeddings(side)[1][:, 0] for side in Side)
    parts = np.array_split(task.hidden, len(task.hidden) // 1000 + 1)
    found = [product(left[part[:, 0]], right.T).argmax(axis=1) == part[:, 1] for part in parts]
    return float(np.concatenate(found).mean())


def measure(
    folder: Path, split: int, device: str, settings: Settings, wrong: float = 0, **options: Any
) -> list[float]:
    """The share `wrong` of the seeds swap their partners."""
    task = make_task(folder, split=split, **options)
    seeds, count = task.seeds.copy(), round(wrong * len(task.seeds))
    seeds[:count, 1] = np.roll(seeds[:count, 1], 1)
    predictor = train(task.graphs, seeds, settings, device=device)
    marks, expected = (
        mark(predictor, replace(task, seeds=seeds)),
        predictor.version.summary.expected,
    )
    assert expected
    ranks, links = marks.whole, marks.links
    found = ranks.hits_at_1, ranks.hits_at_10, links.f1, links.calibration_error
    announced = links.precision, expected.precision, links.recall, expected.recall
    return [*found, *announced, by_vectors(predictor, task)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--blind", action="store_true", help="without the encoder")
    args = parser.parse_args()
    if unknown := set(args.tasks) - TASKS.keys():
        parser.error(f"no such task: {', '.join(unknown)}")
    print(
        "| Task | Hits@1 | Hits@10 | F1 | Calibration | Precision | expected | Recall | expected |"
        " Vectors alone |"
    )
    print("|---" * 10 + "|")
    settings = Settings.of("default", BLIND if args.blind else {})
    for name in args.tasks or TASKS:
        folder, options = args.data / TASKS[name][0], TASKS[name][1]
        if folder.is_dir():
            runs = [
                measure(folder, n + 1, args.device, settings, **options) for n in range(args.splits)
            ]
            cells = " | ".join(f"{100 * figure:.1f}" for figure in np.mean(runs, axis=0))
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
