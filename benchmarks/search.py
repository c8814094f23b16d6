"""Exact against approximate search: the time to index one side and search it with the other.

python -m benchmarks.search BUNDLE [--device cuda]
python -m benchmarks.search --random 5000 20000 100000
"""

import argparse
import time
from pathlib import Path

import numpy as np

from moalign.model.blocking.vectors import VectorSearch
from moalign.model.compute.arrays import unit
from moalign.model.graph.sides import Side
from moalign.model.live.model import Model

K = 16
QUERIES = 2000  # the time for all of a side is worked out from this many


def random_sides(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Partners at a cosine of about 0.5, among vectors with no structure for an index to use."""
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((count, width), np.float32)
    left, right = (shared + rng.standard_normal(shared.shape, np.float32) for _ in range(2))
    return unit(left).astype(np.float16), unit(right).astype(np.float16)


def compare(left: np.ndarray, right: np.ndarray, device: str) -> None:
    queries = left[np.random.default_rng(0).permutation(len(left))[:QUERIES]]
    cells, best = [f"{len(right):,} x {right.shape[1]}"], None
    for effort in ("exact", "scan", "bounded"):
        start = time.perf_counter()
        index = VectorSearch.of(right, np.ones(len(right), bool), device, effort)
        index.search(queries, np.arange(1), K)  # loads the kernels
        built = time.perf_counter()
        rows = index.search(queries, np.arange(len(queries)), K)[1].reshape(-1, K)
        seconds = built - start + (time.perf_counter() - built) * len(left) / len(queries)
        cells.append(f"{seconds:.1f} s")
        scores = np.einsum("qw,qkw->qk", queries, right[rows], dtype=np.float32)
        if best is None:
            best = scores - 1e-5  # by score, since either of two twins is right
        else:
            nearest, all_k = np.mean(scores[:, 0] >= best[:, 0]), np.mean(scores >= best[:, -1:])
            cells.append(f"{nearest:.1%}, {all_k:.1%}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundles", type=Path, nargs="*")
    parser.add_argument("--random", type=int, nargs="+", default=[], metavar="COUNT")
    parser.add_argument("--width", type=int, default=256, help="of the random vectors")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    print(f"| Vectors | Exact | Scan | Found (1, {K}) | Bounded | Found (1, {K}) |")
    print("|---|---|---|---|---|---|")
    for bundle in args.bundles:
        compare(*map(Model.open(bundle).predictor.vectors, Side), args.device)
    for count in args.random:
        compare(*random_sides(count, args.width), args.device)


if __name__ == "__main__":
    main()
