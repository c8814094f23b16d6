"""Questions: they change nothing."""

from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Query

from moalign.app.service.batching import Batcher, encode_all
from moalign.app.service.bodies import JsonRoute
from moalign.app.service.errors import Problem, problem_of
from moalign.app.service.runtime import CurrentAligner, offload
from moalign.app.service.schemas import (
    MAX_NAME,
    MAX_TOP_K,
    AlignBatch,
    AlignQuery,
    EncodeBatch,
    EncodeQuery,
    EvaluateQuery,
)
from moalign.model.errors import InputError
from moalign.model.live.results import SIDES, Alignment, Encoding, Evaluation, GraphName, Hit

MAX_OFFSET = 100_000
SUGGESTED = 10  # unknown ids in a batch that get suggestions, each of which scans every id

router = APIRouter(tags=["Alignment"], route_class=JsonRoute)
batcher = Batcher()

Item = TypeVar("Item")


@dataclass(frozen=True)
class Results(Generic[Item]):
    results: list[Item]


@dataclass(frozen=True)
class Failure:
    id: str
    error: Problem


@router.post("/align")
async def align(query: AlignQuery, aligner: CurrentAligner) -> Alignment:
    """Find an entity's counterpart in the other graph."""
    side = SIDES.get(query.graph)
    if query.explain or not aligner.has(query.id, side):
        return await offload(aligner.align, query.id, side, query.top_k, query.explain)
    return aligner.align(query.id, side, query.top_k)  # a lookup, quicker than a change of thread


@router.post("/align/batch")
async def align_batch(query: AlignBatch, aligner: CurrentAligner) -> Results[Alignment | Failure]:
    """Align several entities, in order. An unknown id fails alone."""
    side = SIDES.get(query.graph)

    def align_each() -> list[Alignment | Failure]:
        unknown = [id for id in query.ids if not aligner.has(id, side)]
        unhelped = set(unknown) - set(unknown[:SUGGESTED])
        return [
            Failure(id, Problem(f'"{id}" is unknown.', "id")) if id in unhelped else align_one(id)
            for id in query.ids
        ]

    def align_one(id: str) -> Alignment | Failure:
        try:
            return aligner.align(id, side, query.top_k, query.explain)
        except InputError as error:
            return Failure(id, problem_of(error))

    return Results(await offload(align_each))


@router.post("/encode")
async def encode(query: EncodeQuery, aligner: CurrentAligner) -> Encoding:
    """Get the vectors and candidates of an entity that you describe. Nothing is stored."""
    return await batcher.encode(aligner, query)


@router.post("/encode/batch")
async def encode_batch(query: EncodeBatch, aligner: CurrentAligner) -> Results[Encoding]:
    """Encode several entities, in order."""
    results = []
    for row, outcome in enumerate(await offload(encode_all, aligner, query.entities)):
        if isinstance(outcome, InputError):
            field = ".".join(filter(None, (f"entities.{row}", outcome.field)))
            raise InputError(f"entities.{row}: {outcome}", field)
        results.append(outcome)
    return Results(results)


@router.post("/evaluate")
async def evaluate(query: EvaluateQuery, aligner: CurrentAligner) -> Evaluation:
    """Score the ranking and the links against `[left, right]` pairs that you know to be true."""
    return await offload(aligner.evaluate, query.pairs, query.complete)


@router.get("/search")
async def search(
    aligner: CurrentAligner,
    q: Annotated[str, Query(max_length=MAX_NAME)],
    graph: GraphName | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_TOP_K)] = 10,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
    linked: Annotated[
        bool | None, Query(description="Only those with a match, or without.")
    ] = None,
) -> Results[Hit]:
    """Find entities by any name or id, whatever the case and accents."""
    hits = await offload(aligner.search, q, SIDES.get(graph), offset + limit, linked)
    return Results(hits[offset:])
