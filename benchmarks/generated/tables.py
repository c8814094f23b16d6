"""Two made-up tables with the hard pairs that public data sets lack, and their true links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase, digits

import numpy as np
import polars as pl

from benchmarks.generated.family import Dice, Family, Row
from benchmarks.generated.people import PEOPLE
from benchmarks.generated.things import FIRMS, HOMES, PAPERS, PLACES, PRODUCTS, WORKS
from benchmarks.tasks import Shape, Task
from moalign.model.graph.sides import Side
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_graphs

FAMILIES = {
    "people": PEOPLE,
    "firms": FIRMS,
    "works": WORKS,
    "products": PRODUCTS,
    "homes": HOMES,
    "papers": PAPERS,
    "places": PLACES,
}
OPPOSITE = 0.7  # of relatives stand in the other table from the entity that they resemble


@dataclass(frozen=True)
class Recipe:
    """Rates are of rows for relatives and each variant, and of cells for the rest."""

    family: str
    columns: Sequence[str] = ()  # all, if empty
    relatives: Sequence[str] = ()
    variants: Sequence[str] = ()
    related: float = 0.3
    varied: float = 0.15
    mistyped: float = 0.02
    missing: float = 0.0
    garbled: float = 0.0
    whole_names: Sequence[Side] = ()  # the sides that give a person's name in one column
    locale: str = "en_GB"

    @classmethod
    def random(cls, name: str, seed: int) -> "Recipe":
        dice, family = Dice(seed), FAMILIES[name]
        columns, kept = list(family.invent(dice)), dice.choice((0, 0.3, 0.5, 0.8))

        def some(options: Sequence[str]) -> list[str]:
            return [option for option in options if dice.chance(0.6)]

        return cls(
            family=name,
            columns=[c for n, c in enumerate(columns) if n < family.names or dice.chance(kept)],
            relatives=some(list(family.relatives)),
            variants=some(list(family.variants)),
            related=dice.choice((0.03, 0.1, 0.3)),
            varied=dice.choice((0.05, 0.15, 0.4)),
            mistyped=dice.choice((0, 0.02, 0.05, 0.2)),
            missing=dice.choice((0, 0, 0.05, 0.2)),
            garbled=dice.choice((0, 0, 0, 0.04)),
            whole_names=dice.choice(((), (), (Side.RIGHT,), tuple(Side))),
            locale=dice.choice(family.locales),
        )


def tables(
    recipe: Recipe, shape: Shape, seed: int
) -> tuple[list[pl.DataFrame], set[tuple[str, str]]]:
    """The two tables, and the ids of their links."""
    dice, family = Dice(seed, recipe.locale), FAMILIES[recipe.family]
    things = _things(recipe, family, shape, dice)
    members = range(shape.left), [*range(shape.links), *range(shape.left, len(things))]
    frames, ids = [], []
    for side in Side:
        names = [f"{'LR'[side]}{n}" for n in dice.sample(range(len(things)), len(things))]
        rows = [
            {"id": names[n]} | _written(things[n], side, recipe, family, dice)
            for n in members[side]
        ]
        frames.append(pl.DataFrame(rows).sort("id"))
        ids.append(names[: shape.links])
    return frames, set(zip(*ids, strict=True))


def lists(
    recipe: Recipe, things: int, repeated: float, sources: int, seed: int
) -> tuple[list[pl.DataFrame], dict[str, int]]:
    """Rows dealt at random into lists, and each id's thing. One more copy has that chance."""
    dice, family = Dice(seed, recipe.locale), FAMILIES[recipe.family]
    rows = []
    for number, thing in enumerate(_things(recipe, family, Shape(things, 0, 0), dice)):
        rows.append((number, _written(thing, Side.LEFT, recipe, family, dice)))
        while dice.chance(repeated):
            rows.append((number, _written(thing, Side.RIGHT, recipe, family, dice)))
    dice.shuffle(rows)
    dealt = [{"id": f"E{place}"} | row for place, (_, row) in enumerate(rows)]
    frames = [pl.DataFrame(dealt[n::sources], infer_schema_length=None) for n in range(sources)]
    return frames, {f"E{place}": number for place, (number, _) in enumerate(rows)}


def generated_task(recipe: Recipe, shape: Shape, seed: int) -> Task:
    frames, links = tables(recipe, shape, seed)
    named = {Path(str(side)): frames[side] for side in Side}
    graphs = read_graphs(list(named), ReadOptions(frames=named)).graphs
    ends = [graphs[side].numbers(link[side] for link in sorted(links)) for side in Side]
    hidden = np.stack(ends, axis=1)
    return Task(graphs, hidden[:0], hidden)


def _things(recipe: Recipe, family: Family, shape: Shape, dice: Dice) -> list[Row]:
    """Those of both tables, then those of the left alone, then those of the right."""
    things: list[Row] = []
    seen, columns = set(), recipe.columns or list(family.invent(dice))
    while (place := len(things)) < shape.left + shape.right - shape.links:
        thing, opposite = family.invent(dice), place - shape.left + shape.links
        if things and recipe.relatives and dice.chance(recipe.related):
            faces = shape.links <= opposite < shape.left <= place and dice.chance(OPPOSITE)
            other = things[opposite] if faces else dice.choice(things)
            thing = other | family.relatives[dice.choice(recipe.relatives)](other, dice)
        if (shown := tuple(thing[column] for column in columns)) not in seen:
            seen.add(shown)
            things.append(thing)
    return things


def _written(thing: Row, side: Side, recipe: Recipe, family: Family, dice: Dice) -> Row:
    """The right table has the variants, and both have slips and gaps."""
    row = dict(thing)
    for name in recipe.variants if side is Side.RIGHT else ():
        row |= family.variants[name](thing, dice) if dice.chance(recipe.varied) else {}
    for place, column in enumerate(row):
        if dice.chance(recipe.garbled / 2) and (place or family.names > 1):
            row[column] = family.invent(dice)[column]
        if dice.chance(recipe.mistyped / 2) and column not in ("lat", "lon", "year", "price"):
            row[column] = _mistyped(row[column], dice)
        if place >= family.names and dice.chance(recipe.missing):
            row[column] = ""
    row = {column: row[column] for column in recipe.columns or row}
    if side in recipe.whole_names and "first_name" in row:
        row = {"name": f"{row.pop('first_name')} {row.pop('last_name')}"} | row
    return row


def _mistyped(text: str, dice: Dice) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text[:3] + dice.choice(digits) + text[4:].replace("02-29", "02-28")
    is_number = sum(map(str.isdigit, text)) > len(text) / 2
    places = [n for n, letter in enumerate(text[:-1]) if n and (letter.islower() or is_number)]
    if not places:
        return text
    at, new = dice.choice(places), dice.choice(digits if is_number else ascii_lowercase)
    slips = text[at + 1], new + text[at + 1], text[at + 1] + text[at], new + text[at : at + 2]
    return text[:at] + dice.choice(slips) + text[at + 2 :]
