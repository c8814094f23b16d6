"""What a training run found, in a few lines."""

import math
from collections.abc import Iterator, Sequence

from moalign.model.findings import SourceCounts, Summary
from moalign.model.graph.names import local_name

MOST_PAIRINGS, MOST_DOUBTS = 3, 10  # lines, so that all fits on a screen


def describe(summary: Summary) -> str:
    rows = list(rows_of(summary))
    width = max(len(title) for title, _ in rows)
    return "\n".join(
        f"{'' if number else title:{width}}  {line}"
        for title, lines in rows
        for number, line in enumerate(lines)
    )


def rows_of(summary: Summary) -> Iterator[tuple[str, Sequence[str]]]:
    sources = summary.sources
    is_pair = len(sources) == 2
    yield (
        "Entities",
        [", ".join(f"{s.entities:,} {'' if is_pair else 'in '}{s.name}" for s in sources)],
    )
    yield "Duplicates", ["; ".join(map(_duplicates, sources))]
    if summary.clusters and (not is_pair or any(s.duplicates is not None for s in sources)):
        largest = f"the largest has {summary.largest_cluster:,}"
        yield "Clusters", [f"{summary.clusters:,} of two entities or more; {largest}"]
    yield "Links", [f"{summary.links:,} found, beside {summary.seeds:,} seeds"]
    if not summary.links:
        others = "else " if summary.seeds else ""
        yield "Result", [f"Nothing {others}matches: no pair is more likely the same than not."]
    elif expected := summary.expected:
        precision = f"precision {expected.precision:.1%}{_between(expected.precision_range)}"
        yield (
            "Expected",
            [f"{precision}, recall {expected.recall:.1%}{_between(expected.recall_range)}"],
        )
    if held_out := summary.validation:
        ranks = f"Hits@1 {held_out.hits_at_1:.1%}, Hits@10 {held_out.hits_at_10:.1%}"
        yield (
            "Validation",
            [f"{ranks}, MRR {held_out.mrr:.3f} on {held_out.pairs:,} held-out seeds"],
        )
    for kind in ("relation", "attribute"):
        found = [pairing for pairing in summary.correspondences if pairing.kind == kind]
        found.sort(key=lambda pairing: -pairing.strength * pairing.support)
        if lines := [
            f"{local_name(p.left)} = {local_name(p.right)}" + (p.note and f" ({p.note})")
            for p in found
        ]:
            yield f"{kind.title()}s", _first(lines, MOST_PAIRINGS)
    doubts = sorted(summary.doubtful_seeds, key=lambda seed: seed.probability)
    if lines := [f"{s.left} = {s.right} (probability {s.probability:.2f})" for s in doubts]:
        yield "Doubtful seeds", _first(lines, MOST_DOUBTS)
    for warning in summary.warnings:
        yield "Warning", [warning]
    yield "Time", [f"{summary.seconds:.1f} s on {summary.device}"]


def _duplicates(source: SourceCounts) -> str:
    count = "none seen" if source.duplicates is None else f"{source.duplicates:,}"
    return f"{count} in {source.name}"


def _first(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"and {len(lines) - most:,} more, listed in the version's manifest.json"]


def _between(range: tuple[float, float] | None) -> str:
    return f" ({math.floor(100 * range[0])} to {math.ceil(100 * range[1])})" if range else ""
