"""The tasks that the general scorer is fitted on: of every family, size, overlap and noise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generated.tables import FAMILIES, Recipe, generated_task
from benchmarks.tasks import Shape, Task, disguised, one_to_one, published, shaped_task
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables

TABLES = {  # by folder: its family, and its number of tasks
    "abt-buy": ("products", 36),
    "amazon-google": ("products", 36),
    "dblp-acm": ("papers", 30),
    "people": ("people", 40),
    "febrl": ("people", 16),
    "febrl-thin": ("people", 16),
    "payments": ("payments", 24),
}
GRAPHS = {"dbp15k-zh-en": 12, "dbp15k-ja-en": 6, "fb15k-yago15k": 6, "emoji": 16}
OF_EACH_FAMILY, OF_EACH_LIST = 20, 5  # tasks of each generated family, and of each list of names
GENERATED = {"people": 60, "firms": 60}  # these are what users bring most
TITLES = (
    "Amphibian Artwork BasketballTeam ChristianBishop Device Drug Election EthnicGroup "
    "FootballLeagueSeason GovernmentAgency HistoricBuilding Legislature Magazine Monarch "
    "MotorsportSeason PoliticalParty RailwayLine ShoppingMall SoccerLeague Song SportsLeague "
    "Stadium TelevisionStation UnitOfWork Wrestler"
)
"""Half of AutoFJ's lists. The others are left to judge by."""
SMALLEST, LARGEST, LONGEST_LIST = 6, 700, 1500
OVERLAPS = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.5, 0.7, 0.9, 1)
LOPSIDED, BARE, WITHOUT_MODEL = 0.25, 0.15, 0.3  # shares of the tasks
GRAPH_SIZES, GRAPH_SEEDS = (100, 2500), (0, 0.05, 0.2, 0.5)


@dataclass(frozen=True)
class Exercise:
    family: str
    source: Path | str  # a folder, or a generated family
    seed: int

    @property
    def has_text_model(self) -> bool:
        return np.random.default_rng([self.seed, 1]).random() > WITHOUT_MODEL

    def task(self) -> Task:
        rng = np.random.default_rng(self.seed)
        if self.family in ("graphs", "pictures"):
            return _part_of_graph(Path(self.source), rng)
        left = _log_uniform(rng, SMALLEST, LARGEST)
        right = _log_uniform(rng, left, LONGEST_LIST) if rng.random() < LOPSIDED else left
        shape = Shape(left, right, rng.choice(OVERLAPS))
        if isinstance(self.source, Path):
            task = shaped_task(self.source, shape, self.seed)
        else:
            task = generated_task(Recipe.random(self.source, self.seed), shape, self.seed)
        return _with_bare_names(task, rng) if rng.random() < BARE else task


def curriculum(data: Path, titles: Path) -> list[Exercise]:
    def sources() -> Iterator[tuple[str, Path | str, int]]:
        yield from ((family, data / name, count) for name, (family, count) in TABLES.items())
        yield from (("titles", titles / name, OF_EACH_LIST) for name in TITLES.split())
        yield from ((name, name, GENERATED.get(name, OF_EACH_FAMILY)) for name in FAMILIES)
        for name, count in GRAPHS.items():
            yield "pictures" if name == "emoji" else "graphs", data / name, count

    drawn = [(family, source) for family, source, count in sources() for _ in range(count)]
    return [Exercise(family, source, 1000 + n) for n, (family, source) in enumerate(drawn)]


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def _with_bare_names(task: Task, rng: np.random.Generator) -> Task:
    """The left entities keep only their names, as a caller's new entities may."""
    graph = task.graphs[0]
    names = [name for name, how in graph.attributes.items() if how.kind == "label"]

    def change(side: Side, tables: Tables) -> Tables:
        wanted = pl.col("attribute").is_in(names) | (side is Side.RIGHT or not names)
        return replace(tables, facts=tables.facts.filter(wanted))

    return disguised(task, [np.ones(len(each), bool) for each in task.graphs], rng, change=change)


def _part_of_graph(folder: Path, rng: np.random.Generator) -> Task:
    """Linked entities that lie close together, of which some then lose their partners."""
    graphs, links = published(folder)
    links, edges = one_to_one(rng.permutation(links)), graphs[1].edges
    heads, tails = edges["head"].to_numpy(), edges["tail"].to_numpy()
    ends, others = np.r_[heads, tails], np.r_[tails, heads]
    near = np.isin(np.arange(len(graphs[1])), links[:3, 1]).astype(np.float64)
    for _ in range(4):  # steps of a random walk
        near += np.bincount(
            ends, (near / np.bincount(ends, minlength=len(near)).clip(1))[others], len(near)
        )
    count = _log_uniform(rng, *GRAPH_SIZES)
    has_pictures = graphs[0].pictures.height > 0
    order = np.arange(len(links)) if has_pictures else np.argsort(-near[links[:, 1]], kind="stable")
    links = rng.permutation(links[order[:count]])
    shared, alone = np.split(links, [round(len(links) * rng.choice((0.3, 0.6, 0.9, 1)))])
    members = [np.r_[shared[:, side], alone[side::2, side]] for side in Side]
    kept = [np.isin(np.arange(len(graphs[side])), members[side]) for side in Side]
    names = folder.name.startswith("dbp") and rng.random() < 1 / 2
    only_pictures = has_pictures and rng.random() < 2 / 3
    seeds = round(len(shared) * rng.choice(GRAPH_SEEDS[not (names or has_pictures) :]))

    def change(side: Side, tables: Tables) -> Tables:
        return Tables(pictures=tables.pictures) if only_pictures else tables

    return disguised(Task(graphs, shared[:seeds], shared[seeds:]), kept, rng, names, change)
