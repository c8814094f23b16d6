"""Training, and opening what was trained."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import polars as pl

from moalign.app.cli.downloads import download_pictures as download
from moalign.display import showing
from moalign.frames import Library, Table, as_pairs, as_polars, is_path, library_of
from moalign.index.bundle import check_target
from moalign.model.errors import InputError
from moalign.model.live.model import Model
from moalign.model.live.pipeline import run
from moalign.model.readers.job import check_paths, read_job
from moalign.model.readers.options import ReadOptions, roles_of
from moalign.model.settings import Settings
from moalign.result import Result

Location = str | os.PathLike[str]
Seeds = Table | Location | Iterable[tuple[object, object]] | None
log = logging.getLogger("moalign")


class Options(TypedDict, total=False):
    """Those of `moalign train`. docs/python.md explains them."""

    roles: Mapping[str, str] | None
    types: str | Sequence[str]
    sheet: str | None
    encoding: str | Sequence[str] | None
    decimal_comma: bool | None
    day_first: bool | None
    download_pictures: bool
    preset: str
    settings: Mapping[str, object] | None
    out: Location | None
    device: str
    ray: str | None
    progress: bool


def link(
    left: Table | Location,
    right: Table | Location,
    seeds: Seeds = None,
    *,
    left_edges: Table | Location | None = None,
    right_edges: Table | Location | None = None,
    **options: Unpack[Options],
) -> Result:
    """Find the entities that two tables or graphs share.

    `left`, `right` and the edges are pandas, Polars or Arrow tables, or paths. `seeds` are known
    links. With `out`, the result is saved to that bundle, and learns from the decisions in it.
    The other arguments are the options of `moalign train`.
    """
    edges = {"left_edges": left_edges, "right_edges": right_edges}
    return _trained({"left": left, "right": right}, edges, seeds, **options)


def dedupe(
    table: Table | Location,
    *more_tables: Table | Location,
    seeds: Seeds = None,
    edges: Table | Location | None = None,
    names: Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Find the duplicates within a table or graph, or one set of clusters in several.

    `names` are the sources' in the results, if they are tables in memory: by default `table1`,
    `table2` and so on. Two sources are `left` and `right`. The rest is as in `link`.
    """
    tables = table, *more_tables
    numbered = [f"table{number}" for number in range(1, len(tables) + 1)]
    if names is not None and (len(names) != len(tables) or len(set(names)) < len(names)):
        raise InputError(f"`names` needs a different name for each of the {len(tables)} sources.")
    sources = dict(zip(names or numbered, tables, strict=True))
    return _trained(sources, {"edges": edges}, seeds, **options)


def _trained(
    sources: Mapping[str, Table | Location],
    edges: Mapping[str, Table | Location | None],
    seeds: Seeds,
    *,
    roles: Mapping[str, str] | None = None,
    types: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | Sequence[str] | None = None,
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
    frames: dict[Path, pl.DataFrame] = {}

    def located(given: Table, name: str) -> Path:
        if is_path(given):
            return Path(given).expanduser()
        frames[Path(f"`{name}`")] = (as_pairs if name == "seeds" else as_polars)(given, name)
        return Path(f"`{name}`")

    def if_given(given: Table, name: str) -> Path | None:
        return None if given is None else located(given, name)

    chosen, bundle = Settings.of(preset, settings or {}), if_given(out and Path(out), "out")
    graphs = [located(given, name) for name, given in sources.items()]
    known = if_given(seeds, "seeds")
    files = [if_given(given, name) for name, given in edges.items()]
    options = ReadOptions(
        types=(types,) if isinstance(types, str) else tuple(types),
        roles=roles_of(roles or {}),
        edges=(files[0], files[1] if files[1:] else None),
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
    return Result(Model.of(predictor), bundle, library_of(*sources.values()), notes)


def open(bundle: Location, *, device: str = "auto", tables: Library = "polars") -> Result:
    """The result that was saved there. `tables` is the library that tables come back in."""
    path = Path(bundle).expanduser()
    return Result(Model.open(path, device=device), path, tables)
