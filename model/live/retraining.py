"""The journal as input to the next training run."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from moalign.index.bundle import all_versions, journal_path
from moalign.index.errors import BundleError
from moalign.index.journal import Journal
from moalign.model.compute.arrays import Ints
from moalign.model.graph.graph import Graph
from moalign.model.graph.original import Original
from moalign.model.graph.sides import ONE_TO_ONE, Duplicates, Side, each_graph
from moalign.model.inference.storage import load
from moalign.model.inference.version import Version
from moalign.model.live.carrying import Carried, Carrier, standing
from moalign.model.live.changes import ABSORBED, Key, Verdicts, keys_in
from moalign.model.live.ledger import ledger_of
from moalign.model.readers.files import examples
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
    confirmed: Ints = field(default_factory=no_pairs)
    forbidden: Ints = field(default_factory=no_pairs)
    hashes: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    ledger: pl.DataFrame | None = None
    changed: tuple[list[str], ...] = ([], [])  # by side: the ids that the journal speaks for
    within: Within | None = None


Edge = tuple[Key, Key]


def with_journal(
    bundle: Path | None,
    graphs: tuple[Graph, Graph],
    seeds: Ints,
    anchors: Ints,
    originals: Sequence[Original] = (Original(), Original()),
    stated: Duplicates | None = None,
) -> TrainingInput:
    """Apply the bundle's entity changes, and let its decisions overrule seeds and anchors.

    Unless duplicates are `stated`, they are those that the people who decided were working with.
    """
    if not bundle:
        return TrainingInput(graphs, seeds, anchors)
    with closing(Journal(journal_path(bundle))) as journal:
        if not (end := journal.end()):
            return TrainingInput(graphs, seeds, anchors)
        versions = _readable(bundle)
        entries = standing(journal, versions, end)
    is_pooled, current = graphs[0] is graphs[1], next(iter(versions), None)
    carried = Carrier(current, graphs[: 1 if is_pooled else 2], originals)(entries)
    duplicates = Duplicates(True, True) if is_pooled else stated
    duplicates = duplicates or (current.duplicates if current else ONE_TO_ONE)
    bound = (entry.bound for entry in carried.entries if entry.bound)
    verdicts = Verdicts.of((row for row in bound if row.kind != "entity"), duplicates)

    new = each_graph(graphs, lambda side: _edited(graphs[side], side, carried))
    nodes = Nodes((len(new[0]), len(new[1])), is_pooled)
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
    notes = [
        f"From the journal: {len(carried.added):,} entities added or replaced, "
        f"{len(carried.removed):,} removed, {counts[0]:,} pairs decided same and {counts[1]:,} "
        "different."
    ]
    set_aside = {
        "Entities from the journal set aside, since the files are newer": carried.outdated,
        "Ids of removed entities that other entities have now, which are kept": carried.reused,
        "Decisions set aside, since the files lack one of their entities": carried.lost,
    }
    notes += (f"{what}: {len(ids):,} ({examples(ids)})" for what, ids in set_aside.items() if ids)
    if idle := len(decided) - sum(counts):
        notes.append(f"{idle:,} decisions lie unused, since later ones overrule them.")
    if lost := len(seeds) - len(kept_seeds):
        notes.append(f"{lost:,} seeds give way to a decision or to a removed entity.")
    certain = np.unique(np.concatenate([upheld(anchors), same]), axis=0)
    hashes = {ABSORBED: str(end)}
    changed = tuple(
        [id for own, id in (*carried.added, *carried.removed) if own is s] for s in Side
    )
    return TrainingInput(
        graphs=new,
        seeds=kept_seeds,
        certain=certain,
        confirmed=same,
        forbidden=forbidden,
        hashes=hashes,
        notes=tuple(notes),
        changed=changed,
        ledger=ledger_of(carried.entries),
        within=None if nodes.is_pooled else inside,
    )


def _readable(bundle: Path) -> list[Version]:
    """The current version first; none if that is missing or damaged."""
    versions: list[Version] = []
    with suppress(BundleError):
        versions.extend(load(bundle, id) for id in all_versions(bundle))
    return versions


def _edited(graph: Graph, side: Side, carried: Carried) -> Graph:
    added = {id: record for (own, id), record in carried.added.items() if own is side}
    removed = {id for own, id in carried.removed if own is side}
    return edited(graph, side, added, removed - added.keys())
