"""How many entities have a partner, when too few seeds are there to tell. It may be none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from moalign.model.compute.arrays import Bools, Floats, Ints, totals
from moalign.model.graph.sides import Duplicates, Side
from moalign.model.resolution.assignment import Assignment
from moalign.model.scoring.holdout import Holdout
from moalign.model.scoring.odds import chance_of, odds_of
from moalign.model.scoring.scorer import capped

QUANTILE = 0.8  # high, since entities without a partner often have more free candidates
LOWEST, HIGHEST = -4.0, 3.0  # the shift of one round, in log-odds
USUAL_SHIFT = 6.0  # how far off a scorer is that taught itself
PROBE = 0.5  # the first shift that is tried
MOST_SECANTS = 4  # each costs an assignment
HOPELESS = -7  # log-odds that add nothing to a sum of probabilities
CLOSE = 0.5  # a guess that moved less is not checked
# Imagined links, which keep a few faint ones from being explained away: Jeffreys' half, and
# a share of the smaller graph up to a limit.
PRIOR_LINKS, PRIOR_SHARE, MOST_PRIOR_LINKS = 0.5, 0.04, 4
UNPARTNERED = 0.01  # the share of a graph that is always allowed to have no partner
PRIOR_TOLERANCE = 0.05  # log-odds
GENERAL_ERROR = 0.1  # of the general scorer's count, on a kind of data that it has not seen
MANY_LINKS, FAIR_SHARE = 1000, 0.1  # together, more than look-alikes add up to


class Count(NamedTuple):
    """An estimate."""

    mean: float
    variance: float


@dataclass(frozen=True)
class Contest:
    """The pairs that can add to the sum of probabilities, if their log-odds rise by `most`."""

    left: Ints
    right: Ints
    log_odds: Floats
    ceiling: Floats
    duplicates: Duplicates

    @classmethod
    def of(
        cls,
        pairs: Sequence[Ints],
        log_odds: Floats,
        ceiling: Floats,
        usable: Bools,
        duplicates: Duplicates,
        most: float = HIGHEST,
    ) -> Self:
        rows = usable & (log_odds > HOPELESS - most)
        log_odds = log_odds[rows].astype(np.float32)
        return cls(pairs[0][rows], pairs[1][rows], log_odds, ceiling[rows], duplicates)

    def links(self, shift: float) -> float:
        log_odds = capped(self.log_odds + np.float32(shift), self.ceiling)
        usable = np.ones(len(log_odds), bool)
        return Assignment.of(self.left, self.right, log_odds, usable, self.duplicates).links

    def shift_for(self, links: float, claimed: float, variance: float = 0) -> float:
        """What to add to all log-odds for the probabilities to add up to `links`, not `claimed`.

        The sum is smooth in the shift, so secants find it in a step or two. A count that has a
        `variance` is met only in part, and hardly at all if that would take a large shift.
        """
        before, shift = 0.0, PROBE if claimed < links else -PROBE
        for _ in range(MOST_SECANTS):
            total = self.links(shift)
            slope = max((total - claimed) / (shift - before), 1e-9)
            before, claimed = shift, total
            held = slope**2 / (slope**2 + variance / USUAL_SHIFT**2)
            shift = float(np.clip(held * (shift + (links - total) / slope), LOWEST, HIGHEST))
            if abs(shift - before) < CLOSE:
                break
        return shift


def prior_for(links: float, sizes: Sequence[int], duplicates: Duplicates) -> float:
    """The log-odds of two entities that no rival claims, before their evidence is heard."""
    links = min(links, *(sizes[side] for side in duplicates.single))
    left, right = (
        size - links + 1 + UNPARTNERED * links if side in duplicates.single else max(size, 1)
        for side, size in zip(Side, sizes, strict=True)
    )
    return float(np.log((links + imagined_links(min(sizes))) / left / right))


def imagined_links(entities: int) -> float:
    return min(PRIOR_LINKS + PRIOR_SHARE * entities, MOST_PRIOR_LINKS)


def by_ratios(contest: Contest, sizes: Sequence[int]) -> tuple[float, Count]:
    """The prior under which likelihood ratios give as many links as it expects, and those.

    This is the fixed point of expectation maximisation.
    """

    def excess(prior: float) -> float:
        return prior_for(contest.links(prior), sizes, contest.duplicates) - prior

    low, high = (prior_for(links, sizes, contest.duplicates) for links in (0, max(sizes)))
    prior = brentq(excess, low - PRIOR_TOLERANCE, high + PRIOR_TOLERANCE, xtol=PRIOR_TOLERANCE)
    links = contest.links(prior)
    return prior, Count(links, (GENERAL_ERROR * links) ** 2 + 1)


def self_reliance(links: float, sizes: Sequence[int]) -> float:
    """From 0 to 1: how far a run may go by its own links, and not by the general scorer.

    A few may all be look-alikes. Thousands, in a fair share of the graph, are not.
    """
    return links**2 / (links**2 + (MANY_LINKS + FAIR_SHARE * min(sizes)) ** 2)


def by_hidden_partners(
    holdout: Holdout,
    pairs: Sequence[Ints],
    log_odds: Floats,
    assignment: Assignment,
    open: Sequence[Bools],
) -> float:
    """Storey's estimator, for a scorer whose labels are its own surest links.

    Such labels are the easy pairs, so it puts the hard ones below "no match". Its order is sound,
    though. An entity without a partner scores like a label whose partner is hidden, so those below
    a quantile of such labels tell how many have none.
    """
    questions = holdout.questions(pairs, assignment.free)
    hidden, counts = questions.claims(log_odds)[1], []
    for side in holdout.sides:
        free_odds = odds_of(log_odds) * assignment.free[side.other]
        odds = totals(pairs[side], free_odds, len(open[side]))[open[side]]
        below = chance_of(odds) <= np.quantile(hidden[questions.side == side], QUANTILE)
        counts.append(len(odds) - below.sum() / QUANTILE)
    return float(np.clip(np.mean(counts), 0, min(open[side].sum() for side in holdout.sides)))
