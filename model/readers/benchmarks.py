"""The folder layouts in which entity-alignment benchmarks are published."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.errors import InputError
from moalign.model.graph.graph import Kind
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side
from moalign.model.readers.attributes import infer_attributes
from moalign.model.readers.build import Tables
from moalign.model.readers.files import Reading, blamed_on, listing
from moalign.model.readers.limits import check_cell

PLAIN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$"

Files = dict[str, Path]  # by lower-case name, without .gz


def is_benchmark(folder: Path) -> bool:
    """OpenEA's layout, or DBP15K's."""
    return not _files(folder).keys().isdisjoint(("rel_triples_1", "attr_triples_1", "triples_1"))


def read_benchmark(folder: Path, side: Side, reading: Reading) -> Tables:
    files, number = _files(folder), side + 1

    def read(stem: str, *columns: str) -> pl.DataFrame:
        return _read_rows(files.get(f"{stem}_{number}"), reading, columns)

    stem = "triples" if f"triples_{number}" in files else "rel_triples"
    # An IRI's tail is shown to people, but it is an id, and so no evidence.
    entities = read("ent_ids", "id", "label")
    labels = [local_name(iri).replace("_", " ") for iri in entities["label"]]
    entities = entities.with_columns(label=pl.Series(labels, dtype=pl.String))
    tables = Tables(entities, read(stem, "head", "relation", "tail"))
    return _with_facts(folder, tables, read("attr_triples", "id", "attribute", "text"), reading)


def is_mmkg(folder: Path) -> bool:
    """One graph's folder in the MMKG release."""
    return any(name.endswith("_entitytriples.txt") for name in _files(folder))


def read_mmkg(folder: Path, reading: Reading) -> Tables:
    files = {name.partition("_")[2]: path for name, path in _files(folder).items()}
    edges = read_loose_triples(files["entitytriples.txt"], reading)
    facts = read_loose_triples(files.get("numericaltriples.txt"), reading)
    # YAGO15K's earlier file of values leaves the namespace out of its ids.
    iris = {id.partition("/resource/")[2]: id for id in pl.concat(edges["head", "tail"]).unique()}
    facts = facts.select(id=pl.col("head").replace(iris), attribute="relation", text="tail")
    tables = _with_facts(folder, Tables(edges=edges), facts, reading)
    index = files.get("imageindex.txt")
    store = next((path for name, path in files.items() if name.endswith(".h5")), None)
    if index and store:
        return replace(tables, picture_vectors=_read_h5(index, store, reading))
    reading.note(folder, "no *_ImageIndex.txt with an .h5 file beside it, so no picture vectors.")
    return tables


def read_loose_triples(path: Path | None, reading: Reading) -> pl.DataFrame:
    """MMKG's lines: three terms, with or without angle brackets and a closing full stop."""
    triples = _read_rows(path, reading, ("head", "relation", "tail"), loose=True)
    return triples.with_columns(pl.all().str.strip_prefix("<").str.replace('^([^"].*)>$', "$1"))


def _files(folder: Path) -> Files:
    return {path.name.lower().removesuffix(".gz"): path for path in listing(folder)}


def _read_rows(
    path: Path | None, reading: Reading, columns: tuple[str, ...], loose: bool = False
) -> pl.DataFrame:
    """Nothing is quoted in these files, and the last column may hold tabs."""
    if path is None:
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    text = reading.text(path)
    text = re.sub("\r\n?", "\n", text) if "\r" in text else text
    lines = pl.read_lines(text.encode())[:, 0]
    check_cell(path, lines.str.len_bytes().to_numpy().max(initial=0))
    if loose:  # DB15K has no space before a literal
        lines = lines.str.replace(r"\s+\.\s*$", "").str.replace(r'^(\S+\s+<[^>]+>)"', '$1 "')
        lines = lines.str.replace_all(r"[ \t]+", "\t")
    cells = lines.str.splitn("\t", len(columns)).struct.rename_fields(list(columns)).struct.unnest()
    cells = cells.select(pl.all().str.strip_chars())
    whole = cells.select(pl.all_horizontal((pl.all() != "").fill_null(False))).to_series()
    short = lines.filter(~whole).str.strip_chars()
    short = short.filter(short != "")
    if len(short) and not whole.any():
        raise InputError(f"{path}: its lines should be {len(columns)} values with tabs between.")
    reading.report(path, f"lines without {len(columns)} values, skipped", short)
    return cells.filter(whole)


def _with_facts(folder: Path, tables: Tables, facts: pl.DataFrame, reading: Reading) -> Tables:
    """Values may be bare, or marked up as in `"1947-04-15"^^<xsd:date>` and `"Paris"@fr`."""
    bare = pl.col("text").str.replace(r'^"(.*)"(\^\^\S+|@[\w-]+)?( \.)?$', "$1")
    facts = facts.with_columns(bare.str.replace_all('\\"', '"', literal=True))
    # YAGO15K writes some dates as 1989.0913.
    dashed = pl.col("text").str.replace(r"^(-?\d{3,4})\.([01]\d)([0-3]\d)$", "$1-$2-$3")
    is_yago_date = pl.col("attribute").str.ends_with("OnDate")
    facts = facts.with_columns(text=pl.when(is_yago_date).then(dashed).otherwise("text"))
    # The MMKG sets hold only numbers, even under names such as `areaCode`.
    plain = facts.group_by("attribute").agg(pl.col("text").str.contains(PLAIN_NUMBER).all())
    kinds: dict[str, Kind] = dict.fromkeys(plain.filter("text")["attribute"], "number")
    return replace(tables, facts=facts, attributes=infer_attributes(folder, facts, reading, kinds))


def _read_h5(index: Path, store: Path, reading: Reading) -> pl.DataFrame:
    import h5py  # slow to import, and seldom needed

    keys = _read_rows(index, reading, ("id", "key"), loose=True)
    with blamed_on(store, OSError, ValueError, TypeError, AttributeError), h5py.File(store) as file:
        held = pl.Series([key in file for key in keys["key"]], dtype=pl.Boolean)
        reading.report(index, f"entries missing from {store.name}", keys["key"].filter(~held))
        keys = keys.filter(held)
        vectors = np.stack([file[key][()].ravel() for key in keys["key"]], dtype=np.float32)
    if not np.isfinite(vectors).all():
        raise InputError(f"{store} holds numbers that are not finite.")
    return keys.select(pl.col("id").str.strip_chars("<>"), vector=pl.Series(vectors))
