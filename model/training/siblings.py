"""Within one source, entities of a series share much that two sources' entities would not.

They have one parent, one wording and one style of picture. The scorer knows sameness from pairs
across sources, and so takes them for duplicates.
"""

import numpy as np

from moalign.model.comparison.names import Names
from moalign.model.compute.arrays import Floats, find, pack, top
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.task import Task

RELATED = -1.0  # the most log-odds of two entities that an edge joins, as a land and its currency
HEARD = -4.0  # log-odds below which a pair needs no correction
REWORDED, PRIOR_PAIRS = 0.25, 12  # duplicates with a word changed, for each of the others
STRICTNESS = 2


def as_in_one_source(task: Task, context: Context, found: Candidates, log_odds: Floats) -> Floats:
    """The log-odds of a pool's pairs, corrected for those within one source."""
    source, edges, log_odds = task.within.source, task.profiles[0].edges, log_odds.copy()
    rows = np.flatnonzero((log_odds > HEARD) & (source[found.left] == source[found.right]))
    ends = found[rows].pairs
    are_neighbours = rows[find(pack(edges.entity, edges.neighbour), pack(*ends)) >= 0]
    log_odds[are_neighbours] = log_odds[are_neighbours].clip(max=RELATED)
    if any(field.kind == "given_name" for field in task.vocabulary.schema.fields):
        return log_odds  # people's names count part by part

    # Few duplicates have another word in their name. If most likely pairs do, they are a series.
    reworded = context.comparer[Names].are_reworded(context.views, ends)
    closest = top(ends[0], log_odds[rows], 1)
    changed = reworded[closest[log_odds[rows[closest]] > 0]]
    expected = REWORDED * ((~changed).sum() + PRIOR_PAIRS)
    log_odds[rows[reworded]] += STRICTNESS * min(np.log(expected / max(changed.sum(), 1)), 0)
    return log_odds
