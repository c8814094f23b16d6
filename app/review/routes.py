"""The page's files, which hold no data, and the routes that it reads."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from app.export import FORMATS, write_links
from app.review.profile import Comparison, Profile, comparison, profile
from app.service.runtime import CurrentAligner, offload
from model import review
from model.aligner.results import SIDES, GraphName
from model.errors import InputError
from model.graph.graph import categories

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STATIC = Path(__file__).with_name("static")
FILES = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}
CANDIDATES = 10
DECISIONS = 200

page = APIRouter(include_in_schema=False)
router = APIRouter(prefix="/review", include_in_schema=False)


def content_policy(framed_by: Sequence[str] = ()) -> dict[str, str]:
    """Headers under which a page runs only our own files, and cannot turn text into markup."""
    rules = (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        "img-src 'self' data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
        "frame-ancestors " + (" ".join(framed_by) or "'none'"),
    )
    return {"Content-Security-Policy": "; ".join(rules), "Referrer-Policy": "strict-origin"}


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


@router.get("/queue")
async def queue(
    aligner: CurrentAligner, limit: Annotated[int, Query(ge=1)] = 25
) -> list[review.Pair]:
    return await offload(review.queue, aligner, limit)


@router.get("/candidates")
async def candidates(aligner: CurrentAligner, graph: GraphName, id: str) -> list[review.Pair]:
    return await offload(review.candidates, aligner, id, SIDES[graph], CANDIDATES)


@router.get("/decisions")
async def decisions(aligner: CurrentAligner) -> list[review.Pair]:
    return await offload(lambda: list(islice(review.decided(aligner), DECISIONS)))


@router.get("/entity")
async def entity(aligner: CurrentAligner, graph: GraphName, id: str) -> Profile:
    return await offload(profile, aligner, id, SIDES[graph])


@router.get("/pair")
async def pair(aligner: CurrentAligner, left: str, right: str) -> Comparison:
    return await offload(comparison, aligner, left, right)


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


@router.get("/links")
async def links(
    aligner: CurrentAligner,
    format: str = "tsv",
    min_probability: Annotated[float, Query(ge=0, le=1)] = 0,
) -> Response:
    if (chosen := FORMATS.get(format)) is None:
        raise InputError(f"The format must be one of {', '.join(FORMATS)}.", "format")
    content = await offload(lambda: write_links(aligner.links(None, min_probability), format))
    headers = {"Content-Disposition": f'attachment; filename="links{chosen.suffix}"'}
    return Response(content, headers=headers, media_type=chosen.media_type)
