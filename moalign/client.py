"""The questions of a Result, asked of a running service."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Self, TypeVar

import httpx
import orjson
import polars as pl
from pydantic import TypeAdapter

from moalign.app.service.schemas import MAX_ENTITIES, MAX_IDS
from moalign.arguments import Row, check_choice, rows_in
from moalign.display import Summary
from moalign.frames import Library, Table, as_id, as_library, id_pairs
from moalign.index.errors import MoAlignError
from moalign.model.errors import InputError
from moalign.model.graph.record import Record
from moalign.model.live.errors import ConflictError, NotFoundError
from moalign.model.live.results import (
    DEFAULT_TOP_K,
    Alignment,
    Cluster,
    Decision,
    Encoding,
    Evaluation,
    GraphName,
    Queue,
    Verdict,
)
from moalign.model.readers.rows import record_from

BATCH_BYTES = 4 * 2**20  # well under the service's limit on a body, and under most proxies'
T = TypeVar("T")
_adapter = cache(TypeAdapter)


class ServiceError(MoAlignError):
    """The service cannot be reached, refuses the key, or is overloaded."""


class Client:
    """`tables` is the library that tables come back in, and `timeout` is in seconds."""

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        tables: Library = "polars",
        timeout: float = 120,
    ) -> None:
        check_choice("tables", tables, Library)
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)
        self._library = tables
        self._roles: dict[str, dict[str, str]] = {}

    @property
    def summary(self) -> Summary:
        return _typed(Summary, self._ask("GET", "/summary").json()["summary"])

    def links(self, top: int | None = None, min_probability: float = 0) -> Table:
        return self._table("links", top=top, min_probability=min_probability)

    def clusters(self, min_probability: float = 0) -> Table:
        return self._table("clusters", min_probability=min_probability)

    def joined(self, min_probability: float = 0) -> Table:
        return self._table("joined", min_probability=min_probability)

    def unmatched(self, min_probability: float = 0) -> Table:
        return self._table("unmatched", min_probability=min_probability)

    def embeddings(self) -> Table:
        return self._table("embeddings")

    def align(
        self,
        id: object,
        graph: GraphName | None = None,
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> Alignment:
        query = {"id": as_id(id), "graph": graph, "top_k": top_k, "explain": explain}
        return _typed(Alignment, self._post("/align", query))

    def align_many(
        self,
        ids: Iterable[object],
        graph: GraphName | None = None,
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Alignment]:
        """In as many requests as it takes."""
        options, found = {"graph": graph, "top_k": top_k, "explain": explain}, []
        for batch in _batches([as_id(id) for id in ids], MAX_IDS):
            for result in self._post("/align/batch", {"ids": batch, **options})["results"]:
                if problem := result.get("error"):
                    raise _error(404 if problem["field"] == "id" else 422, problem)
                found.append(_typed(Alignment, result))
        return found

    def encode(
        self, row: Row, graph: GraphName = "left", top_k: int = DEFAULT_TOP_K, explain: bool = False
    ) -> Encoding:
        return _typed(Encoding, self._post("/encode", self._described(row, graph, top_k, explain)))

    def encode_many(
        self,
        rows: Table | Iterable[Row],
        graph: GraphName = "left",
        top_k: int = DEFAULT_TOP_K,
        explain: bool = False,
    ) -> list[Encoding]:
        """In as many requests as it takes."""
        entities = (self._described(row, graph, top_k, explain) for row in rows_in(rows))
        return [
            _typed(Encoding, result)
            for batch in _batches(entities, MAX_ENTITIES)
            for result in self._post("/encode/batch", {"entities": batch})["results"]
        ]

    def evaluate(
        self, pairs: Table | Iterable[tuple[object, object]], complete: bool = False
    ) -> Evaluation:
        query = {"pairs": id_pairs(pairs), "complete": complete}
        return _typed(Evaluation, self._post("/evaluate", query))

    def queue(self, limit: int = 25, by: str | None = None) -> Queue:
        return _typed(Queue, self._ask("GET", "/queue", params=_given(limit=limit, by=by)).json())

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
        pair = _given(left=as_id(left), right=as_id(right), within=within, by=by, seen=seen)
        return _typed(Decision, self._post("/decisions", pair | {"verdict": verdict}))

    def undo(
        self,
        left: object,
        right: object,
        within: GraphName | None = None,
        *,
        by: str | None = None,
        seen: int | None = None,
    ) -> None:
        pair = _given(left=as_id(left), right=as_id(right), within=within, by=by, seen=seen)
        self._ask("DELETE", "/decisions", params=pair)

    def split(self, id: object, graph: GraphName | None = None) -> Cluster:
        return _typed(Cluster, self._post("/clusters/split", {"id": as_id(id), "graph": graph}))

    def merge(
        self,
        id: object,
        other: object,
        graph: GraphName | None = None,
        other_graph: GraphName | None = None,
    ) -> Cluster:
        query = {"id": as_id(id), "other": as_id(other), "graph": graph, "other_graph": other_graph}
        return _typed(Cluster, self._post("/clusters/merge", query))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _described(self, row: Row, graph: GraphName, top_k: int, explain: bool) -> dict[str, Any]:
        check_choice("graph", graph, GraphName)
        self._roles = self._roles or self._ask("GET", "/summary").json()["columns"]
        options = {"graph": graph, "top_k": top_k, "explain": explain}
        return options | _body(record_from(row, self._roles[graph]))

    def _table(self, content: str, **options: float | None) -> Table:
        reply = self._ask(
            "GET", "/export", params=_given(content=content, format="parquet", **options)
        )
        return as_library(pl.read_parquet(reply.content), self._library)

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        return orjson.loads(self._ask("POST", path, json=body).content)

    def _ask(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **request)
        except httpx.HTTPError as error:
            raise ServiceError(
                f"No service answers at `url` {self._http.base_url}: {error}"
            ) from error
        if reply.is_success:
            return reply
        is_ours = reply.headers.get("content-type") == "application/json"
        raise _error(
            reply.status_code, reply.json() if is_ours else {"detail": reply.reason_phrase}
        )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _typed(kind: type[T], reply: object) -> T:
    typed: T = _adapter(kind).validate_python(reply)  # type: ignore[arg-type]
    return typed


def _error(status: int, problem: dict[str, Any]) -> MoAlignError:
    detail, field = str(problem.get("detail")), problem.get("field")
    if status == httpx.codes.NOT_FOUND:
        error = NotFoundError(detail, field)
        error.suggestions = tuple(problem.get("suggestions", ()))  # the detail names them already
        return error
    if status == httpx.codes.CONFLICT:
        return ConflictError(detail, [_typed(Decision, each) for each in problem["decisions"]])
    if status == httpx.codes.UNPROCESSABLE_ENTITY:
        return InputError(detail, field)
    if status == httpx.codes.UNAUTHORIZED:
        return ServiceError("The service wants a key, and `api_key` is missing or wrong.")
    return ServiceError(f"The service answered {status}: {detail}")


def _body(record: Record) -> dict[str, Any]:
    return {
        "text": record.text,
        "attributes": dict(record.attributes),
        "type": list(record.types),
        "neighbors": [vars(neighbour) for neighbour in record.neighbours],
        "image": [b64encode(picture).decode() for picture in record.pictures],
        "image_vector": record.picture_vector,
        "text_vector": record.text_vector,
    }


def _batches(items: Iterable[T], most: int) -> Iterator[Sequence[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        own = len(orjson.dumps(item))
        if batch and (len(batch) == most or size + own > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += own
    if batch:
        yield batch
