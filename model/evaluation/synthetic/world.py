"""A made-up world of gadgets, their parts, the workshops that make them and their towns."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Floats, Ints


class Kind(IntEnum):
    GADGET = 0
    PART = 1
    WORKSHOP = 2
    TOWN = 3


KIND_SHARES = (0.55, 0.25, 0.12, 0.08)


@dataclass(frozen=True)
class Relation:
    """`names` are the left and right graph's; None where that graph does not record it."""

    head: Kind
    tail: Kind
    per_head: float
    names: tuple[str | None, str | None]
    inverse: bool = False  # the right graph points the other way


RELATIONS = (
    Relation(Kind.GADGET, Kind.WORKSHOP, 1.0, ("made_by", "produces"), inverse=True),
    Relation(Kind.GADGET, Kind.PART, 2.5, ("has_part", "contains")),
    Relation(Kind.GADGET, Kind.GADGET, 0.7, ("successor_of", "replaces")),
    Relation(Kind.PART, Kind.WORKSHOP, 1.0, ("supplied_by", "source")),
    Relation(Kind.WORKSHOP, Kind.TOWN, 1.0, ("located_in", "hosts"), inverse=True),
    Relation(Kind.TOWN, Kind.TOWN, 2.0, ("trades_with", "road_to")),
    Relation(Kind.GADGET, Kind.TOWN, 0.4, ("exhibited_in", None)),
    Relation(Kind.GADGET, Kind.GADGET, 0.4, (None, "sold_with")),
)

ZIPF = 0.8  # how steeply fame falls with rank: a few hubs, and a long tail
TRAITS = (8, 6, 5, 8, 6)  # choices of colour, shape, mark, mark's colour and material
SYLLABLES = pl.Series(map("".join, product("bdfghklmprstvz", "aeiou", ["", "", "l", "n", "r"])))


@dataclass(frozen=True)
class World:
    """The truth, of which each graph has a partial and noisy account. A row for each thing."""

    kinds: Ints
    words: tuple[pl.Series, pl.Series]  # its name
    traits: Ints  # [things, len(TRAITS)]: what its description says and its picture shows
    kilograms: Floats
    centimetres: Floats
    days: Ints  # when it appeared, counted from 1970
    edges: tuple[Ints, ...]  # [edges, 2] for each of RELATIONS


def invent(size: int, rng: np.random.Generator) -> World:
    kinds = np.searchsorted(np.cumsum(KIND_SHARES), (rng.permutation(size) + 0.5) / size)
    members: list[Ints] = [np.flatnonzero(kinds == kind) for kind in Kind]
    fame = np.empty(size)  # a thing's weight as the tail of an edge
    for things in members:
        fame[things] = np.arange(1, len(things) + 1) ** -ZIPF
    return World(
        kinds=kinds,
        words=names(size, rng),
        traits=rng.integers(TRAITS, size=(size, len(TRAITS))),
        kilograms=rng.lognormal(1.5, 1.0, size),
        centimetres=rng.lognormal(3.5, 0.6, size),
        days=rng.integers(-70 * 365, 50 * 365, size),
        edges=tuple(_edges(relation, members, fame, rng) for relation in RELATIONS),
    )


def names(count: int, rng: np.random.Generator) -> tuple[pl.Series, pl.Series]:
    """Two invented words each. Several things share each word, so namesakes abound."""
    vocabulary = count // 4 + 1
    first, second, third = (
        SYLLABLES.gather(rng.integers(len(SYLLABLES), size=vocabulary)) for _ in range(3)
    )
    words = (first + second + third.scatter(np.arange(0, vocabulary, 2), "")).str.to_titlecase()
    family, model = rng.integers(vocabulary, size=(2, count))
    return words.gather(family), words.gather(model)


def _edges(relation: Relation, members: list[Ints], fame: Floats, rng: np.random.Generator) -> Ints:
    heads, tails = members[relation.head], members[relation.tail]
    whole, fraction = divmod(relation.per_head, 1)
    heads = np.repeat(heads, int(whole) + rng.poisson(fraction, len(heads)))
    tails = rng.choice(tails, len(heads), p=fame[tails] / fame[tails].sum())
    return np.stack([heads, tails], axis=1).compress(heads != tails, axis=0)
