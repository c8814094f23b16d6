"""Compares entities that training never saw, sent through /encode's code, with those that stayed.

    python -m benchmarks.newcomers FOLDER SEEDS TRUTH

FOLDER holds both graphs. TRUTH holds true links that are not among SEEDS.
"""

import argparse
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from moalign.model.compute.arrays import Ints
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.live.aligner import Aligner
from moalign.model.live.changes import Pair
from moalign.model.live.results import Encoding
from moalign.model.readers.read import read_graphs
from moalign.model.readers.records import edited, record_of
from moalign.model.readers.seeds import read_seeds
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

WITHHELD = 0.1  # of the true links' left entities


def named(graphs: Sequence[Graph], pairs: Ints) -> list[Pair]:
    left, right = (graphs[side].entities["id"].gather(pairs[:, side]) for side in Side)
    return sorted(zip(left, right, strict=True))


def compare(
    graphs: Sequence[Graph], seeds: Ints, truth: Ints, settings: Settings
) -> dict[str, tuple[int, float]]:
    """The number and whole-graph Hits@1 of the withheld entities, and of the others."""
    chosen = np.random.default_rng(0).random(len(truth)) < WITHHELD
    withheld, stayed = named(graphs, truth[chosen]), named(graphs, truth[~chosen])
    whole, right = graphs
    left = edited(whole, Side.LEFT, {}, [id for id, _ in withheld])
    renumbered = np.c_[left.numbers(whole.entities["id"].gather(seeds[:, 0])), seeds[:, 1]]
    records = [record_of(whole, number) for number in whole.numbers(id for id, _ in withheld)]
    with TemporaryDirectory() as folder:
        save(train((left, right), renumbered, settings), Path(folder))
        with closing(Aligner.open(Path(folder))) as aligner:
            found = aligner.encode_each(Side.LEFT, records, top_k=1)
            known = aligner.evaluate(stayed)
            names, exported = aligner.embeddings(Side.RIGHT)
    nearest = [
        isinstance(encoding, Encoding)
        and names["id"][int(np.argmax(exported[:, 0] @ encoding.entity_embedding))] == partner
        for encoding, (_, partner) in zip(found, withheld, strict=True)
    ]
    hits = [
        isinstance(encoding, Encoding) and [c.id for c in encoding.candidates] == [partner]
        for encoding, (_, partner) in zip(found, withheld, strict=True)
    ]
    return {
        "withheld": (len(hits), float(np.mean(hits))),
        "withheld, by the nearest exported vector": (len(hits), float(np.mean(nearest))),
        "stayed": (known.count, known.hits_at_1 or 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in "folder", "seeds", "truth":
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    graphs = read_graphs([args.folder]).graphs
    seeds, truth = (read_seeds(path, graphs).pairs for path in (args.seeds, args.truth))
    for name, (count, hits_at_1) in compare(
        graphs, seeds, truth, Settings.of("default", {})
    ).items():
        print(f"{name}: {count:,} entities, Hits@1 {hits_at_1:.1%}")


if __name__ == "__main__":
    main()
