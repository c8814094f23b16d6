"""How alike an entity's nearest strangers are. A similarity counts by how far it exceeds that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from moalign.model.comparison.protocol import View
from moalign.model.compute.arrays import Floats, Ints, firsts, pack, top, totals

STRANGERS = 4  # an entity's best similarity may be its partner's; the next few are not


def with_hubness(
    view: View, entity: Ints, similarities: Mapping[str, Floats], cluster: Ints | None = None
) -> View:
    """Measured among candidates: `entity` is this view's end of each pair.

    The candidates of one `cluster` count as one, lest duplicates pass for strangers.
    """
    if cluster is not None and len(entity):
        keys = pack(entity, np.unique(cluster, return_inverse=True)[1])
        order = np.argsort(keys)
        starts = firsts(keys[order])
        entity = entity[order[starts]]
        similarities = {
            name: np.maximum.reduceat(values[order].astype(np.float32), starts)
            for name, values in similarities.items()
        }
    hubness = {}
    for name, values in similarities.items():
        rows = top(entity, values, 1 + STRANGERS)
        nearest = values[rows].astype(np.float32)
        nearest[firsts(entity[rows])] = 0
        sums = totals(entity[rows], nearest, len(view.profiles))
        hubness[name] = (sums / STRANGERS).astype(np.float32)
    return replace(view, hubness=hubness)
