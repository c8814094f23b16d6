"""The export formats, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from app.export import mappings, tables
from model.errors import InputError
from model.graph.files import stem_and_format


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    write: Callable[[pl.DataFrame], bytes]
    any_table: bool = True  # else it can only hold links
    binary: bool = False


XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "tsv": Format(".tsv", "text/tab-separated-values", tables.tsv),
    "csv": Format(".csv", "text/csv", tables.csv),
    "xlsx": Format(".xlsx", XLSX, tables.xlsx, binary=True),
    "parquet": Format(".parquet", "application/vnd.apache.parquet", tables.parquet, binary=True),
    "nt": Format(".nt", "application/n-triples", mappings.same_as, any_table=False),
    "sssom": Format(".sssom.tsv", "text/tab-separated-values", mappings.sssom, any_table=False),
    "oaei": Format(".rdf", "application/rdf+xml", mappings.alignment, any_table=False),
}
SYNONYMS = {"": "tsv", "txt": "tsv", "tab": "tsv", "ttl": "nt", "xml": "rdf"}


def format_for(path: Path) -> str | None:
    """The name of the format that a file's name asks for; None if it asks for one that we lack."""
    stem, suffix = stem_and_format(path)
    name = f"{stem}.{SYNONYMS.get(suffix, suffix)}"
    fitting = [key for key, format in FORMATS.items() if name.endswith(format.suffix)]
    return max(fitting, key=lambda key: len(FORMATS[key].suffix), default=None)


def write_links(links: pl.DataFrame, name: str) -> bytes:
    """`links` is what `Aligner.links` gives."""
    rounded = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(6)
    return FORMATS[name].write(links.with_columns(rounded))


def write_table(table: pl.DataFrame, name: str) -> bytes:
    """Any other table, such as one of entities."""
    if not FORMATS[name].any_table:
        others = ", ".join(key for key, format in FORMATS.items() if format.any_table)
        raise InputError(f"The {name} format can only hold links. Use one of {others}.")
    return FORMATS[name].write(table)
