"""How many entities have a partner, when the scorer's training labels are its own surest links.

Such labels are the easy pairs, so the scorer puts the hard ones below "no match". Its order is
sound, though. An entity without a partner scores like a label whose partner is hidden, so those
below a quantile of such labels tell how many entities have none (Storey's estimator).
"""

from collections.abc import Sequence

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, totals
from moalign.model.resolution.assignment import Assignment
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.odds import chance_of, odds_of

QUANTILE = 0.8  # high, since entities without a partner often have more free candidates
LOWEST, HIGHEST = -2.0, 3.0  # the shift of one round, in log-odds
PROBE = 0.5  # the first shift that is tried
MOST_SECANTS = 4  # each costs an assignment
HOPELESS = -7  # log-odds that add nothing to a sum of probabilities
CLOSE = 0.5  # a guess that moved less is not checked


def partnered(
    holdout: Holdout,
    pairs: Sequence[Ints],
    log_odds: Floats,
    assignment: Assignment,
    open: Sequence[Bools],
) -> float:
    """The number of open entities that have a partner.

    The error grows with those that have none, so the smaller side's figure counts for more.
    """
    questions = holdout.questions(pairs, assignment.free)
    hidden, counts, sizes = questions.claims(log_odds)[1], [], []
    for side in holdout.sides:
        free_odds = odds_of(log_odds) * assignment.free[side.other]
        odds = totals(pairs[side], free_odds, len(open[side]))[open[side]]
        below = chance_of(odds) <= np.quantile(hidden[questions.side == side], QUANTILE)
        counts.append(max(len(odds) - below.sum() / QUANTILE, 0))
        sizes.append(max(len(odds), 1))
    return float(min(np.average(counts, weights=1 / np.array(sizes)), *sizes))


def shift_for(
    links: float,
    claimed: float,
    pairs: tuple[Ints, Ints],
    log_odds: Floats,
    usable: Bools,
    many_to_one: bool,
) -> float:
    """What to add to all log-odds for the probabilities to add up to `links`, not `claimed`.

    The sum is smooth in the shift, so secants find it in a step or two.
    """
    rows = usable & (log_odds > -HIGHEST + HOPELESS)
    left, right, log_odds, usable = pairs[0][rows], pairs[1][rows], log_odds[rows], usable[rows]
    before, shift = 0.0, PROBE if claimed < links else -PROBE
    for _ in range(MOST_SECANTS):
        assignment = Assignment.of(left, right, log_odds + shift, usable, many_to_one)
        total = assignment.links
        slope = max((total - claimed) / (shift - before), 1e-9)
        before, claimed = shift, total
        shift = float(np.clip(shift + (links - total) / slope, LOWEST, HIGHEST))
        if abs(shift - before) < CLOSE:
            break
    return shift
