"""Training, and opening what was trained."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from moalign.app.cli.downloads import download_pictures as download
from moalign.display import showing
from moalign.frames import Library, Table, as_pairs, as_polars, is_path, library_of
from moalign.index.bundle import check_target
from moalign.model.live.model import Model
from moalign.model.live.pipeline import run
from moalign.model.readers.job import check_paths, read_job
from moalign.model.readers.options import ReadOptions, roles_of
from moalign.model.settings import Settings
from moalign.result import Result

Location = str | os.PathLike[str]
log = logging.getLogger("moalign")


def link(
    left: Table | Location,
    right: Table | Location,
    seeds: Table | Location | Iterable[tuple[object, object]] | None = None,
    *,
    left_edges: Table | Location | None = None,
    right_edges: Table | Location | None = None,
    roles: Mapping[str, str] | None = None,
    types: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal_comma: bool | None = None,
    day_first: bool | None = None,
    download_pictures: bool = False,
    preset: str = "default",
    settings: Mapping[str, object] | None = None,
    out: Location | None = None,
    device: str = "auto",
    ray: str | None = None,
    progress: bool = True,
) -> Result:
    """Find the entities that two tables or graphs share.

    `left`, `right` and the edges are pandas, Polars or Arrow tables, or paths. `seeds` are known
    links. With `out`, the result is saved to that bundle, and learns from the decisions in it.
    The other arguments are the options of `moalign train`.
    """
    frames: dict[Path, pl.DataFrame] = {}

    def located(given: Table, name: str) -> Path:
        if is_path(given):
            return Path(given).expanduser()
        frames[Path(f"`{name}`")] = (as_pairs if name == "seeds" else as_polars)(given, name)
        return Path(f"`{name}`")

    def if_given(given: Table, name: str) -> Path | None:
        return None if given is None else located(given, name)

    chosen, bundle = Settings.of(preset, settings or {}), if_given(out and Path(out), "out")
    graphs, known = [located(left, "left"), located(right, "right")], if_given(seeds, "seeds")
    options = ReadOptions(
        types=(types,) if isinstance(types, str) else tuple(types),
        roles=roles_of(roles or {}),
        edges=(if_given(left_edges, "left_edges"), if_given(right_edges, "right_edges")),
        sheet=sheet,
        encoding=encoding,
        decimal_comma=decimal_comma,
        day_first=day_first,
        download=download if download_pictures else None,
        frames=frames,
    )
    if bundle:
        check_target(bundle)
    check_paths(graphs, known, options)
    notes: list[str] = []

    def remark(*texts: str) -> None:
        notes.extend(texts)
        for text in texts:
            log.warning("%s", text)

    job = read_job(graphs, known, options)
    remark(*job.notes)
    with showing(progress) as shown:
        predictor = run(job, chosen, bundle, device=device, ray=ray, progress=shown, remark=remark)
    return Result(Model.of(predictor), bundle, library_of(left, right), notes)


def open(bundle: Location, *, device: str = "auto", tables: Library = "polars") -> Result:
    """The result that was saved there. `tables` is the library that tables come back in."""
    path = Path(bundle).expanduser()
    return Result(Model.open(path, device=device), path, tables)
