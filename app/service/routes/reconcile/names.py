"""What an exact name says, by itself or through a link, beside the matcher's view of a query."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import polars as pl

from moalign.model.graph.sides import Side
from moalign.model.inference.version import Version
from moalign.model.live.aligner import Aligner
from moalign.model.live.search import folded
from moalign.model.live.trained import Scores

CONTRADICTED = -0.5  # properties that add less to a name's log-odds speak against it
SUREST = 100.0  # log-odds; any more could overflow

_RELIABILITY: WeakKeyDictionary[Version, float] = WeakKeyDictionary()


def reliability(version: Version) -> float:
    """How often a label that each graph has once belongs to a linked pair: Laplace's estimate."""
    if version not in _RELIABILITY:
        _RELIABILITY[version] = _linked_namesakes(version)
    return _RELIABILITY[version]


def _linked_namesakes(version: Version) -> float:
    left, right = (
        graph.entities.select(name=folded(pl.col("label")), alignable="alignable")
        .with_row_index(str(side))
        .filter("alignable", pl.col("name").is_unique())
        for side, graph in zip(Side, version.graphs, strict=True)
    )
    ranking = version.ranking
    links = pl.DataFrame({"left": ranking.left, "right": ranking.right}).filter(ranking.accepted)
    namesakes = left.join(right, on="name")
    linked = namesakes.join(links.cast(pl.UInt32), on=["left", "right"])
    return (linked.height + 1) / (namesakes.height + 2)


def bearers(aligner: Aligner, text: str, searched: Side) -> dict[str, float]:
    """The searched entities that go by a name, themselves or through a link, and each one's share.

    A namesake that only the other graph has takes its share too, since it may be the one meant.
    """
    shares = dict.fromkeys(aligner.labelled(text, searched), 1.0)
    strangers = 0.0
    for id in aligner.labelled(text, searched.other):
        found = aligner.align(id, searched.other, 1)
        if found.match is None:
            strangers += 1
        elif found.match not in shares:
            shares[found.match] = found.candidates[0].probability
            strangers += 1 - shares[found.match]
    total = sum(shares.values()) + strangers
    return {id: share / total for id, share in shares.items()}


@dataclass(frozen=True)
class Weighed:
    """Each candidate's odds against none of them, and those on which name and properties differ."""

    odds: dict[str, float]
    disputed: set[str]


def weigh(shares: Mapping[str, float], trust: float, whole: Scores, bare: Scores) -> Weighed:
    """Namesakes share the odds of their name, and only the properties tell them apart.

    `whole` is the matcher's view of the query, and `bare` that of its name alone. The name is
    right with the probability `trust`, against other entities and none, or more if the matcher
    is surer.
    """

    def log_odds(scores: Scores, id: str) -> float:
        """One that missed the list is taken to be as good as its last."""
        if id in scores:
            return scores[id].log_odds
        return min((each.log_odds for each in scores.values()), default=0.0)

    def exp(value: float) -> float:
        return math.exp(min(value, SUREST))

    all_else = 1 + sum(exp(score.log_odds) for id, score in bare.items() if id not in shares)
    by_matcher = sum(exp(bare[id].log_odds) for id in shares if id in bare)
    name = max(all_else * trust / (1 - trust), by_matcher)
    added = {id: log_odds(whole, id) - log_odds(bare, id) if bare else 0.0 for id in shares}
    odds = {id: exp(score.log_odds) for id, score in whole.items()}
    odds |= {id: name * share * exp(added[id]) for id, share in shares.items()}
    none = 1 + name * max(1 - sum(shares.values()), 0) if shares else 1
    disputed = {id for id in odds if shares and added.get(id, -math.inf) < CONTRADICTED}
    return Weighed({id: each / none for id, each in odds.items()}, disputed)
