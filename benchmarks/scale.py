"""Time `moalign train` on generated graphs of growing size, as a whole process.

    python -m benchmarks.scale [ENTITIES ...] [--keep FOLDER] [options of `moalign train`]

The graphs have hubs, noise and 80% overlap, and text and pictures as given vectors.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.process import MOALIGN
from benchmarks.training import cost_of
from model.graph.graph import Side
from model.graph.seeds import read_seeds
from model.synthetic import generate, write
from model.version import Version


def write_graphs(entities: int, folder: Path) -> None:
    write(generate(entities, vector_width=32), folder)


def accuracy(folder: Path) -> str:
    """Hits@1 and F1 over all the hidden links."""
    version = Version.load(folder / "bundle", device="cpu")
    hidden, ranking = read_seeds(folder / "test_links.tsv", version.graphs).pairs, version.ranking
    first = ranking.right[ranking.starts[Side.LEFT][hidden[:, 0]]]
    right = np.sum(ranking.partners(Side.LEFT)[hidden[:, 0]] == hidden[:, 1])
    f1 = 2 * right / (len(hidden) + version.summary.links)
    return f" {100 * np.mean(first == hidden[:, 1]):.2f} | {100 * f1:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", type=int, nargs="*", default=[15_000, 150_000], metavar="ENTITIES")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the graphs and bundles")
    args, options = parser.parse_known_args()
    print("| Entities a side | Time | Memory | Bundle | Hits@1 | F1 |\n" + "|---" * 6 + "|")
    # In processes of their own, so that their memory is free again for the training.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        for entities in args.sizes:
            with TemporaryDirectory() as name:
                folder = (args.keep or Path(name)) / str(entities)
                apart.submit(write_graphs, entities, folder).result()
                command = [MOALIGN, "train", ".", "--seeds", "seeds.tsv", "--out", "bundle"]
                cost = cost_of([*command, *options], folder)
                newest = max((folder / "bundle" / "versions").iterdir())
                stored = sum(path.stat().st_size for path in newest.iterdir())
                print(f"| {entities:,} | {cost} | {stored / 1e9:.2f} GB |", end="", flush=True)
                print(apart.submit(accuracy, folder).result(), flush=True)


if __name__ == "__main__":
    main()
