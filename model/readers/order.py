"""An order of the entities that owes nothing to the order of rows, and next to nothing to ids."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moalign.model.compute.arrays import Ints
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side

Hashes = NDArray[np.uint64]

ROUNDS = 3  # entities that are alike this many hops out are told apart by their ids
VECTOR_HEAD = 64  # numbers tell two vectors apart; hashing thousands would take seconds


def content_order(
    ids: pl.Series, edges: pl.DataFrame, owned: Sequence[pl.DataFrame], side: Side
) -> Ints:
    """Sorts by a hash of each entity's content and surroundings (Weisfeiler-Lehman refinement).

    Every hash is salted by the side, so that two copies of a graph get unrelated orders.
    """
    state = np.full(len(ids), 1 + side, np.uint64)
    for table in owned:
        np.add.at(state, table["entity"].to_numpy(), _row_hashes(table))
    head, tail = edges["head"].to_numpy(), edges["tail"].to_numpy()
    relation = _name_hashes(edges["relation"])
    for _ in range(ROUNDS):
        before = _mix(state)
        state = before.copy()
        np.add.at(state, head, _mix(before[tail] + relation))
        np.add.at(state, tail, _mix(before[head] - relation))
    return np.lexsort((_mix(ids.hash().to_numpy() + np.uint64(side)), _mix(state)))


def identical_copies(graph: Graph) -> Ints:
    """[copies, 2]: an entity, after the first that has the very same content and neighbours."""
    state = np.zeros(len(graph), np.uint64)
    for table in (
        graph.facts,
        graph.types,
        graph.pictures,
        graph.picture_vectors,
        graph.text_vectors,
    ):
        np.add.at(state, table["entity"].to_numpy(), _row_hashes(table))
    head, tail = (graph.edges[end].to_numpy().astype(np.uint64) for end in ("head", "tail"))
    relation = _name_hashes(graph.edges["relation"])
    np.add.at(state, head, _mix(tail + relation))
    np.add.at(state, tail, _mix(head - relation))
    entities = np.flatnonzero(graph.entities["alignable"].to_numpy() & (state != 0))
    _, first, group = np.unique(state[entities], return_index=True, return_inverse=True)
    copies = np.stack([entities[first[group]], entities], axis=1)
    return copies[np.flatnonzero(copies[:, 0] != copies[:, 1])]


def _row_hashes(table: pl.DataFrame) -> Hashes:
    if "number" in table.columns:  # a value counts by its size, however it is spelled
        value = pl.coalesce(pl.col("number").cast(pl.String), "text").hash()
        return _mix(_name_hashes(table["attribute"]) + table.select(value).to_series().to_numpy())
    content = table.to_series(1)
    if isinstance(content.dtype, pl.Array):
        content = content.arr.head(VECTOR_HEAD)
    return _name_hashes(content) if content.dtype == pl.Enum else content.hash().to_numpy()


def _name_hashes(names: pl.Series) -> Hashes:
    assert isinstance(names.dtype, pl.Enum)
    hashes: Hashes = names.dtype.categories.str.to_lowercase().hash().to_numpy()
    return hashes.take(names.to_physical().to_numpy())


def _mix(hashes: Hashes) -> Hashes:
    """Spreads every bit over all the others, so that sums of hashes do not cancel."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(multiplier)
    return hashes ^ (hashes >> np.uint64(32))
