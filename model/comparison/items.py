"""A comparison's weight, shared among the single things that it saw."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from moalign.model.compute.arrays import Floats
from moalign.model.findings import Evidence, EvidenceKind

MOST_ITEMS = 8  # that a reader takes in


class Item(NamedTuple):
    """One thing seen, and its size beside the others of its kind."""

    size: float
    description: str
    left: str | None
    right: str | None


def largest(sizes: Floats, item: Callable[[int], Item], most: int = MOST_ITEMS) -> list[Item]:
    """The largest few as items. The rest, which can be a hub's thousands, stay without words."""
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 0)]
    items = [item(n) for n in order[:most].tolist()]
    if len(order) > most:
        items.append(Item(float(sizes[order[most:]].sum()), str(len(order) - most), None, None))
    return items


def shared_out(
    kind: EvidenceKind, weight: float, items: Sequence[Item], rest: str
) -> Iterator[Evidence]:
    """Share a group's weight among its items, by size."""
    total = sum(item.size for item in items) or 1
    for size, description, left, right in items:
        told = description if left or right else f"Other {rest}: {description}"
        yield Evidence(kind, weight * size / total, told, left, right)
