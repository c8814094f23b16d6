"""What keeps entities together or apart in a task, whatever the scorer says."""

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, components, unpack
from moalign.model.features.fields.values import identifiers
from moalign.model.resolution.clustering import Constraints
from moalign.model.resolution.groups import Groups
from moalign.model.training.task import Task

FEWEST_OF_A_KIND = 5  # fewer entities may have their roles to themselves by chance


def grouped(task: Task, pairs: Ints, log_odds: Floats, same: Ints) -> Groups:
    """The clusters of these `pairs` of nodes, and of all that is known within each graph.

    `same` are pairs of a left and a right entity, the surest first.
    """
    nodes, within = task.nodes, task.within
    constraints = Constraints(
        marks=_marks(task),
        same=np.r_[within.same, nodes.of(*same.T)],
        different=np.r_[within.different, nodes.of(*unpack(task.forbidden))],
    )
    pairs, log_odds = np.r_[pairs, within.pairs], np.r_[log_odds, within.log_odds]
    return Groups.found(nodes, pairs, log_odds, constraints)


def _marks(task: Task) -> Ints:
    """Identifiers; kinds; and for each source without duplicates, the entity's own number."""
    nodes, fields = task.nodes, task.vocabulary.schema.fields
    marks = [np.concatenate([identifiers(fields, task.profiles[s].fields) for s in nodes.sides])]
    numbers = np.arange(1, len(nodes) + 1)
    if task.is_pooled:
        source = task.within.source
        marks += [numbers * (source == clean) for clean in task.within.without_duplicates]
        if task.graphs[0].edges.height:
            kinds = _kinds(task)
            marks += [kinds * (source == each) for each in np.unique(source[source >= 0])]
    for side in task.duplicates.single:
        marks.append(np.zeros_like(numbers))
        marks[-1][nodes.span(side.other)] = numbers[nodes.span(side.other)]
    return np.column_stack([*marks, *task.within.marks])


def _kinds(task: Task) -> Ints:
    """By entity, from 1: roles that no entity holds together are those of two kinds of thing.

    So a language is not the currency of the same name. 0 is for an entity of no common kind.
    """
    held = task.profiles[0].edges.held
    pairs = np.c_[held.rows, len(held) + held.columns]
    kinds = components(pairs, len(held) + held.width)[: len(held)]
    common: Ints = (kinds + 1) * (np.bincount(kinds)[kinds] >= FEWEST_OF_A_KIND)
    return common
