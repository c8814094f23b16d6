"""A trained alignment, to read, question and correct."""

import os
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

import polars as pl

from moalign.app.export.contents import Content, table_of
from moalign.arguments import Row, check_choice, check_count, check_probability, rows_in
from moalign.display import Summary
from moalign.frames import Library, Table, as_id, as_library, id_pairs
from moalign.index.bundle import journal_path
from moalign.index.journal import Journal
from moalign.model.errors import InputError
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.inference.version import UNSAVED
from moalign.model.live.aligner import Aligner
from moalign.model.live.diff import last_changes
from moalign.model.live.model import Model
from moalign.model.live.queue import queue
from moalign.model.live.results import (
    DEFAULT_TOP_K,
    SIDES,
    Alignment,
    Author,
    Cluster,
    Decision,
    Encoding,
    Evaluation,
    GraphName,
    Queue,
    Verdict,
)
from moalign.model.readers.rows import record_from

BATCH = 256  # rows that are encoded together


class Result:
    """Made by `moalign.link`, `moalign.dedupe` and `moalign.open`.

    Once it has a bundle, a decision is on the disk when `decide` returns. Before, `save` keeps it.
    """

    def __init__(
        self, model: Model, bundle: Path | None, tables: Library, notes: Sequence[str] = ()
    ) -> None:
        check_choice("tables", tables, Library)
        self.notes = tuple(notes)
        """All that the readers skipped or guessed."""
        self._library = tables
        if bundle is None:
            bundle = Path(mkdtemp(prefix="moalign-"))
            weakref.finalize(self, rmtree, bundle, ignore_errors=True)
        self._attach(model, bundle)

    @property
    def summary(self) -> Summary:
        return Summary(**vars(self._aligner.version.summary))

    def links(self, top: int | None = None, min_probability: float = 0) -> Table:
        """The accepted links; with `top`, each left entity's best candidates in order."""
        check_count("top", top)
        return self._table("links", top, min_probability)

    def clusters(self, min_probability: float = 0) -> Table:
        """A row for each entity, with its cluster. One that is less sure than that stands alone."""
        return self._table("clusters", None, min_probability)

    def joined(self, min_probability: float = 0) -> Table:
        """Both tables side by side, with the probability. A row without a link stands alone.

        After `dedupe`, it is the rows that were given, with their clusters.
        """
        return self._table("joined", None, min_probability)

    def unmatched(self, min_probability: float = 0) -> Table:
        """The entities of both graphs that have no link."""
        return self._table("unmatched", None, min_probability)

    def embeddings(self) -> Table:
        """Every entity's entity and context embedding."""
        return self._table("embeddings", None, 0)

    def align(
        self,
        id: object,
        graph: GraphName | None = None,
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> Alignment:
        """An entity's counterpart. `graph` is needed only if both graphs have the id."""
        check_count("top_k", top_k)
        return self._current().align(as_id(id), _side_if_given(graph), top_k, explain)

    def align_many(
        self,
        ids: Iterable[object],
        graph: GraphName | None = None,
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Alignment]:
        return [self.align(id, graph, top_k, explain) for id in ids]

    def encode(
        self, row: Row, graph: GraphName = "left", top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Encoding:
        """The vectors and candidates of a row that `graph` could have held. Nothing is stored."""
        return self.encode_many([row], graph, top_k, explain)[0]

    def encode_many(
        self,
        rows: Table | Iterable[Row],
        graph: GraphName = "left",
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Encoding]:
        check_count("top_k", top_k)
        aligner, side = self._current(), _side(graph)
        records = [record_from(row, aligner.version.originals[side].roles) for row in rows_in(rows)]
        return [
            encoding
            for start in range(0, len(records), BATCH)
            for encoding in aligner.encode(side, records[start : start + BATCH], top_k, explain)
        ]

    def evaluate(
        self, pairs: Table | Iterable[tuple[object, object]], complete: bool = False
    ) -> Evaluation:
        """Scores against pairs of a left and a right id that are known to be true.

        They are taken for a sample, unless they are `complete`.
        """
        return self._current().evaluate(id_pairs(pairs), complete)

    def queue(self, limit: int = 25, by: str | None = None) -> Queue:
        """The pairs most worth a verdict. With a reviewer's name, others are not given them."""
        check_count("limit", limit)
        return queue(self._current(), limit, by)

    def decide(
        self,
        left: object,
        right: object,
        verdict: Verdict,
        within: GraphName | None = None,
        *,
        by: str | None = None,
        seen: int | None = None,
    ) -> Decision:
        """Overrule the model on a pair: "same" or "different". `within` is the graph of both.

        A verdict `by` another reviewer stands, unless its revision has been `seen`.
        """
        check_choice("verdict", verdict, Verdict)
        pair = as_id(left), as_id(right), verdict, _side_if_given(within)
        return self._current().decide(*pair, Author(by, seen))

    def undo(
        self,
        left: object,
        right: object,
        within: GraphName | None = None,
        *,
        by: str | None = None,
        seen: int | None = None,
    ) -> None:
        """Leave a pair to the model again."""
        self._current().undo(as_id(left), as_id(right), _side_if_given(within), Author(by, seen))

    def split(self, id: object, graph: GraphName | None = None) -> Cluster:
        """Take an entity out of its cluster."""
        return self._current().split(as_id(id), _side_if_given(graph))

    def merge(
        self,
        id: object,
        other: object,
        graph: GraphName | None = None,
        other_graph: GraphName | None = None,
    ) -> Cluster:
        """Make one cluster of two entities' clusters."""
        sides = _side_if_given(graph), _side_if_given(other_graph)
        return self._current().merge(as_id(id), as_id(other), *sides)

    def diff(self) -> Table:
        """The links and clusters that its bundle's last training changed."""
        if self._aligner.version.id == UNSAVED:
            raise InputError("This result is in no bundle, so there is nothing to compare.")
        return as_library(last_changes(self._bundle), self._library)

    def save(self, bundle: str | os.PathLike[str]) -> None:
        """Write it with its decisions, as a bundle's next version. Later decisions go there too."""
        path, aligner = Path(bundle).expanduser(), self._current()
        model = Model.of(save(aligner.model.predictor, path))
        if path.resolve() != self._bundle:
            journal = Journal(journal_path(path))
            if changes := aligner.journal.after(0, -1)[0]:
                journal.adopt(changes)
            journal.close()
        self._attach(model, path)

    def __repr__(self) -> str:
        return repr(self.summary)

    def _repr_html_(self) -> str:
        return self.summary._repr_html_(self.notes)

    def _attach(self, model: Model, bundle: Path) -> None:
        self._bundle = bundle.resolve()
        self._aligner = Aligner(model, Journal(journal_path(bundle)))
        weakref.finalize(self._aligner, self._aligner.journal.close)

    def _current(self) -> Aligner:
        """With what a service or another notebook has decided meanwhile."""
        self._aligner.refresh()
        return self._aligner

    def _table(self, content: Content, top: int | None, min_probability: float) -> Table:
        check_probability(min_probability)
        table = table_of(self._current(), content, top, min_probability)
        ids = {
            "links": {"left_id": [Side.LEFT], "right_id": [Side.RIGHT]},
            "clusters": {"id": [*Side]},
        }
        for name, sides in ids.get(content, {}).items():
            if len(types := {self._id_type(side) for side in sides}) == 1:
                with suppress(pl.exceptions.PolarsError):  # an added entity's id may be no number
                    table = table.with_columns(table[name].cast(types.pop()))
        return as_library(table, self._library)

    def _id_type(self, side: Side) -> pl.DataType:
        """Ids that were whole numbers come back so, and join with the user's table."""
        original = self._aligner.version.originals[side]
        types = original.rows["row"].struct.schema
        given = (types.get(name) for name, role in original.roles.items() if role == "id")
        return next((dtype for dtype in given if dtype and dtype.is_integer()), pl.String())


def _side(graph: GraphName) -> Side:
    check_choice("graph", graph, GraphName)
    return SIDES[graph]


def _side_if_given(graph: GraphName | None) -> Side | None:
    return None if graph is None else _side(graph)
