"""The journal as input to the next training run."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moalign.index.bundle import journal_path
from moalign.index.journal import DECISIONS, Change, Journal
from moalign.model.compute.arrays import Ints
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import ONE_TO_ONE, Duplicates, Side, each_graph
from moalign.model.live.changes import ABSORBED, Key, Verdicts, keys_in, record_in
from moalign.model.readers.records import edited
from moalign.model.resolution.clustering import no_pairs
from moalign.model.resolution.groups import Nodes
from moalign.model.training.task import Within


@dataclass(frozen=True)
class TrainingInput:
    """Arguments for `train`. By `hashes` a service knows which changes the version holds."""

    graphs: tuple[Graph, Graph]
    seeds: Ints
    certain: Ints
    forbidden: Ints
    hashes: dict[str, str]
    notes: tuple[str, ...]
    changed: tuple[list[str], ...] = ([], [])  # by side: the ids that the journal speaks for
    within: Within | None = None


Edge = tuple[Key, Key]


def with_journal(
    bundle: Path | None,
    graphs: tuple[Graph, Graph],
    seeds: Ints,
    anchors: Ints,
    duplicates: Duplicates = ONE_TO_ONE,
) -> TrainingInput:
    """Apply the bundle's entity changes, and let its decisions overrule seeds and anchors.

    `duplicates` are those that the people who decided were working with.
    """
    end = 0
    if bundle:
        with closing(Journal(journal_path(bundle))) as journal:
            end = journal.end()
            entities = journal.latest(["entity"], end)
            verdicts = Verdicts.of(journal.latest(DECISIONS, end), duplicates)
    if not end:
        return TrainingInput(graphs, seeds, anchors, no_pairs(), {}, ())

    new = each_graph(graphs, lambda side: _edited(graphs[side], side, entities))
    nodes = Nodes((len(new[0]), len(new[1])), graphs[0] is graphs[1])
    across = Side.LEFT, Side.LEFT if nodes.is_pooled else Side.RIGHT

    def numbered(pairs: Sequence[Edge], sides: tuple[Side, Side] = across) -> Ints:
        """Those whose entities are on these sides, and exist."""
        own = [pair for pair in pairs if (pair[0][0], pair[1][0]) == sides]
        found = np.stack(
            [new[s].numbers(pair[n][1] for pair in own) for n, s in enumerate(sides)], 1
        )
        return np.unique(found[(found >= 0).all(axis=1)], axis=0)

    def within(pairs: Sequence[Edge]) -> Ints:
        sides = () if nodes.is_pooled else Side
        return np.concatenate(
            [no_pairs(), *(numbered(pairs, (s, s)) + nodes.start(s) for s in sides)]
        )

    decided = [keys_in(change) for change in verdicts.standing()]
    joined = [(a, b) for a, b in decided if b in verdicts.in_force(a)]
    parted = [(a, b) for a, b in decided if b in verdicts.judged(a, "different")]
    same, forbidden = numbered(joined), numbered(parted)
    inside = Within(same=within(joined), different=within(parted))

    def upheld(pairs: Ints) -> Ints:
        """Renumbered, less those that are gone or that a decision is about."""
        ids = (graphs[side].entities["id"].gather(pairs[:, side]) for side in Side)
        ends = (((across[0], a), (across[1], b)) for a, b in zip(*ids, strict=True))
        kept = numbered([pair for pair in ends if not verdicts.between(*pair)])
        for side in duplicates.single:
            kept = kept[~np.isin(kept[:, side], same[:, side])]
        return kept

    kept_seeds = upheld(seeds)
    counts = len(same) + len(inside.same), len(forbidden) + len(inside.different)
    added = sum(change.value is not None for change in entities)
    notes = [
        f"From the journal: {added:,} entities added or replaced, {len(entities) - added:,} "
        f"removed, {counts[0]:,} pairs decided same and {counts[1]:,} different."
    ]
    if idle := len(decided) - sum(counts):
        notes.append(
            f"{idle:,} decisions lie unused: an entity is gone, or a later one overrules them."
        )
    if lost := len(seeds) - len(kept_seeds):
        notes.append(f"{lost:,} seeds give way to a decision or to a removed entity.")
    certain = np.unique(np.concatenate([upheld(anchors), same]), axis=0)
    hashes = {ABSORBED: str(end)}
    changed = tuple([c.second for c in entities if c.first == str(side)] for side in Side)
    return TrainingInput(
        graphs=new,
        seeds=kept_seeds,
        certain=certain,
        forbidden=forbidden,
        hashes=hashes,
        notes=tuple(notes),
        changed=changed,
        within=None if nodes.is_pooled else inside,
    )


def _edited(graph: Graph, side: Side, changes: Sequence[Change]) -> Graph:
    records = {change.second: record_in(change) for change in changes if change.first == str(side)}
    added = {id: record for id, record in records.items() if record is not None}
    return edited(graph, side, added, records.keys() - added.keys())
