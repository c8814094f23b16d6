"""A task for PARIS+: the PARIS aligner, with each seed given to it as a shared label.

The jar is `src/paris.jar` of the repository epfl-dlab/entity-matchers.
"""

import re
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.tasks import Task
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side


def prepare(task: Task, jar: Path, work: Path) -> list[object]:
    """Writes the task to `work`, and gives the command that solves it there."""
    for side in Side:
        _statements(task.graphs[side], side, task.seeds[:, side].tolist()).write_csv(
            work / f"{side}.nt", include_header=False, quote_style="never"
        )
    for folder in ("results", "logs"):
        (work / folder).mkdir()
    paths = {"factstore1": "left.nt", "factstore2": "right.nt", "resultTSV": "results"}
    lines = [f"{key} = {work / name}\n" for key, name in (paths | {"home": "logs"}).items()]
    (work / "paris.ini").write_text("".join(lines))
    return ["java", "-Xmx5g", "-jar", jar, work / "paris.ini"]


def hits_at_1(task: Task, work: Path) -> float:
    """PARIS writes each entity's best match after every iteration."""
    written = [path for path in (work / "results").glob("*_eqv.tsv") if path.stat().st_size]
    last = max(written, key=lambda path: int(path.name.partition("_")[0]))
    found = set(re.findall(r"left\.example/e(\d+)>?\t\S*right\.example/e(\d+)", last.read_text()))
    return float(np.mean([(str(a), str(b)) in found for a, b in task.hidden.tolist()]))


def _statements(graph: Graph, side: Side, seeds: list[int]) -> pl.DataFrame:
    """PARIS matches values exactly, so both graphs' get one spelling. That is not timed."""

    def iri(kind: str, column: str) -> pl.Expr:
        return pl.format(f"<http://{side}.example/{kind}{{}}>", pl.col(column).to_physical())

    spelled = [
        _spelling(graph.attributes[attribute].kind == "date", attribute, text, number)
        for _, attribute, text, number in graph.facts.iter_rows()
    ]
    facts = graph.facts.with_columns(text=pl.Series(spelled, dtype=pl.String))
    edge = pl.format("{} {} {} .", iri("e", "head"), iri("r", "relation"), iri("e", "tail"))
    fact = pl.format('{} {} "{}" .', iri("e", "entity"), iri("a", "attribute"), "text")
    seed = pl.format('{} <EntityMatchers:label> "seed{}x" .', iri("e", "entity"), "index")
    given = pl.DataFrame({"entity": seeds}).with_row_index()
    parts = (graph.edges, edge), (facts, fact), (given, seed)
    return pl.concat(table.select(line=line) for table, line in parts)


def _spelling(is_date: bool, attribute: str, text: str, number: float | None) -> str:
    if number is None:
        return re.sub(r"\W+", " ", text)
    if is_date and "-" in text[1:]:
        return f"d{int(number)}m{int(number % 1 * 12 + 1.05)}"
    if "date" in attribute:  # FB15K writes April 1947 as 1947.33
        return f"d{int(number)}m{round(number % 1 * 12)}"
    return f"n{number:.4g}"
