"""The parts of an Aligner's answers, from one state of the overlay."""

from collections.abc import Sequence
from dataclasses import replace

from moalign.model.graph.record import Ignored, Record
from moalign.model.graph.sides import Side
from moalign.model.inference.prediction import Prediction
from moalign.model.live import clusters
from moalign.model.live.changes import (
    Key,
)
from moalign.model.live.overlay import Overlay
from moalign.model.live.results import (
    GRAPH_NAMES,
    Alignment,
    Candidate,
)
from moalign.model.live.trained import Scores
from moalign.model.readers.records import record_of

TOO_NEW = "it was added since training, and counts as a neighbour after the next"


def alignment_of(live: Overlay, key: Key, top_k: int, explain: bool) -> Alignment:
    side, id = key
    candidates = candidates_of(live, side, live.ranked(key, top_k), key)
    if explain:
        add_evidence(live, side, live.subject(key), candidates)
    match = live.partner(key)
    source = None if match is None else live.source_of(key, (live.opposite(side), match))
    cluster, version = clusters.cluster_of(live, key), live.trained.version.id
    name, label = GRAPH_NAMES[side], live.label(key)
    return Alignment(id, name, label, match, source, cluster, candidates, version)


def candidates_of(
    live: Overlay, side: Side, scores: Scores, own: Key | None = None
) -> list[Candidate]:
    found, other = [], live.opposite(side)
    for id, (probability, similarity, _) in scores.items():
        key = other, id
        partner = live.partner(key)
        linked_to = None if partner is None or (own and live.together(key, own)) else partner
        found.append(Candidate(id, live.label(key), probability, similarity, linked_to))
    return found


def add_evidence(
    live: Overlay, side: Side, subject: int | Prediction | None, candidates: list[Candidate]
) -> None:
    known = [
        (c, other)
        for c in candidates
        if (other := live.subject((live.opposite(side), c.id))) is not None
    ]
    for candidate in candidates:
        candidate.evidence = ()
    if subject is not None and known:
        reasons = live.trained.model.explain(side, subject, [other for _, other in known])
        for (candidate, _), evidence in zip(known, reasons, strict=True):
            candidate.evidence = evidence


def record_at(live: Overlay, key: Key) -> Record:
    """A bundle keeps no picture's file, so a trained entity has its thumbnails."""
    if key in live.added or (number := live.trained.number(key)) is None:
        return live.added[key].record
    version = live.trained.version
    record = without_loops(record_of(version.graphs[key[0]], number), key[1])
    return replace(record, pictures=record.pictures or tuple(version.thumbnails(key[0], number)))


def without_loops(record: Record, id: str) -> Record:
    """As in training, an entity is not its own neighbour."""
    return replace(record, neighbours=tuple(n for n in record.neighbours if n.id != id))


def reworded(live: Overlay, side: Side, ignored: Sequence[Ignored]) -> tuple[Ignored, ...]:
    """To the version, an added neighbour is merely unknown."""
    return tuple(
        replace(each, reason=TOO_NEW)
        if each.field == "neighbors" and (side, each.value) in live.added
        else each
        for each in ignored
    )
