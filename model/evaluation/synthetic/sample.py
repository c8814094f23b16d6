"""Two accounts of one made-up world, the links between them, and their files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.compute.arrays import Floats
from moalign.model.errors import InputError
from moalign.model.evaluation.synthetic.account import DESCRIPTIONS_KEPT, PICTURES_KEPT, Account
from moalign.model.evaluation.synthetic.world import World, invent
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph

MIN_ENTITIES = 20  # enough for every kind of thing to occur
THINGS_A_TOPIC = 8  # things whose vectors lie close together, however large the world is
NOTICE = """\
This is synthetic data from MoAlign's generator. Nothing in it is real.
left/ and right/ are the two graphs. seeds.tsv holds the links to train on,
and test_links.tsv the rest.
"""


@dataclass(frozen=True)
class Sample:
    """`entities` and `edges` hold the left graph's table, then the right's."""

    entities: tuple[pl.DataFrame, ...]
    """`id`, `type`, five attributes, and `image` (a PNG) or `text_vector` and `picture_vector`."""
    edges: tuple[pl.DataFrame, ...]
    """`head`, `relation`, `tail`."""
    seeds: pl.DataFrame
    """`left` and `right` ids: the links to train on."""
    test_links: pl.DataFrame
    """All the other links."""

    def graphs(self) -> tuple[Graph, Graph]:
        """The graphs, without a detour through files."""
        left, right = (build_graph(self._tables(side), side) for side in Side)
        return left, right

    def _tables(self, side: Side) -> Tables:
        entities = self.entities[side]
        facts = entities.select(pl.col(pl.String)).drop("type")
        optional = {
            table: entities.select("id", pl.col(column).alias(name)).drop_nulls()
            for table, column, name in (
                ("pictures", "image", "data"),
                ("text_vectors", "text_vector", "vector"),
                ("picture_vectors", "picture_vector", "vector"),
            )
            if column in entities
        }
        return Tables(
            entities=entities.select("id"),
            edges=self.edges[side],
            facts=facts.unpivot(
                index="id", variable_name="attribute", value_name="text"
            ).drop_nulls(),
            types=entities.select("id", "type"),
            attributes={},  # worked out from the values, as for a file
            **optional,
        )


def generate(
    entities: int = 300,
    seed: int = 0,
    *,
    overlap: float = 0.8,
    seed_share: float = 0.3,
    vector_width: int | None = None,
) -> Sample:
    """Graphs of `entities` entities each, with ids L0, L1, ... and R0, R1, ... in random order.

    `overlap` is the share of a graph that has a partner, and `seed_share` the share of those links
    given as seeds. With `vector_width`, given vectors stand in for the pictures and a text model.
    """
    if entities < MIN_ENTITIES or not (0 <= overlap <= 1 and 0 <= seed_share <= 1):
        raise InputError(f"A sample needs at least {MIN_ENTITIES} entities, and shares of 0 to 1.")
    rng = np.random.default_rng(seed)
    shared = round(overlap * entities)
    world = invent(2 * entities - shared, rng)
    # Both graphs are likelier to know of a famous thing.
    by_fame = np.argsort(rng.exponential(size=len(world.kinds)) / _coverage(world))
    both, only = rng.permutation(by_fame[:shared]), rng.permutation(by_fame[shared:]).reshape(2, -1)
    accounts = [Account(world, rng.permutation(np.r_[both, only[s]]), s, rng) for s in Side]

    tables = [account.entities() for account in accounts]
    if vector_width is None:
        tables = [t.with_columns(image=a.pictures()) for t, a in zip(tables, accounts, strict=True)]
    else:
        for column, kept in (("text_vector", DESCRIPTIONS_KEPT), ("picture_vector", PICTURES_KEPT)):
            meanings = _meanings(len(world.kinds), vector_width, rng)
            for side, account in enumerate(accounts):
                vectors = account.vectors(meanings, kept).alias(column)
                tables[side] = tables[side].with_columns(vectors)

    links = pl.DataFrame({str(a.side): a.ids.gather(a.rows[both]) for a in accounts})
    given = round(seed_share * shared)
    edges = tuple(account.edges() for account in accounts)
    return Sample(tuple(tables), edges, links[:given], links[given:])


def write(sample: Sample, folder: Path) -> None:
    """Writes left/, right/, seeds.tsv, test_links.tsv, and a notice that all of it is made up."""
    for side in Side:
        home, entities = folder / str(side), sample.entities[side]
        home.mkdir(parents=True, exist_ok=True)
        if "image" in entities:
            (home / "images").mkdir(exist_ok=True)
            for id, picture in entities.select("id", "image").drop_nulls().iter_rows():
                (home / "images" / f"{id}.png").write_bytes(picture)
            paths = pl.when(pl.col("image").is_not_null()).then(pl.format("images/{}.png", "id"))
            entities.with_columns(image=paths).write_csv(home / "entities.csv")
        else:
            entities.write_parquet(home / "entities.parquet")
        sample.edges[side].write_csv(home / "relations.tsv", separator="\t")
    for name, links in (("seeds", sample.seeds), ("test_links", sample.test_links)):
        links.write_csv(folder / f"{name}.tsv", separator="\t", include_header=False)
    (folder / "README.txt").write_text(NOTICE)


def _coverage(world: World) -> Floats:
    """How readily both graphs record each thing: by the edges that point at it."""
    tails = np.concatenate([edges[:, 1] for edges in world.edges])
    return np.sqrt(1 + np.bincount(tails, minlength=len(world.kinds)))


def _meanings(count: int, width: int, rng: np.random.Generator) -> Floats:
    """Vectors of unit variance, mostly a topic's and a little each thing's own."""
    topics = rng.standard_normal((count // THINGS_A_TOPIC, width), np.float32)
    own = rng.standard_normal((count, width), np.float32)
    return 0.96 * topics[rng.integers(len(topics), size=count)] + 0.28 * own
