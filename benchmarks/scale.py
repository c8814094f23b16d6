"""Time `moalign train` on generated graphs of growing size, as a whole process.

    python -m benchmarks.scale [ENTITIES ...] [--width 384] [--keep FOLDER] [options of `train`]

The graphs have hubs, noise and 80% overlap, and text and pictures as given vectors.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.process import MOALIGN
from benchmarks.training import cost_of
from moalign.model.blocking.vectors import VectorSearch
from moalign.model.compute.arrays import pack
from moalign.model.evaluation.synthetic import generate, write
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Predictor
from moalign.model.live.model import Model
from moalign.model.readers.seeds import read_seeds
from moalign.model.training.candidates import LOOSE_NEAREST, NEAREST

WIDTH = 32
SAMPLE = 1000  # of the links that were no candidates: each costs a pass over the whole graph


def write_graphs(entities: int, folder: Path, width: int = WIDTH) -> None:
    write(generate(entities, vector_width=width), folder)


def accuracy(folder: Path) -> str:
    """Hits@1, F1 and the links lost to search, in percent of the hidden ones."""
    predictor = Model.open(folder / "bundle", device="cpu").predictor
    version = predictor.version
    hidden, ranking = read_seeds(folder / "test_links.tsv", version.graphs).pairs, version.ranking
    first = ranking.right[ranking.starts[Side.LEFT][hidden[:, 0]]] == hidden[:, 1]
    right = np.sum(ranking.partners(Side.LEFT)[hidden[:, 0]] == hidden[:, 1])
    f1 = 2 * right / (len(hidden) + version.summary.links)
    unlisted = [(a, b) for a, b in hidden[~first] if b not in ranking.right[ranking.rows(0, a)]]
    sample = np.reshape(unlisted[:: len(unlisted) // SAMPLE + 1], (-1, 2)).astype(int)
    lost = (
        len(unlisted) / len(hidden) * found_exactly(predictor, sample).sum() / max(len(sample), 1)
    )
    return "".join(f" {100 * figure:.2f} |" for figure in (first.mean(), f1, lost))


def found_exactly(predictor: Predictor, pairs: np.ndarray) -> np.ndarray:
    """Which pairs any of training's searches by vector would offer, if it were exact."""
    found = np.zeros(len(pairs), bool)
    for side, name in product(Side, predictor.learned.blockers[0].vectors):
        mine, theirs = (predictor.learned.blockers[s].vectors[name] for s in (side, side.other))
        loose = predictor.version.ranking.partners(side.other) < 0
        for among, k in (np.ones_like(loose), NEAREST), (loose, LOOSE_NEAREST):
            near = VectorSearch.of(theirs, among, effort="exact").search(mine, pairs[:, side], k)
            found |= np.isin(pack(pairs[:, side], pairs[:, side.other]), pack(*near))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", type=int, nargs="*", default=[15_000, 150_000], metavar="ENTITIES")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the graphs and bundles")
    parser.add_argument("--width", type=int, default=WIDTH, help="of the given vectors")
    args, options = parser.parse_known_args()
    print(
        "| Entities a side | Time | Memory | Bundle | Hits@1 | F1 | Lost to search |\n"
        + "|---" * 7
        + "|"
    )
    # In processes of their own, so that their memory is free again for the training.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        for entities in args.sizes:
            with TemporaryDirectory() as name:
                folder = (args.keep or Path(name)) / str(entities)
                apart.submit(write_graphs, entities, folder, args.width).result()
                command = [MOALIGN, "train", ".", "--seeds", "seeds.tsv", "--out", "bundle"]
                cost = cost_of([*command, *options], folder)
                newest = max((folder / "bundle" / "versions").iterdir())
                stored = sum(path.stat().st_size for path in newest.iterdir())
                print(f"| {entities:,} | {cost} | {stored / 1e9:.2f} GB |", end="", flush=True)
                print(apart.submit(accuracy, folder).result(), flush=True)


if __name__ == "__main__":
    main()
