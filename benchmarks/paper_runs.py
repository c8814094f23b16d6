"""The runs behind each of the paper's tables and figures, and how one is measured."""

import time
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from benchmarks.tasks import Task, make_task, mark, published, tables_of
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

DB, YAGO, EMOJI = "fb15k-db15k", "fb15k-yago15k", "emoji"
PAIRS = (DB, YAGO)
SHARES = (20, 50, 80)
SPLITS = (1, 2, 3)
INTERFERENCE = (5, 10, 15, 20, 25, 30)


@dataclass(frozen=True, order=True)
class Run:
    """`split` chooses the seeds. Unless `changes` say otherwise, it is the training seed too."""

    data: str
    share: int  # percent of the links given as seeds
    split: int = 1
    preset: str = "default"
    changes: str = ""  # as --set takes them, with spaces between
    delete: str = ""  # any of text, pictures and relations
    interfere: str = ""  # neighbours or attributes
    replaced: int = 0  # percent of those

    @property
    def name(self) -> str:
        parts = [self.data, f"{self.share}%", f"split {self.split}", self.preset, self.changes]
        parts += [self.delete and f"without {self.delete}"]
        parts += [self.interfere and f"{self.replaced}% of {self.interfere} replaced"]
        return ", ".join(filter(None, parts))

    @property
    def needs_pictures(self) -> bool:
        return "pictures" in self.delete or "order" in self.changes

    @property
    def settings(self) -> Settings:
        changes = dict(change.split("=") for change in self.changes.split())
        return Settings.of(self.preset, {"matcher": "false", "seed": str(self.split)} | changes)


Runs = list[Run]
"""Repeats of one configuration."""


def _paper(data: str, share: int, changes: str = "") -> Runs:
    splits = SPLITS if share == 20 and not changes else SPLITS[:1]
    return [Run(data, share, split, "paper", changes) for split in splits]


def _emoji(changes: str = "", delete: str = "") -> Runs:
    return [Run(EMOJI, 20, split, changes=changes, delete=delete) for split in SPLITS]


TABLE_1, LITERAL = (
    {data: {share: _paper(data, share, changes) for share in SHARES} for data in PAIRS}
    for changes in ("", "loss=literal")
)

ADDITIONS = {
    name: {data: _paper(data, 20, changes)[:1] for data in PAIRS}
    for name, changes in (
        ("`--preset paper`", ""),
        ("w/o value features (`values=0`)", "values=0"),
        ("w/o anchors (`anchors=false`)", "anchors=false"),
        ("w/o both", "values=0 anchors=false"),
        ("untrained weights", "steps=1 learning_rate=1e-9"),
    )
}

SECOND_TRIES = {
    changes: _paper(DB, 20, changes)
    for changes in ("loss=literal learning_rate=0.001", "values=0 anchors=false steps=240")
}
"""For the two configurations that fall short of the paper."""

# Each of the paper's variants, as (changes, delete).
VARIANTS = {
    "MoAlign": ("", ""),
    "w/o modifiable layer": ("hierarchy=false", ""),
    "w/o modifiable self-attention": ("self_attention=false", ""),
    "repl. multi-head self-attention": ("mask=false", ""),
    "w/o type information": ("types=false", ""),
    "w/o context loss": ("beta=0", ""),
    "w/o text attribute": ("", "text"),
    "w/o image attribute": ("", "pictures"),
}
TABLE_2 = {
    name: {data: [Run(data, 80, changes=changes, delete=delete)] for data in PAIRS}
    | {EMOJI: _emoji(changes, delete)}
    for name, (changes, delete) in VARIANTS.items()
}
RETRAINED = {data: [Run(data, 80, changes=f"seed={seed}") for seed in (2, 3)] for data in PAIRS}
"""The full model again on the same split: how large a difference chance alone makes."""

TABLE_3 = {
    order: {DB: [Run(DB, 80, changes=changes)], EMOJI: _emoji(changes)}
    for order in map("".join, permutations("nvt"))
    for changes in ["" if order == Settings().order else f"order={order}"]
}

DELETIONS = ("", "text", "pictures", "text pictures")
FIGURE_3 = {
    DB: {delete: [Run(DB, 80, delete=delete)] for delete in DELETIONS},
    EMOJI: {delete: _emoji(delete=delete) for delete in DELETIONS},
}

FIGURE_4 = {
    what: {0: [Run(DB, 80)]} | {n: [Run(DB, 80, interfere=what, replaced=n)] for n in INTERFERENCE}
    for what in ("neighbours", "attributes")
}

ALONE = {
    DB: [Run(DB, 20)],
    YAGO: [Run(YAGO, 20)],
    EMOJI: _emoji(),
    f"{EMOJI}, pictures only": _emoji(delete="text relations"),
}

PARTS: dict[str, dict[Any, Any]] = {
    "table1": TABLE_1,
    "literal": LITERAL,
    "additions": {"each": ADDITIONS, "again": SECOND_TRIES},
    "table2": {"variants": TABLE_2, "again": RETRAINED},
    "table3": TABLE_3,
    "figure3": FIGURE_3,
    "figure4": FIGURE_4,
    "alone": ALONE,
}


def folder_of(data: Path, name: str) -> Path:
    """In the MMKG release, a pair's links lie in the folder of its right graph."""
    released = data / name.removeprefix("fb15k-").upper()
    return released if name in PAIRS and released.is_dir() else data / name


@lru_cache(maxsize=1)
def _task(folder: Path, share: int, split: int) -> Task:
    return make_task(folder, share / 100, split)


def has_pictures(folder: Path) -> bool:
    return all(g.pictures.height + g.picture_vectors.height for g in published(folder)[0])


def measure(run: Run, folder: Path, device: str) -> dict[str, Any]:
    """Train, and rank the hidden links. Times run from the graphs to the trained version."""
    task = _task(folder, run.share, run.split)
    if run.delete or run.interfere:
        task = altered(task, run)
    wall, cpu = time.perf_counter(), time.process_time()
    predictor = train(task.graphs, task.seeds, run.settings, device=device)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    marks = mark(predictor, task)
    return {
        "paper": asdict(marks.paper),
        "whole": asdict(marks.whole),
        "seconds": wall,
        "cpu_seconds": cpu,
        "threads": torch.get_num_threads(),
        "device": predictor.version.summary.device,
        "settings": run.settings.model_dump(),
    }


def altered(task: Task, run: Run) -> Task:
    """Every entity stays, even if nothing is left of it, so the same links are asked for."""
    rng, graphs, numbers = np.random.default_rng(run.split), [], []
    for side in Side:
        ids = task.graphs[side].entities["id"]
        tables = _without(task.graphs[side], run.delete.split())
        if run.interfere == "neighbours":
            edges = _scrambled(tables.edges, "tail", ids, run.replaced, rng)
            tables = replace(tables, edges=edges)
        if run.interfere == "attributes":
            others = tables.facts.select(pl.struct("attribute", "text").alias("fact")).to_series()
            facts = _scrambled(tables.facts.select("id", others), "fact", others, run.replaced, rng)
            tables = replace(tables, facts=facts.unnest("fact"))
        graphs.append(build_graph(tables, side))
        numbers.append(graphs[side].numbers(ids))
    seeds, hidden = (
        np.stack([numbers[side][pairs[:, side]] for side in Side], axis=1)
        for pairs in (task.seeds, task.hidden)
    )
    return Task(tuple(graphs), seeds, hidden)


def _without(graph: Graph, kinds: list[str]) -> Tables:
    tables = tables_of(graph, graph.entities["id"], np.ones(len(graph), bool))
    parts = {
        "text": ("facts", "text_vectors"),
        "pictures": ("pictures", "picture_vectors"),
        "relations": ("edges", "types"),
    }
    gone = {part: getattr(Tables(), part) for kind in kinds for part in parts[kind]}
    return replace(tables, entities=graph.entities.select("id"), **gone)


def _scrambled(
    table: pl.DataFrame, column: str, pool: pl.Series, percent: int, rng: np.random.Generator
) -> pl.DataFrame:
    """In `percent` of the rows, `column` is drawn from `pool`."""
    chosen = pl.Series(rng.permutation(table.height) < table.height * percent / 100)
    drawn = pool.gather(rng.integers(len(pool), size=table.height))
    return table.with_columns(pl.when(chosen).then(drawn).otherwise(column).alias(column))
