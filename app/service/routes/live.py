"""Entities and decisions. A write is on the disk, and seen by every worker, before its reply."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from moalign.app.service.bodies import JsonRoute
from moalign.app.service.routes.alignment import Results
from moalign.app.service.runtime import CurrentAligner, offload, write
from moalign.app.service.schemas import (
    MAX_IDS,
    MAX_NAME,
    Merge,
    NewDecision,
    NewEntity,
    Reversal,
    Reviewer,
    Revision,
    Split,
)
from moalign.model.live.queue import queue
from moalign.model.live.results import (
    SIDES,
    Addition,
    Author,
    Cluster,
    Decision,
    Entity,
    GraphName,
    Queue,
    Verdict,
)

router = APIRouter(tags=["Live changes"], route_class=JsonRoute)

Id = Annotated[str, Query(min_length=1, max_length=MAX_NAME)]


@dataclass(frozen=True)
class Decisions:
    """`total` counts all that fit."""

    results: list[Decision]
    total: int


@router.post("/entities")
async def add_entity(query: NewEntity, aligner: CurrentAligner) -> Addition:
    """Add an entity, or replace the one with its id. It takes a partner only if that is free."""
    side = SIDES[query.graph]
    return await write(
        lambda: aligner.add(side, query.id, query.record(), query.top_k, query.explain)
    )


@router.get("/entities")
async def get_entity(aligner: CurrentAligner, id: Id, graph: GraphName | None = None) -> Entity:
    """Get all that is known of an entity."""
    return await offload(aligner.entity, id, SIDES.get(graph))


@router.delete("/entities", status_code=204)
async def remove_entity(aligner: CurrentAligner, id: Id, graph: GraphName | None = None) -> None:
    """Remove an entity, which frees its partner."""
    await write(aligner.remove, id, SIDES.get(graph))


@router.post("/clusters/split")
async def split_cluster(query: Split, aligner: CurrentAligner) -> Cluster:
    """Take an entity out of its cluster, by deciding that it differs from the other members."""
    return await write(aligner.split, query.id, SIDES.get(query.graph), query.author())


@router.post("/clusters/merge")
async def merge_clusters(query: Merge, aligner: CurrentAligner) -> Cluster:
    """Make one cluster of two entities' clusters. Decisions that part them are undone."""
    sides = SIDES.get(query.graph), SIDES.get(query.other_graph)
    return await write(aligner.merge, query.id, query.other, *sides, query.author())


@router.get("/queue")
async def get_queue(
    aligner: CurrentAligner,
    limit: Annotated[int, Query(ge=1, le=MAX_IDS)] = 25,
    by: Reviewer | None = None,
) -> Queue:
    """Get the pairs most worth a verdict. With `by`, other reviewers are not given them."""
    return await offload(queue, aligner, limit, by)


@router.post("/decisions")
async def decide(query: NewDecision, aligner: CurrentAligner) -> Decision:
    """Overrule the model on a pair. Another's verdict stands, unless you have `seen` it."""
    pair = query.left, query.right, query.verdict, SIDES.get(query.within)
    return await write(aligner.decide, *pair, query.author())


@router.get("/decisions")
async def list_decisions(
    aligner: CurrentAligner,
    limit: Annotated[int, Query(ge=1, le=MAX_IDS)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
    verdict: Verdict | None = None,
    by: Reviewer | None = None,
) -> Decisions:
    """List the decisions that were not undone, newest first."""
    found = await offload(aligner.decisions)
    found = [each for each in found if verdict in (None, each.verdict) and by in (None, each.by)]
    return Decisions(found[offset : offset + limit], len(found))


@router.delete("/decisions", status_code=204)
async def undo_decision(
    aligner: CurrentAligner,
    response: Response,
    left: Id,
    right: Id,
    within: GraphName | None = None,
    by: Reviewer | None = None,
    seen: Revision | None = None,
) -> None:
    """Leave a pair to the model again. The header `Revision` names this change."""
    revision = await write(aligner.undo, left, right, SIDES.get(within), Author(by, seen))
    response.headers["Revision"] = str(revision)


@router.post("/decisions/revert")
async def revert_decision(query: Reversal, aligner: CurrentAligner) -> Results[Decision]:
    """Take back a change of your own. Gives the verdict that it had replaced, if any."""
    return Results(await write(aligner.revert, query.revision, query.by))
