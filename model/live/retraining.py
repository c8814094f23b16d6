"""The journal as input to the next training run."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moalign.index.bundle import journal_path
from moalign.index.journal import Change, Journal
from moalign.model.compute.arrays import Ints
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.live.changes import ABSORBED, Pair, Verdicts, record_in
from moalign.model.readers.records import edited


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


def with_journal(
    bundle: Path | None,
    graphs: tuple[Graph, Graph],
    seeds: Ints,
    anchors: Ints,
    many_to_one: bool = False,
) -> TrainingInput:
    """Apply the bundle's entity changes, and let its decisions overrule seeds and anchors."""
    end = 0
    if bundle:
        with closing(Journal(journal_path(bundle))) as journal:
            end = journal.end()
            entities = journal.latest("entity", end)
            verdicts = Verdicts.of(journal.latest("decision", end), many_to_one)
    if not end:
        return TrainingInput(graphs, seeds, anchors, np.empty((0, 2), np.int64), {}, ())

    left, right = (_edited(graphs[side], side, entities) for side in Side)

    def numbered(pairs: Sequence[Pair]) -> Ints:
        columns = left.numbers(a for a, _ in pairs), right.numbers(b for _, b in pairs)
        found = np.stack(columns, axis=1)
        return np.unique(found[(found >= 0).all(axis=1)], axis=0)

    decided = [(change.first, change.second) for change in verdicts.standing()]
    same = numbered([(a, b) for a, b in decided if b in verdicts.partners((Side.LEFT, a))])
    forbidden = numbered(
        [(a, b) for a, b in decided if b in verdicts.named((Side.LEFT, a), "different")]
    )

    def upheld(pairs: Ints) -> Ints:
        """Renumbered, less those that are gone or that a decision is about."""
        ids = (graphs[side].entities["id"].gather(pairs[:, side]) for side in Side)
        kept = numbered([pair for pair in zip(*ids, strict=True) if not verdicts.on(pair)])
        taken = np.isin(kept[:, 0], same[:, 0])
        if not many_to_one:
            taken |= np.isin(kept[:, 1], same[:, 1])
        return kept[~taken]

    kept_seeds = upheld(seeds)
    added = sum(change.value is not None for change in entities)
    notes = [
        f"From the journal: {added:,} entities added or replaced, {len(entities) - added:,} "
        f"removed, {len(same):,} pairs decided same and {len(forbidden):,} different."
    ]
    if idle := len(decided) - len(same) - len(forbidden):
        notes.append(
            f"{idle:,} decisions lie unused: an entity is gone, or a later one overrules them."
        )
    if lost := len(seeds) - len(kept_seeds):
        notes.append(f"{lost:,} seeds give way to a decision or to a removed entity.")
    certain = np.unique(np.concatenate([upheld(anchors), same]), axis=0)
    hashes = {ABSORBED: str(end)}
    changed = tuple([c.second for c in entities if c.first == str(side)] for side in Side)
    return TrainingInput(
        graphs=(left, right),
        seeds=kept_seeds,
        certain=certain,
        forbidden=forbidden,
        hashes=hashes,
        notes=tuple(notes),
        changed=changed,
    )


def _edited(graph: Graph, side: Side, changes: Sequence[Change]) -> Graph:
    records = {change.second: record_in(change) for change in changes if change.first == str(side)}
    added = {id: record for id, record in records.items() if record is not None}
    return edited(graph, side, added, records.keys() - added.keys())
