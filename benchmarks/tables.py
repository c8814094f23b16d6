"""Time `moalign train` on tables beside Splink, with no seeds and no cached vectors.

    python -m benchmarks.tables DATA [NAME ...] [--splink PYTHON]

DATA holds the public data sets that docs/accuracy.md lists. PYTHON has splink and pandas.
"""

import argparse
import os
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import moalign
from benchmarks.process import MOALIGN
from benchmarks.training import cost_of

NAMES = ("febrl", "people", "people-list", "payments", "abt-buy")
WITH_RULES = NAMES[:3]  # for Splink
PEER = Path(__file__).with_name("splink_peer.py")


def read(path: Path, has_header: bool = False) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", has_header=has_header, infer_schema=False)


def pairs_in(table: pl.DataFrame, is_list: bool) -> set[tuple[str, ...]]:
    """The table starts with two ids; or for a list, with a cluster and an id."""
    first, second = table.columns[:2]
    if not is_list:
        return set(table.select(first, second).rows())
    clusters = table.group_by(first).agg(pl.col(second).sort())[second].to_list()
    return {pair for members in clusters for pair in combinations(members, 2)}


def compare(data: Path, work: Path, python: Path | None) -> str:
    is_list = (data / "list").is_dir()
    sources = [data / "list"] if is_list else [data / "left", data / "right"]
    gold = read(data / "clusters.tsv")[:, ::-1] if is_list else read(data / "links.tsv")
    true = pairs_in(gold, is_list)

    def f1(table: pl.DataFrame) -> str:
        found = pairs_in(table, is_list)
        return f"{200 * len(found & true) / (len(found) + len(true)):.1f}"

    os.environ["MOALIGN_CACHE"] = str(work / "cache")
    cost = cost_of([MOALIGN, "train", *sources, "--out", "bundle", "--device", "cpu"], work)
    result = moalign.open(work / "bundle")
    row = f"| {data.name} | {cost} | {f1(result.clusters() if is_list else result.links())} |"
    if not python or data.name not in WITH_RULES:
        return f"{row} | | |"
    files = [source / "entities.csv" for source in sources]
    cost = cost_of([python, PEER, data.name, "answer.tsv", *files], work)
    return f"{row} {cost} | {f1(read(work / 'answer.tsv', has_header=True))} |"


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
