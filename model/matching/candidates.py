"""Candidates that share rare terms or linked neighbours."""

import numpy as np

from model.arrays import Bools, Ints, spans
from model.graph.graph import Side
from model.matching.evidence import Knowledge, View
from model.sparse import Sparse

LONGEST_POSTINGS = 400  # a term or neighbour that more entities share points at none of them


def _telling(side: Side, view: View, knowledge: Knowledge) -> Sparse:
    """Entity by neighbour: how much it says to share that neighbour."""
    edges, row = view.profiles.edges, view.expected.role_row
    size = len(knowledge.beliefs.by_side[side])
    weights = np.sqrt(knowledge.mirrors.mirrored[side])[edges.role[row]] * np.log1p(
        size / edges.fan[row]
    )
    weights /= (np.diff(edges.starts) ** 0.15)[edges.entity]
    return Sparse(edges.starts, edges.neighbour, weights.astype(np.float32), size)


def postings_of(side: Side, view: View, knowledge: Knowledge) -> dict[str, Sparse]:
    """A graph's entities, by the neighbours and the terms that they have."""
    keys = {"neighbours": _telling(side, view, knowledge)}
    if "keys" in view.profiles.bags:
        keys["terms"] = view.profiles.bags["keys"]
    return {name: rows.transposed() for name, rows in keys.items()}


def keys_of(side: Side, view: View, knowledge: Knowledge) -> dict[str, Sparse]:
    """What to look up in the other graph's postings: the partners of neighbours, and the terms."""
    own, partners = _telling(side, view, knowledge), knowledge.beliefs.by_side[side]
    row, link = spans(partners.starts[own.columns], partners.starts[own.columns + 1])
    weights = own.weights[row] * partners.weights[link]
    starts = np.searchsorted(row, own.starts)
    keys = {"neighbours": Sparse(starts, partners.columns[link], weights, partners.width)}
    if "keys" in view.profiles.bags:
        keys["terms"] = view.profiles.bags["keys"]
    return keys


def look_up(
    keys: dict[str, Sparse], postings: dict[str, Sparse], queries: Ints, among: Bools, k: int
) -> list[tuple[Ints, Ints]]:
    """(query, entity) for the `k` best entities `among` those allowed, under each kind of key."""
    return [
        rows.nearest(postings[name], queries, among, k, LONGEST_POSTINGS)[:2]
        for name, rows in keys.items()
    ]
