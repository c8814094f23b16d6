"""One graph's account of the world: its own vocabulary and units, with gaps and mistakes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.evaluation.synthetic.drawing import COLOURS, draw
from moalign.model.evaluation.synthetic.world import RELATIONS, Kind, World, names
from moalign.model.graph.sides import Side

# The shares of what one graph records at all, and of what it gets wrong. Together they leave
# each signal too weak alone.
EDGES_KEPT, EDGES_WRONG = 0.8, 0.12
VALUES_KEPT, VALUES_WRONG, VALUE_ERROR = 0.7, 0.14, 0.01
DESCRIPTIONS_KEPT, PICTURES_KEPT, TRAITS_WRONG = 0.75, 0.85, 0.08
WORDS_REPLACED, NAMES_MISSPELT = 0.27, 0.2
DATE_ERROR = 120  # days
VECTOR_NOISE = 0.4  # beside a signal of 1


@dataclass(frozen=True)
class Dialect:
    """What a graph calls things, and how it writes values."""

    columns: tuple[str, str, str, str, str]  # name, description, mass, height, date
    kinds: tuple[str, ...]
    colours: tuple[str, ...]
    materials: tuple[str, ...]
    description: str  # of the colour, the material and the kind
    per_kilogram: float
    per_centimetre: float
    date: str


LEFT = Dialect(
    ("name", "description", "mass_kg", "height_cm", "introduced"),
    ("Gadget", "Part", "Workshop", "Town"),
    COLOURS,
    ("brass", "oak", "glass", "steel", "clay", "stone"),
    "{} and {} {}",
    per_kilogram=1,
    per_centimetre=1,
    date="%Y-%m-%d",
)
RIGHT = Dialect(
    ("title", "summary", "weight_lb", "size_in", "first_listed"),
    ("Device", "Component", "Maker", "Place"),
    ("crimson", "amber", "yellow", "emerald", "turquoise", "navy", "violet", "chestnut"),
    ("bronze", "timber", "crystal", "iron", "ceramic", "granite"),
    "Known for its {} {}; listed as a {}",
    per_kilogram=2.20462,
    per_centimetre=1 / 2.54,
    date="%-d %B %Y",
)


class Account:
    """Tells of `things`, row by row. Every call draws fresh noise from `rng`."""

    def __init__(self, world: World, things: Ints, side: Side, rng: np.random.Generator) -> None:
        self.world, self.things, self.side, self.rng = world, things, side, rng
        self.dialect = (LEFT, RIGHT)[side]
        self.ids = "LR"[side] + pl.int_range(len(things), eager=True).cast(pl.String).alias("id")
        self.kinds = world.kinds[things]
        self.rows = np.full(len(world.kinds), -1)  # of each thing; -1 if it is not recorded
        self.rows[things] = np.arange(len(things))

    def entities(self) -> pl.DataFrame:
        """`id`, `type` and the dialect's five columns, all as text."""
        world, dialect = self.world, self.dialect
        values = (
            self._names(),
            self._some(self._descriptions(), DESCRIPTIONS_KEPT),
            self._measures(world.kilograms * dialect.per_kilogram),
            self._measures(world.centimetres * dialect.per_centimetre),
            self._some(self._dates(), VALUES_KEPT),
        )
        types = pl.Series(dialect.kinds).gather(self.kinds)
        columns = dict(zip(dialect.columns, values, strict=True))
        return pl.DataFrame({"id": self.ids, "type": types, **columns})

    def edges(self) -> pl.DataFrame:
        """`head`, `relation`, `tail`, shuffled."""
        rows, tables = self.rows, []
        for relation, edges in zip(RELATIONS, self.world.edges, strict=True):
            if name := relation.names[self.side]:
                heads, tails = rows[edges[:, 0]], rows[self._garbled(edges[:, 1], EDGES_WRONG)]
                kept = (heads >= 0) & (tails >= 0) & (self.rng.random(len(edges)) < EDGES_KEPT)
                head, tail = self.ids.gather(heads[kept]), self.ids.gather(tails[kept])
                if relation.inverse and self.side is Side.RIGHT:
                    head, tail = tail, head
                named = pl.repeat(name, len(head), eager=True)
                tables.append(pl.DataFrame({"head": head, "relation": named, "tail": tail}))
        table = pl.concat(tables).unique(maintain_order=True)
        return table[self.rng.permutation(table.height)]

    def pictures(self) -> pl.Series:
        """A PNG or null for each entity."""
        drawn = [draw(traits, self.side, self.rng) for traits in self._traits()]
        return self._some(pl.Series(drawn), PICTURES_KEPT)

    def vectors(self, meanings: Floats, kept: float) -> pl.Series:
        """A noisy copy of each thing's row of `meanings`, or null, as a model might give."""
        noise = self.rng.standard_normal((len(self.things), meanings.shape[1]), np.float32)
        return self._some(pl.Series(meanings[self.things] + VECTOR_NOISE * noise), kept)

    def _names(self) -> pl.Series:
        count = len(self.things)
        family, model = (
            other.zip_with(self._chance(WORDS_REPLACED), word.gather(self.things))
            for word, other in zip(self.world.words, names(count, self.rng), strict=True)
        )
        name, slip = pl.lit(family + " " + model), pl.lit(pl.Series(self.rng.integers(1, 8, count)))
        misspelt = name.str.head(slip) + name.str.slice(slip + 1)
        choice = pl.when(self._chance(NAMES_MISSPELT)).then(misspelt).otherwise(name)
        return pl.select(choice).to_series()

    def _descriptions(self) -> pl.Series:
        dialect, traits = self.dialect, self._traits()
        colour = pl.Series(dialect.colours).gather(traits[:, 0])
        material = pl.Series(dialect.materials).gather(traits[:, -1])
        kind = pl.Series(dialect.kinds).str.to_lowercase().gather(self.kinds)
        return pl.select(pl.format(dialect.description, colour, material, kind)).to_series()

    def _measures(self, truth: Floats) -> pl.Series:
        """Only gadgets and parts have them."""
        values = self._garbled(truth[self.things], VALUES_WRONG)
        values *= self.rng.lognormal(0, VALUE_ERROR, len(values))
        written = pl.Series(values).round_sig_figs(3).cast(pl.String)
        return self._some(written, VALUES_KEPT * (self.kinds <= Kind.PART))

    def _dates(self) -> pl.Series:
        """Sources disagree by months, so a date narrows the field without naming one thing."""
        days = self._garbled(self.world.days[self.things], VALUES_WRONG)
        days += self.rng.normal(0, DATE_ERROR, len(days)).astype(int)
        return pl.Series(days, dtype=pl.Int32).cast(pl.Date).dt.to_string(self.dialect.date)

    def _traits(self) -> Ints:
        columns = self.world.traits[self.things].T
        return np.stack([self._garbled(column, TRAITS_WRONG) for column in columns], axis=1)

    def _garbled(self, values: NDArray[Any], share: float) -> NDArray[Any]:
        """That share of the values is swapped for others of the column."""
        wrong = self.rng.random(len(values)) < share
        return np.where(wrong, self.rng.permutation(values), values)

    def _chance(self, share: float | Floats) -> pl.Series:
        return pl.Series(self.rng.random(len(self.things)) < share)

    def _some(self, values: pl.Series, share: float | Floats) -> pl.Series:
        return pl.select(pl.when(self._chance(share)).then(values)).to_series()
