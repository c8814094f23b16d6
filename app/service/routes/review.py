"""The review page, and the routes that only it reads."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from moalign.app.export import FORMATS
from moalign.app.page.files import FILES, MEDIA_TYPES, STATIC, content_policy
from moalign.app.page.profile import Comparison, Members, Profile, comparison, profile, side_by_side
from moalign.app.service.runtime import CurrentAligner, offload
from moalign.model.graph.graph import categories
from moalign.model.live import review
from moalign.model.live.results import SIDES, GraphName

CANDIDATES, DECISIONS, CLUSTERS = 10, 100, 50  # that a list on the page holds

page = APIRouter(include_in_schema=False)
router = APIRouter(prefix="/review", include_in_schema=False)


@page.get("/")
def index() -> Response:
    html = (STATIC / "index.html").read_bytes()
    return Response(html, media_type="text/html", headers=content_policy())


@page.get("/static/{name}")
def static_file(name: str) -> Response:
    if (path := FILES.get(name)) is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])


@router.get("/overview")
async def overview(aligner: CurrentAligner) -> review.Overview:
    return await offload(review.overview, aligner)


@router.get("/candidates")
async def candidates(aligner: CurrentAligner, graph: GraphName, id: str) -> list[review.Pair]:
    return await offload(review.candidates, aligner, id, SIDES[graph], CANDIDATES)


@router.get("/decisions")
async def decisions(
    aligner: CurrentAligner,
    q: str = "",
    status: review.Status | None = None,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> review.Page:
    return await offload(review.decided, aligner, q, status, offset, DECISIONS)


@router.get("/entity")
async def entity(aligner: CurrentAligner, graph: GraphName, id: str) -> Profile:
    return await offload(profile, aligner, id, SIDES[graph])


@router.get("/cluster")
async def cluster(aligner: CurrentAligner, graph: GraphName, id: str) -> Members:
    return await offload(side_by_side, aligner, id, SIDES[graph])


@router.get("/clusters")
async def clusters(
    aligner: CurrentAligner, offset: Annotated[int, Query(ge=0, le=2**31)] = 0
) -> list[review.Group]:
    return await offload(review.groups, aligner, offset, CLUSTERS)


@router.get("/sources")
async def sources(aligner: CurrentAligner) -> list[str]:
    return [source.name for source in aligner.version.summary.sources]


@router.get("/pair")
async def pair(
    aligner: CurrentAligner, left: str, right: str, within: GraphName | None = None
) -> Comparison:
    return await offload(comparison, aligner, left, right, SIDES.get(within))


@router.get("/vocabulary")
async def vocabulary(aligner: CurrentAligner, graph: GraphName) -> dict[str, list[str]]:
    known = aligner.version.graphs[SIDES[graph]]
    return {
        "attributes": list(known.attributes),
        "relations": categories(known.edges["relation"]),
        "types": categories(known.types["type"]),
    }


@router.get("/formats")
async def formats() -> list[str]:
    return list(FORMATS)
