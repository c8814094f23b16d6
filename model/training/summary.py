"""What a run found, for the people who started it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from moalign.model.comparison.neighbours import Neighbours
from moalign.model.comparison.values import Values
from moalign.model.comparison.wording import by_place
from moalign.model.compute.arrays import find, pack
from moalign.model.features.content import Content
from moalign.model.findings import Correspondence, DoubtfulSeed, SourceCounts, Summary
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.graph import categories
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Side
from moalign.model.resolution.groups import Groups
from moalign.model.scoring.label_noise import DOUBTFUL
from moalign.model.training.estimates import estimate
from moalign.model.training.outcome import Outcome
from moalign.model.training.task import Task

THRESHOLDS = (LIKELY, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
FEWEST_SUPPORT = 5  # links, and
WEAKEST = 0.2  # the share of them, for two relations to be worth telling of
CLEARLY_MORE = 1.2  # a symmetric relation's two directions differ by less
MOST_CORRESPONDENCES = 100  # of each kind


def summarise(
    task: Task, outcome: Outcome, contents: Sequence[Content], pool: Pool | None
) -> Summary:
    """The time is left for the caller to fill in."""
    ranking, ids = outcome.ranking, [graph.entities["id"] for graph in task.graphs]
    rows = np.flatnonzero(ranking.accepted)
    rows = rows[find(pack(*task.seeds.T), pack(ranking.left[rows], ranking.right[rows])) < 0]
    held, groups = outcome.validation.pairs if outcome.validation else 0, outcome.groups
    assert groups
    seeded = int(groups.together(*task.seeds.T).sum())
    overlap = outcome.overlap
    if all(task.duplicates):
        overlap = overlap._replace(mean=max(overlap.mean - seeded, 0))

    def links(threshold: float) -> tuple[int, float]:
        """Those that are no seeds, and how many of them should be right."""
        if all(task.duplicates):
            count, right = groups.links(threshold)
            return count - seeded, max(right - seeded, 0)
        kept = ranking.probability[rows][ranking.probability[rows] >= threshold]
        return len(kept), float(kept.sum(dtype=np.float64))

    estimates = tuple(
        estimate(*links(threshold), threshold, overlap, held)
        for threshold in (THRESHOLDS if outcome.matcher else ())
    )
    sizes = np.bincount(groups.label)
    doubtful = np.argsort(outcome.trust, kind="stable")[: np.sum(outcome.trust < DOUBTFUL)]
    return Summary(
        entities=(task.sizes[0], 0) if pool else task.sizes,
        seeds=int(np.sum(task.alignable[0][task.seeds[:, 0]])),
        links=groups.links()[0] - seeded if any(task.duplicates) else len(rows),
        overlap=overlap.mean,
        validation=outcome.validation,
        expected=estimates[0] if estimates else None,
        by_threshold=estimates,
        correspondences=tuple(
            each
            for each in (*_relations(task, outcome), *_attributes(task, outcome))
            if not pool or each.left < each.right
        ),
        doubtful_seeds=tuple(
            DoubtfulSeed(ids[0][left], ids[1][right], float(outcome.trust[row]))
            for row, (left, right) in zip(doubtful, task.seeds[doubtful].tolist(), strict=True)
        ),
        warnings=tuple(_warnings(task, contents)),
        device=task.device,
        seconds=0.0,
        sources=tuple(_sources(task, groups, pool)),
        clusters=int((sizes > 1).sum()),
        largest_cluster=int(sizes.max()),
    )


def _sources(task: Task, groups: Groups, pool: Pool | None) -> Iterator[SourceCounts]:
    for number, name in enumerate(pool.sources if pool else map(str, Side)):
        if pool:
            labels = groups.label[task.within.source == number]
            may_repeat = number not in task.within.without_duplicates
        else:
            labels, may_repeat = groups.of(Side(number)), task.duplicates[number]
        repeats = len(labels) - len(np.unique(labels))
        yield SourceCounts(name, len(labels), repeats if may_repeat else None)


def _relations(task: Task, outcome: Outcome) -> Iterator[Correspondence]:
    relations = outcome.comparer[Neighbours].alignment
    left, right = (
        by_place(categories(task.graphs[s].edges["relation"]), task.vocabulary.roles[s].places)
        for s in Side
    )
    counts = relations.counts[2::2, 2:]  # the left relations as they are written
    strength = counts / np.sqrt(np.outer(relations.chances[0][2::2], relations.chances[1][2:]) + 1)
    # A symmetric relation mirrors both directions of the other, and is told once.
    inverse_wins = np.repeat(counts[:, 1::2] > CLEARLY_MORE * counts[:, ::2], 2, axis=1)
    told = inverse_wins == np.arange(counts.shape[1]) % 2
    rows, columns = np.nonzero((counts >= FEWEST_SUPPORT) & (strength >= WEAKEST) & told)
    order = np.argsort(-(counts * strength)[rows, columns], kind="stable")[:MOST_CORRESPONDENCES]
    for a, b in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        figures = float(strength[a, b]), int(counts[a, b])
        note = "inverse" if b % 2 else ""
        yield Correspondence("relation", left[a + 1], right[b // 2 + 1], *figures, note)


def _attributes(task: Task, outcome: Outcome) -> Iterator[Correspondence]:
    rules = outcome.comparer[Values].alignment
    left, right = (
        by_place(list(task.graphs[s].attributes), task.vocabulary.signatures[s].attribute_places)
        for s in Side
    )
    bests = [np.unique(side, return_index=True)[1] for side in (rules.left, rules.right)]
    for n in np.union1d(*bests)[:MOST_CORRESPONDENCES]:  # each attribute's most telling rule
        scale, shift = rules.scale[n], rules.shift[n]
        note = f"times {scale:.4g}" if scale != 1 else f"plus {shift:.3g}" if shift else ""
        figures = float(rules.agreement[n]), int(rules.support[n])
        yield Correspondence(
            "attribute", left[rules.left[n]], right[rules.right[n]], *figures, note
        )


def _warnings(task: Task, contents: Sequence[Content]) -> Iterator[str]:
    for side in task.nodes.sides:
        if broken := contents[side].broken:
            row, problem = next(iter(broken.items()))
            entity, _, path, _ = task.graphs[side].pictures.row(row)
            example = (
                Path(path).name if path else f"that of {task.graphs[side].entities['id'][entity]}"
            )
            whose = "" if task.is_pooled else f"{side} graph's "
            yield (
                f"{len(broken)} of the {whose}pictures could not be read and were left "
                f"out, such as {example}: {problem}."
            )
