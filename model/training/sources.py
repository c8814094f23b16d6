"""One training, whatever the sources: which of them hold duplicates decides how it runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from moalign.model.compute.arrays import Ints
from moalign.model.errors import InputError
from moalign.model.features.content import Content
from moalign.model.features.fields.values import identifiers
from moalign.model.graph.sides import Duplicates, Side
from moalign.model.readers.order import identical_copies
from moalign.model.resolution.clusters import groups_of_links
from moalign.model.scoring.odds import log_odds_of
from moalign.model.training.constraints import grouped
from moalign.model.training.decided import HOPEFUL, Decided
from moalign.model.training.duplicates import FEWEST, duplicates_seen, sources_without_duplicates
from moalign.model.training.grouping import PROMISING
from moalign.model.training.outcome import Outcome, ranking_in
from moalign.model.training.self_training import first_round, self_train
from moalign.model.training.task import Task
from moalign.model.training.vectors_only import train_vectors_only

LOPSIDED = 5  # times as many entities in one graph as in the other
STATED = {
    "none": Duplicates(),
    "left": Duplicates(left=True),
    "right": Duplicates(right=True),
    "all": Duplicates(True, True),
}


def check_settings(stated: str, matcher: bool, sources: int) -> None:
    if not matcher and (sources != 2 or stated == "all"):
        raise InputError("Finding clusters needs the matcher, which these settings turn off.")
    if sources != 2 and stated in ("left", "right"):
        raise InputError(f"The setting duplicates={stated}, like many_to_one, is for two graphs.")
    if sources == 1 and stated == "none":
        raise InputError("With one source and duplicates=none, there is nothing to find.")


def trained(task: Task, contents: Sequence[Content]) -> tuple[Task, Outcome]:
    """The task with its duplicates, and an outcome that has its groups."""
    if task.is_pooled:
        return _in_pool(task)
    stated, begun = task.settings.stated_duplicates, []  # popped, so that the rounds can free it
    duplicates = STATED.get(stated, Duplicates())
    if stated == "auto" and task.settings.matcher:
        begun.append(first_round(task))
        sides = task.within.same[:, 0] >= task.sizes[0]  # a person has found some
        seen = duplicates_seen(task, begun[0])
        duplicates = Duplicates(
            *(seen[s] or s in sides or _is_lookup_with_repeats(task, contents, s) for s in Side)
        )
    if any(duplicates):
        task, begun = _with_duplicates(task, contents, duplicates), []
    if not task.settings.matcher:
        outcome = train_vectors_only(task)
    else:
        outcome = self_train(task, begun.pop() if begun else first_round(task))
    if any(duplicates) and not outcome.groups:
        return task, _with_groups(task, outcome)
    return task, replace(outcome, groups=outcome.groups or groups_of_links(outcome.ranking))


def _in_pool(task: Task) -> tuple[Task, Outcome]:
    stated, source = task.settings.stated_duplicates, task.within.source
    begun = [first_round(task)]  # popped, so that the rounds can free it
    clean = np.unique(source[source >= 0]).tolist()
    if stated == "all" or len(clean) == 1:
        clean = []
    elif stated == "auto":
        same = source[task.seeds]
        clean = np.setdiff1d(sources_without_duplicates(task, begun[0]), same[np.equal(*same.T)])
    task = replace(task, within=replace(task.within, without_duplicates=tuple(map(int, clean))))
    return task, self_train(task, begun.pop())


def _is_lookup_with_repeats(task: Task, contents: Sequence[Content], side: Side) -> bool:
    """A short list's look-alikes seldom want one entity of a long one, so likeness is enough."""
    if LOPSIDED * task.sizes[side] > task.sizes[side.other]:
        return False
    groups = first_round(_alone(task, contents, side, identical_copies(task.graphs[side]))).groups
    assert groups
    return bool(np.mean(groups.size > 1) >= FEWEST)


def _alone(task: Task, contents: Sequence[Content], side: Side, copies: Ints) -> Task:
    """One of its graphs against itself."""
    span, within = task.nodes.span(side), task.within
    same, different = (_inside(pairs, span) for pairs in (within.same, within.different))
    alone = task.among([task.graphs[side]] * 2, [contents[side]] * 2, [copies] * 2)
    return alone.given(same, same, different)


def _with_duplicates(task: Task, contents: Sequence[Content], duplicates: Duplicates) -> Task:
    """Each graph that has them is first aligned with itself."""
    within, nodes = task.within, task.nodes
    copies = [identical_copies(task.graphs[s]) if duplicates[s] else task.seeds[:0] for s in Side]
    pairs, log_odds, marks = [within.pairs], [within.log_odds], []
    for side in (side for side in Side if duplicates[side] and task.settings.matcher):
        span = nodes.span(side)
        alone = _alone(task, contents, side, copies[side])
        ranking = self_train(alone, first_round(alone)).ranking
        rows = np.flatnonzero(
            (ranking.left < ranking.right) & (ranking.accepted | (ranking.log_odds > PROMISING))
        )
        pairs.append(np.c_[ranking.left[rows], ranking.right[rows]] + span.start)
        log_odds.append(
            ranking.log_odds[rows].clip(max=np.where(ranking.accepted[rows], np.inf, 0))
        )
        keys = identifiers(alone.vocabulary.schema.fields, alone.profiles[0].fields)
        marks.append(np.pad(keys, ((span.start, len(nodes) - span.stop), (0, 0))))
    if any(map(len, copies)):
        recounted = task.among(task.graphs, contents, copies)
        task = replace(task, vocabulary=recounted.vocabulary, profiles=recounted.profiles)
    within = replace(
        within,
        pairs=np.concatenate(pairs),
        log_odds=np.concatenate(log_odds),
        marks=tuple(marks),
        copies=np.concatenate([copies[side] + nodes.start(side) for side in Side]),
    )
    return replace(task, duplicates=duplicates, within=within)


def _inside(pairs: Ints, span: slice) -> Ints:
    """Those pairs of nodes that are of one graph, by its own numbers."""
    own: Ints = pairs[(span.start <= pairs[:, 0]) & (pairs[:, 0] < span.stop)] - span.start
    return own


def _with_groups(task: Task, outcome: Outcome) -> Outcome:
    """Where one graph has duplicates, its links stand, and their clusters gain the unlinked."""
    ranking = outcome.ranking
    decided = Decided(ranking.left, ranking.right, ranking.log_odds, ranking.probability)
    linked, likely = decided[ranking.accepted], decided[decided.probability > HOPEFUL]
    pairs, links = task.nodes.of(*likely.pairs), np.stack(linked.pairs, axis=1)
    groups = grouped(task, pairs, log_odds_of(likely.probability), links)
    by_links = groups_of_links(ranking)
    probability = np.where(by_links.size > 1, by_links.probability, groups.probability)
    groups = replace(groups, probability=probability)

    gained = groups.together(*decided.pairs) & ~ranking.accepted
    sure = ranking.probability.copy()
    sure[gained] = probability[task.nodes.of(*decided[gained].pairs)].min(axis=1)
    ranking = ranking_in(task, groups, replace(decided, probability=sure), outcome.encoded)
    return replace(outcome, ranking=ranking, groups=groups)
