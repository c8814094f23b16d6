"""The whole result at once."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from moalign.app.export import FORMATS, FormatName, write
from moalign.app.export.contents import Content, parts_of
from moalign.app.service.runtime import CurrentAligner, offload
from moalign.model.findings import Summary
from moalign.model.graph.sides import Side
from moalign.model.live.results import GRAPH_NAMES, GraphName

CHUNK = 2**20
router = APIRouter(tags=["Results"])


@dataclass(frozen=True)
class Training:
    """The last training run, and what it took each column of the two tables for."""

    version: str
    summary: Summary
    columns: dict[GraphName, dict[str, str]]


@router.get("/summary")
async def summary(aligner: CurrentAligner) -> Training:
    """What the last training found."""
    version = aligner.version
    columns = {GRAPH_NAMES[side]: dict(version.originals[side].roles) for side in Side}
    return Training(version.id, version.summary, columns)


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {format.media_type: {} for format in FORMATS.values()}}},
)
async def export(
    aligner: CurrentAligner,
    content: Content = "links",
    format: FormatName = "tsv",
    top: Annotated[int | None, Query(ge=1, le=2**20, description="Candidates, not links.")] = None,
    min_probability: Annotated[float, Query(ge=0, le=1)] = 0,
) -> Response:
    """A file, as `moalign export` writes it."""

    def written() -> IO[bytes]:
        parts = parts_of(aligner, content, top, min_probability)
        return write(parts, content, format, top, aligner.version.pool is not None)

    file = await offload(written)
    headers = {
        "Content-Disposition": f'attachment; filename="{content}{FORMATS[format].suffix}"',
        "Content-Length": str(file.seek(0, io.SEEK_END)),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=FORMATS[format].media_type)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK):
            yield chunk
