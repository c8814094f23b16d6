"""From the paths that a user gives to two Graphs, or to one that pools them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from moalign.index.disk import on_disk
from moalign.model.compute.arrays import Ints
from moalign.model.errors import InputError, argument
from moalign.model.graph.graph import Graph
from moalign.model.graph.original import Original
from moalign.model.graph.pool import Pool
from moalign.model.graph.sides import Side
from moalign.model.readers import benchmarks
from moalign.model.readers.build import Tables, build_graph, tables_of
from moalign.model.readers.columns import find_header
from moalign.model.readers.edges import as_triples, read_edges, read_triples
from moalign.model.readers.entities import read_entities
from moalign.model.readers.files import Reading, examples, listing, stem_and_format
from moalign.model.readers.ids import GLOBAL_ID
from moalign.model.readers.options import DEFAULTS, ReadOptions, Role
from moalign.model.readers.pictures import find_pictures, named_after_ids
from moalign.model.readers.pooling import pooled, shared_iris, source_names
from moalign.model.readers.rdf import read_rdf
from moalign.model.readers.statements import syntax_of
from moalign.model.readers.tables import EDGE_NAMES, ENTITY_NAMES, TABLE_FORMATS, read_table

MOST_NAMED = 20  # columns, in a message


@dataclass(frozen=True)
class Source:
    """One side, and what was made of its files."""

    graph: Graph
    notes: tuple[str, ...]
    hashes: Mapping[str, str]
    roles: Mapping[str, Role]
    rows: pl.DataFrame


@dataclass(frozen=True)
class Inputs:
    graphs: tuple[Graph, Graph]
    originals: tuple[Original, ...]
    notes: tuple[str, ...]
    """All that was skipped or guessed."""
    hashes: Mapping[str, str]
    """The SHA-256 of each file's content."""
    anchors: Ints
    """[n, 2]: the entities whose IRI is in both graphs."""
    titles: tuple[str, ...]
    """Each source's file, by a name that says nothing of this machine."""
    pool: Pool | None = None
    """Unless there are two sources. Then the right graph is the left one."""


def read_graphs(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> Inputs:
    """Reads any number of sources, or one folder that holds two."""
    if not paths:
        raise InputError("Give at least one graph or table.")
    places = locate_sides(paths, options) or paths
    return inputs_of(places, read_sources(places, options))


def inputs_of(places: Sequence[Path], read: Sequence[Source]) -> Inputs:
    sources: list[tuple[Path, Source]] = []
    repeated = []
    for path, source in zip(places, read, strict=True):
        if any(_is_same(source.graph, kept.graph) for _, kept in sources):
            repeated.append(f"{path} repeats another source, ids and all, so it is read only once.")
        else:
            sources.append((path, source))
    if len(sources) != 2:
        return _pooled(sources, repeated)
    (_, left), (_, right) = sources
    titles = tuple(source_names([path for path, _ in sources]))
    graphs = left.graph, right.graph
    ids = graphs[0].entities["id"]
    partners = graphs[1].numbers(shared := ids.filter(ids.str.contains(GLOBAL_ID)))
    anchors = np.stack([graphs[0].numbers(shared), partners], 1)[partners >= 0]
    notes = (*left.notes, *right.notes, *repeated)
    if len(anchors):
        notes += (f"{len(anchors):,} IRIs are in both graphs, and are taken as linked.",)
    originals = tuple(Original(side.roles, side.rows) for side in (left, right))
    return Inputs(graphs, originals, notes, {**left.hashes, **right.hashes}, anchors, titles)


def _is_same(one: Graph, other: Graph) -> bool:
    """The same ids with the same content: to link them would only link each to itself."""
    if any(getattr(one, name).height != getattr(other, name).height for name in one.blanks):
        return False
    mine, theirs = (tables_of(graph, graph.entities["id"]) for graph in (one, other))

    def rows(tables: Tables, name: str) -> pl.Series:
        return pl.DataFrame.hash_rows(getattr(tables, name).drop("path", strict=False)).sort()

    return all(rows(mine, name).equals(rows(theirs, name)) for name in one.blanks)


def _pooled(given: Sequence[tuple[Path, Source]], notes: list[str]) -> Inputs:
    names, sources = source_names([path for path, _ in given]), [source for _, source in given]
    originals = [Original(source.roles, source.rows) for source in sources]
    graph, original, pool = pooled(names, [source.graph for source in sources], originals)
    notes = [*(note for source in sources for note in source.notes), *notes]
    if len(anchors := shared_iris(graph, pool)):
        notes.append(f"{len(anchors):,} IRIs are in several sources, and are taken as linked.")
    if (qualified := pool.members.filter(pl.col("id") != pl.col("own_id"))["id"]).len():
        notes.append(
            f'The sources have ids in common, so ids are written as "{qualified.min()!s}".'
        )
    hashes = {
        f"{name}/{file.partition('/')[2]}": digest
        for name, source in zip(names, sources, strict=True)
        for file, digest in source.hashes.items()
    }
    return Inputs(
        (graph, graph), (original, original), tuple(notes), hashes, anchors, pool.sources, pool
    )


def locate_sides(
    paths: Sequence[Path], options: ReadOptions = DEFAULTS
) -> tuple[Path, Path] | None:
    """Where the left and the right graph are, if `paths` hold two."""
    for path in paths:
        if path not in options.frames and not path.exists():
            raise InputError(f"{path} does not exist.")
    if len(paths) == 2:
        return paths[0], paths[1]
    if len(paths) != 1 or not paths[0].is_dir():
        return None
    if benchmarks.is_benchmark(paths[0]):
        return paths[0], paths[0]
    inside = {stem_and_format(path)[0]: path for path in reversed(listing(paths[0]))}
    if "left" in inside and "right" in inside:
        return inside["left"], inside["right"]
    if lone := inside.get("left") or inside.get("right"):
        raise InputError(
            f"{paths[0]} has {lone.name} and not the other graph. Give both, or name {lone} "
            "itself to find the duplicates in it."
        )
    return None


def read_sources(paths: Sequence[Path], options: ReadOptions) -> list[Source]:
    """Of two paths, the first is the left graph. Any other number are known by their names."""
    names = [*map(str, Side)] if len(paths) == 2 else source_names(paths)
    if any(options.edges[len(paths) :]) or (len(paths) > 2 and any(options.edges)):
        raise InputError(
            "A file of right edges needs two graphs. Of three or more, give each as a folder that "
            "holds its entities and its relations."
        )
    sides = Side if len(paths) == 2 else [Side.LEFT] * len(paths)
    sources = [
        _read_source(path, side, options.for_source(name))
        for path, side, name in zip(paths, sides, names, strict=True)
    ]
    _check_options(dict(zip(names, sources, strict=True)), sides, options)
    return sources


def _read_source(path: Path, side: Side, options: ReadOptions) -> Source:
    reading = Reading(options, side)
    if path in options.frames or not path.is_dir():
        tables = _read_file(path, reading)
    elif benchmarks.is_benchmark(path):
        tables = benchmarks.read_benchmark(path, side, reading)
    elif benchmarks.is_mmkg(path):
        tables = benchmarks.read_mmkg(path, reading)
    else:
        tables = _read_folder(path, reading)
    if edges := options.edges[side]:
        tables = _with_edges(tables, edges, reading)
    skipped = [name for name in tables.attributes if options.role(side, name) == "skip"]
    reading.roles |= dict.fromkeys(skipped, "skip")
    tables = replace(tables, facts=tables.facts.filter(~pl.col("attribute").is_in(skipped)))
    graph = build_graph(tables, side)
    if not len(graph):
        raise InputError(f"{path} holds no entities.")
    valued = [name for name, how in graph.attributes.items() if how.is_value]
    unread = graph.facts.filter(pl.col("attribute").is_in(valued), pl.col("number").is_null())
    reading.report(path, "values among numbers or dates that stay text", unread["text"].sort())
    graph, rows = on_disk(_limited_to_types(path, graph, reading)), on_disk(reading.rows)
    return Source(graph, tuple(reading.notes), reading.hashes, reading.roles, rows)


def _read_file(path: Path, reading: Reading) -> Tables:
    if syntax_of(path):
        return read_rdf([path], reading)
    table = read_table(path, reading, find_header)
    if (triples := as_triples(table)) is not None:
        return read_triples(path, triples, reading)
    return read_entities(path, table, reading)


def _read_folder(folder: Path, reading: Reading) -> Tables:
    files = [path for path in listing(folder) if path.is_file()]
    rdf = [path for path in files if syntax_of(path)]
    tabular = [p for p in files if stem_and_format(p)[1] in TABLE_FORMATS and p not in rdf]
    edges = [path for path in tabular if stem_and_format(path)[0] in EDGE_NAMES]
    others = [path for path in tabular if path not in edges]
    main = [path for path in others if stem_and_format(path)[0] in ENTITY_NAMES]
    main = main or rdf or [path for path in others if stem_and_format(path)[1] != "txt"]
    if not (main or edges) or (len(main) > 1 and main != rdf):
        raise InputError(
            f"{folder} should hold one table named entities (and, if you have them, edges in one "
            "named relations), or RDF files. "
            f"It holds {examples([path.name for path in files]) or 'no file'}."
        )
    unread = [path.name for path in tabular + rdf if path not in main + edges]
    reading.report(folder, "files that were not read", unread)
    if not main:
        tables = Tables()
    elif main == rdf:
        tables = read_rdf(rdf, reading)
    else:
        tables = read_entities(main[0], read_table(main[0], reading, find_header), reading)
    for path in edges:
        tables = _with_edges(tables, path, reading)
    if main and not {"picture", "skip"} & set(reading.roles.values()):
        references = named_after_ids(folder, tables.entities["id"])
        pictures = [tables.pictures, find_pictures(main[0], references, reading)]
        tables = replace(tables, pictures=pl.concat(pictures, how="diagonal"))
    return tables


def _with_edges(tables: Tables, path: Path, reading: Reading) -> Tables:
    edges = read_edges(path, tables.entities["id"], reading)
    return replace(tables, edges=pl.concat([tables.edges, edges]))


def _limited_to_types(path: Path, graph: Graph, reading: Reading) -> Graph:
    if not (wanted := reading.options.types):
        return graph
    if graph.types.is_empty():
        reading.note(path, f"it has no types, so {argument('types')} leaves out no entity.")
        return graph
    chosen = [name for given in wanted for name in graph.types_named(given)]
    if not chosen:
        counts = graph.types["type"].value_counts().sort("count", "type", descending=True)
        raise InputError(
            f"{path} has no entity of type {examples(wanted)}. Its commonest types are "
            f"{examples(counts['type'].to_list(), 8)}. "
            f"If the graphs' names for it differ, give both in {argument('types')}."
        )
    members = graph.types.filter(pl.col("type").is_in(chosen))["entity"]
    alignable = pl.int_range(pl.len(), dtype=pl.Int32).is_in(members.implode())
    return replace(graph, entities=graph.entities.with_columns(alignable=alignable))


def _check_options(
    sources: Mapping[str, Source], sides: Iterable[Side], options: ReadOptions
) -> None:
    """A misspelt name must not pass as if it had been obeyed."""
    known = [*sources, "seeds"]
    for given in options.encodings:
        if ":" in given and given.rpartition(":")[0].lower() not in map(str.lower, known):
            raise InputError(f'{argument("encoding")}: "{given}" names none of {", ".join(known)}.')
    for given in options.types:
        if not any(source.graph.types_named(given) for source in sources.values()):
            raise InputError(f'{argument("types")}: no entity has the type "{given}".')
    columns = [
        (name, side, column)
        for (name, source), side in zip(sources.items(), sides, strict=True)
        for column in (*source.roles, *source.graph.attributes)
    ]
    for key, role in options.roles.items():
        alone = {name: ReadOptions(roles={key: role}).for_source(name) for name in sources}
        if not any(alone[name].role(side, column) for name, side, column in columns):
            named = examples([column for _, _, column in columns], MOST_NAMED)
            raise InputError(f'{argument("roles")}: there is no column "{key}", only {named}.')
