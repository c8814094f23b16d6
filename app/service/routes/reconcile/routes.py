"""/reconcile searches the right graph, and /reconcile/left the left one."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Template

from moalign.app.page import files
from moalign.app.page.profile import profile
from moalign.app.service.routes.reconcile import vocabulary
from moalign.app.service.routes.reconcile.matching import named, reconcile
from moalign.app.service.routes.reconcile.protocol import (
    BATCH_SIZE,
    Named,
    Result,
    Suggestions,
    parse_batch,
)
from moalign.app.service.runtime import CurrentAligner, offload
from moalign.model.graph.names import words
from moalign.model.graph.sides import Side

SUGGESTIONS = 10  # that OpenRefine shows at a time
PREVIEW = Template(files.PREVIEW.read_text("utf-8"), autoescape=True)


async def _searched(request: Request) -> Side:
    return Side.LEFT if request.scope["path"].startswith("/reconcile/left") else Side.RIGHT


Searched = Annotated[Side, Depends(_searched)]
Prefix = Annotated[str, Query(max_length=200)]
Cursor = Annotated[int, Query(ge=0, le=1000, description="How many suggestions to skip.")]

service = APIRouter(tags=["OpenRefine"])


@service.get("", response_model=None)
async def manifest(
    request: Request, aligner: CurrentAligner, side: Searched, queries: str | None = None
) -> dict[str, Any]:
    """The service manifest; or, with `queries`, what POST answers."""
    if queries is not None:
        results = await query_batch(aligner, side, queries)
        return {name: result.model_dump(exclude_none=True) for name, result in results.items()}
    root = str(request.base_url).rstrip("/")
    base = root + request.state.reconcile_base + ("/left" if side is Side.LEFT else "")
    return {
        "versions": ["0.2"],
        "name": f"MoAlign ({side} graph)",
        "serviceVersion": version("moalign"),
        "identifierSpace": f"{root}/entities/{side}/",
        "schemaSpace": "http://www.w3.org/2002/07/owl#Thing",
        "defaultTypes": [vocabulary.ANY_TYPE.model_dump(exclude_none=True)],
        "batchSize": BATCH_SIZE,
        "view": {"url": f"{root}/#/entity?graph={side}&id={{{{id}}}}"},
        "preview": {"url": base + "/preview?id={{id}}", "width": 420, "height": 280},
        "suggest": {
            kind: {"service_url": base, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "property", "type")
        },
    }


@service.post("", response_model_exclude_none=True)
async def query_batch(
    aligner: CurrentAligner,
    side: Searched,
    queries: Annotated[str, Form(examples=['{"q0": {"query": "Côte d\'Ivoire"}}'])],
) -> dict[str, Result]:
    """Candidates for a batch of queries, given as JSON in the form field `queries`."""
    return await offload(lambda: reconcile(aligner, side, parse_batch(queries)))


@service.get("/suggest/entity", response_model_exclude_none=True)
async def suggest_entity(
    aligner: CurrentAligner, side: Searched, prefix: Prefix = "", cursor: Cursor = 0
) -> Suggestions:
    """Entities by label or id."""

    def find() -> list[Named]:
        hits = aligner.search(prefix, side, cursor + SUGGESTIONS) if prefix.strip() else []
        return [named(aligner.entity(hit.id, side)) for hit in hits[cursor:]]

    return Suggestions(result=await offload(find))


@service.get("/suggest/property", response_model_exclude_none=True)
async def suggest_property(
    aligner: CurrentAligner, side: Searched, prefix: Prefix = "", cursor: Cursor = 0
) -> Suggestions:
    """The attributes and relations that a query can give as evidence."""
    return _fitting(await offload(vocabulary.properties, aligner.version, side), prefix, cursor)


@service.get("/suggest/type", response_model_exclude_none=True)
async def suggest_type(
    aligner: CurrentAligner, side: Searched, prefix: Prefix = "", cursor: Cursor = 0
) -> Suggestions:
    """The types that a query can ask for."""
    return _fitting(await offload(vocabulary.types, aligner.version, side), prefix, cursor)


@service.get("/preview", response_class=HTMLResponse)
async def preview(
    request: Request, aligner: CurrentAligner, side: Searched, id: str
) -> HTMLResponse:
    """An entity's card, for OpenRefine to show in a frame."""
    settings = request.app.state.settings
    entity = await offload(profile, aligner, id, side)
    return HTMLResponse(
        PREVIEW.render(entity=entity, root=request.base_url.path),
        headers=files.content_policy(framed_by=[*settings.origins, *settings.reconcile_origins]),
    )


def _fitting(options: Sequence[Named], prefix: str, cursor: int) -> Suggestions:
    """Those whose name or description holds the typed words, shortest name first."""
    typed = " ".join(words(prefix))
    found = [
        each
        for each in options
        if each.id == prefix or typed in " ".join(words(f"{each.name} {each.description or ''}"))
    ]
    found.sort(key=lambda each: (typed not in " ".join(words(each.name)), len(each.name)))
    return Suggestions(result=found[cursor : cursor + SUGGESTIONS])


router = APIRouter()
router.include_router(service, prefix="/reconcile")
router.include_router(service, prefix="/reconcile/left", include_in_schema=False)
