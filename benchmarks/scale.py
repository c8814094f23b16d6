"""Time `moalign train` on generated graphs of growing size, as a whole process.

    python -m benchmarks.scale [ENTITIES ...] [--device cuda] [--ray ADDRESS]

The graphs have hubs, noise and 80% overlap, and text and pictures as given vectors.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process import MOALIGN
from benchmarks.tasks import Task, mark
from benchmarks.training import cost_of
from model.graph.seeds import read_seeds
from model.synthetic import generate, write
from model.version import Version

JUDGED = 10_000  # hidden links: an exact rank can cost a pass over the whole graph


def write_graphs(entities: int, folder: Path) -> None:
    write(generate(entities, vector_width=32), folder)


def hits_at_1(folder: Path) -> float:
    version = Version.load(folder / "bundle", device="cpu")
    hidden = read_seeds(folder / "test_links.tsv", version.graphs).pairs
    task = Task(version.graphs, version.seeds, hidden[:: len(hidden) // JUDGED + 1])
    return mark(version, task).whole.hits_at_1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", type=int, nargs="*", default=[15_000, 150_000], metavar="ENTITIES")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--ray", metavar="ADDRESS")
    args = parser.parse_args()
    options = ["--device", args.device, *(["--ray", args.ray] if args.ray else [])]
    print("| Entities a side | Time | Memory | Bundle | Hits@1 |\n" + "|---" * 5 + "|")
    # In processes of their own, so that their memory is free again for the training.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        for entities in args.sizes:
            with TemporaryDirectory() as name:
                folder = Path(name)
                apart.submit(write_graphs, entities, folder).result()
                command = [MOALIGN, "train", ".", "--seeds", "seeds.tsv", "--out", "bundle"]
                cost = cost_of([*command, *options], folder)
                stored = sum(path.stat().st_size for path in (folder / "bundle").rglob("*"))
                print(f"| {entities:,} | {cost} | {stored / 1e9:.2f} GB |", end="", flush=True)
                print(f" {100 * apart.submit(hits_at_1, folder).result():.1f} |")


if __name__ == "__main__":
    main()
