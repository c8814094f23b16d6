"""Time `moalign train` on tables beside Splink, with no seeds and no cached vectors.

    python -m benchmarks.tables DATA [NAME ...] [--splink PYTHON]

DATA holds the public data sets that docs/accuracy.md lists. PYTHON has splink and pandas.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import moalign
from benchmarks.lists import pairwise
from benchmarks.process import MOALIGN
from benchmarks.training import cost_of

NAMES = ("febrl", "people", "people-list", "payments", "abt-buy")
WITH_RULES = NAMES[:3]  # for Splink
PEER = Path(__file__).with_name("splink_peer.py")


def read(path: Path, has_header: bool = False) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", has_header=has_header, infer_schema=False)


def f1_of(found: pl.DataFrame, data: Path) -> float:
    """`found` has clusters, or starts with the two ids of each link."""
    if "cluster_id" in found.columns:
        return pairwise(found, dict(read(data / "clusters.tsv").rows())).f1
    links, true = set(found[:, :2].rows()), set(read(data / "links.tsv").rows())
    return 2 * len(links & true) / (len(links) + len(true))


def compare(data: Path, work: Path, python: Path | None) -> str:
    is_list = (data / "list").is_dir()
    sources = [data / "list"] if is_list else [data / "left", data / "right"]
    os.environ["MOALIGN_CACHE"] = str(work / "cache")
    cost = cost_of([MOALIGN, "train", *sources, "--out", "bundle", "--device", "cpu"], work)
    result = moalign.open(work / "bundle")
    found = result.clusters() if is_list else result.links()
    row = f"| {data.name} | {cost} | {100 * f1_of(found, data):.1f} |"
    if not python or data.name not in WITH_RULES:
        return f"{row} | | |"
    files = [source / "entities.csv" for source in sources]
    cost = cost_of([python, PEER, data.name, "answer.tsv", *files], work)
    found = read(work / "answer.tsv", has_header=True)
    return f"{row} {cost} | {100 * f1_of(found, data):.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--splink", type=Path, metavar="PYTHON")
    args = parser.parse_args()
    print("| Data | Time | Memory | F1 | Splink's time | Memory | F1 |\n" + "|---" * 7 + "|")
    for name in args.names or NAMES:
        with TemporaryDirectory() as work:
            python = args.splink and args.splink.absolute()
            print(compare(args.data.resolve() / name, Path(work), python), flush=True)


if __name__ == "__main__":
    main()
