"""Pairwise accuracy of the clusters in lists with duplicates, as the mean of a few draws.

    python -m benchmarks.lists DATA [NAME ...] [--splits 3]

DATA holds the public lists that docs/accuracy.md names. The other names are generated families.
"""

import argparse
from collections.abc import Mapping
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import polars as pl

import moalign
from benchmarks.generated.tables import FAMILIES, Recipe, lists
from moalign.model.evaluation.metrics import ClusterScores, cluster_scores

PUBLIC = {"people-list": (1,), "febrl-list": (1, 2, 3), "cora-list": (1,)}  # numbers of sources
THINGS, REPEATED = 400, 0.4


def published(folder: Path, sources: int, split: int) -> tuple[list[pl.DataFrame], dict[str, str]]:
    """Under new ids, and dealt at random."""
    table = pl.read_csv(folder / "list" / "entities.csv", infer_schema=False)
    table = table.sample(fraction=1, shuffle=True, seed=split)
    true = dict(line.split("\t") for line in (folder / "clusters.tsv").read_text().splitlines())
    ids = [f"E{place}" for place in range(table.height)]
    renamed = table.with_columns(id=pl.Series(ids))
    dealt = [renamed.gather_every(sources, n) for n in range(sources)]
    return dealt, {new: true[old] for new, old in zip(ids, table["id"], strict=True)}


def pairwise(clusters: pl.DataFrame, true: Mapping[str, object]) -> ClusterScores:
    due = np.array([true[id] for id in clusters["id"]])
    return cluster_scores(clusters["cluster_id"].to_numpy(), due)[0]


def measure(data: Path, name: str, sources: int, split: int) -> list[float]:
    if name in PUBLIC:
        tables, true = published(data / name, sources, split)
    else:
        recipe = replace(Recipe.random(name, split), whole_names=())
        tables, true = lists(recipe, THINGS, REPEATED, sources, split)
    result = moalign.dedupe(*tables, progress=False)
    precision, recall, f1 = astuple(pairwise(result.clusters(), true))
    expected = result.summary.expected
    return [f1, precision, expected.precision, recall, expected.recall]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*PUBLIC, *FAMILIES]))
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    print("| Data | Sources | F1 | Precision | expected | Recall | expected |\n" + "|---" * 7 + "|")
    for name in args.names or [*PUBLIC, *FAMILIES]:
        for sources in PUBLIC.get(name, (1, 2, 3)):
            runs = [measure(args.data, name, sources, n + 1) for n in range(args.splits)]
            cells = " | ".join(f"{100 * figure:.1f}" for figure in np.mean(runs, axis=0))
            print(f"| {name} | {sources} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
