"""Whether a source holds duplicates, as the first round shows it.

Look-alikes within a source prove nothing: a series has them too. A duplicate also competes with
its original for an entity of another source, and both are sure of it.
"""

import numpy as np

from moalign.model.blocking.blocker import LONGEST_POSTINGS
from moalign.model.comparison.fields import Fields
from moalign.model.comparison.names import Names
from moalign.model.comparison.similarity import cosines
from moalign.model.compute.arrays import Bools, Floats, Ints, firsts, maxima, top
from moalign.model.graph.sides import Duplicates, Side, oriented
from moalign.model.training.blocks import Context
from moalign.model.training.decided import SURE, Decided
from moalign.model.training.rounds import State
from moalign.model.training.task import Task

CLOSE = 3.0  # log-odds between two rivals, or between a rival and its own best candidate
FEWEST = 0.02  # of the matched entities: clean lists show a few such rivals too
NOISE = 1  # standard deviations by which a count must exceed that
ALIKE = {"label_grams": 0.6, "picture": 0.99}  # cosines, of which one makes rivals look alike
SAMPLE, CANDIDATES = 1000, 3
PLAINLY_MANY = 0.1  # of a source, that agree with another row in many fields


def duplicates_seen(task: Task, state: State) -> Duplicates:
    """In two graphs, after the first round."""
    assert state.context and state.plain
    context, plain = state.context, state.plain
    everyone = [np.ones(size, bool) for size in task.sizes]

    def seen(side: Side) -> bool:
        mine, theirs = oriented(side, *plain.pairs)
        return _contested(context, side, mine, theirs, plain.log_odds) or _repeats_plainly(
            task, context, side, everyone[side]
        )

    return Duplicates(*map(seen, Side))


def sources_without_duplicates(task: Task, state: State) -> tuple[int, ...]:
    """In a pool, after the first round."""
    assert state.context
    context, source = state.context, task.within.source
    pairs: Decided = state.decided[state.decided.log_odds > SURE]
    mine, theirs = np.r_[pairs.pairs], np.r_[pairs.pairs[::-1]]
    log_odds = np.tile(pairs.log_odds, 2)

    def seen(own: int) -> bool:
        rows = (source[mine] == own) & (source[theirs] != own)
        return _contested(
            context, Side.LEFT, mine[rows], theirs[rows], log_odds[rows]
        ) or _repeats_plainly(task, context, Side.LEFT, source == own)

    return tuple(own for own in np.unique(source[source >= 0]).tolist() if not seen(own))


def _contested(context: Context, side: Side, mine: Ints, theirs: Ints, log_odds: Floats) -> bool:
    """`mine` are the source's ends of the sure pairs."""
    size = max(mine.max(initial=0), theirs.max(initial=0)) + 1
    best = np.maximum(*(maxima(ends, log_odds, size)[ends] for ends in (mine, theirs)))
    rows = np.flatnonzero(log_odds >= best - CLOSE)
    rows = rows[top(theirs[rows], log_odds[rows], 2)]
    seconds = np.setdiff1d(np.arange(len(rows)), firsts(theirs[rows]))
    if not len(seconds):
        return False
    views, rivals = [context.views[side]] * 2, (mine[rows[seconds - 1]], mine[rows[seconds]])
    alike = context.comparer[Fields].plain_log_odds(views, rivals) > 0
    reworded = context.comparer[Names].are_reworded(views, rivals)
    for name in ALIKE.keys() & {*views[0].profiles.bags, *views[0].vectors}:
        alike |= (cosines(name, views, rivals) > ALIKE[name]) & ~reworded
    alike &= ~context.comparer[Fields].are_told_apart(views, rivals)
    usual = FEWEST * (len(rows) - len(seconds))
    return bool(alike.sum() >= usual + NOISE * usual**0.5)


def _repeats_plainly(task: Task, context: Context, side: Side, members: Bools) -> bool:
    """This needs no other source, and so serves where the sources have nothing in common."""
    view, among = context.views[side], members & task.alignable[side]
    if "keys" not in view.profiles.bags:
        return False
    asking = np.flatnonzero(among)[:: among.sum() // SAMPLE + 1]
    terms = view.profiles.bags["keys"]
    one, other, _ = terms.nearest(terms.transposed(), asking, among, CANDIDATES, LONGEST_POSTINGS)
    fields, pairs = context.comparer[Fields], ([view, view], (one, other))
    sure = (fields.plain_log_odds(*pairs) > SURE) & ~fields.are_told_apart(*pairs)
    return len(np.unique(one[sure & (one != other)])) > PLAINLY_MANY * len(asking)
