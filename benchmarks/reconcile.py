"""How well /reconcile finds the right entity from a left entity's label, or from more of it.

python -m benchmarks.reconcile BUNDLE PAIRS

PAIRS holds true links that were not seeds: a left and a right id on each line, with a tab between.
"""

import argparse
import random
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from moalign.app.service.routes.reconcile.matching import reconcile
from moalign.app.service.routes.reconcile.protocol import BATCH_SIZE, Property, Query
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import Entity

PAIRS = 200


def mistyped(label: str) -> str:
    """Without its middle character, so that neither graph has it as a name."""
    return label[: len(label) // 2] + label[len(label) // 2 + 1 :] or label


def values(entity: Entity) -> list[Property]:
    """Its attributes, but for the one that holds its label."""
    others = {name: v for name, v in entity.attributes.items() if entity.label not in v}
    return [Property(pid=name, v=list(v)) for name, v in others.items()]


QUERIES: dict[str, Callable[[str, Entity, Entity], Query]] = {
    "Label": lambda label, own, other: Query(query=label),
    "Label with a typo": lambda label, own, other: Query(query=mistyped(label)),
    "The same, and its values": lambda label, own, other: Query(
        query=mistyped(label), properties=values(own)
    ),
    "Label, and another entity's values": lambda label, own, other: Query(
        query=label, properties=values(other)
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("pairs", type=Path)
    args = parser.parse_args()
    aligner = Aligner.open(args.bundle)
    pairs = [line.split("\t")[:2] for line in args.pairs.read_text("utf-8").splitlines()]
    random.Random(0).shuffle(pairs)
    truth = dict(islice((pair for pair in pairs if aligner.label(pair[0], Side.LEFT)), PAIRS))
    entities = [aligner.entity(id, Side.LEFT) for id in truth]

    print(f"| Query ({len(truth)} of each) | First | `match` | `match` is right |")
    print("|---|---|---|---|")
    for name, ask in QUERIES.items():
        queries = [(e.id, ask(e.label or "", e, entities[n - 1])) for n, e in enumerate(entities)]
        first = matched = right = 0
        for start in range(0, len(queries), BATCH_SIZE):
            batch = dict(queries[start : start + BATCH_SIZE])
            for id, found in reconcile(aligner, Side.RIGHT, batch).items():
                best = found.result[0]
                first += best.id == truth[id]
                matched += best.match
                right += best.match and best.id == truth[id]
        shares = f"{first / len(truth):.0%} | {matched / len(truth):.0%}"
        print(f"| {name} | {shares} | {right} of {matched} |", flush=True)


if __name__ == "__main__":
    main()
