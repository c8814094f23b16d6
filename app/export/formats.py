"""The export formats, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

import polars as pl

from moalign.app.export import mappings, tables
from moalign.app.export.contents import Written
from moalign.app.export.tables import Parts
from moalign.model.errors import InputError


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    write: Callable[[Parts, IO[bytes]], object]
    any_table: bool = True  # else it can only hold links
    binary: bool = False


def _whole(encode: Callable[[pl.DataFrame], bytes]) -> Callable[[Parts, IO[bytes]], object]:
    return lambda parts, file: file.write(encode(pl.concat(parts)))


FormatName = Literal["tsv", "csv", "xlsx", "parquet", "nt", "sssom", "oaei"]
IN_MEMORY = 64 * 2**20  # bytes of a file: a larger one goes to the temporary folder
DECIMALS = 6  # that single precision holds
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMATS = {
    "tsv": Format(".tsv", "text/tab-separated-values", tables.tsv),
    "csv": Format(".csv", "text/csv", tables.csv),
    "xlsx": Format(".xlsx", XLSX, _whole(tables.xlsx), binary=True),
    "parquet": Format(".parquet", "application/vnd.apache.parquet", tables.parquet, binary=True),
    "nt": Format(".nt", "application/n-triples", _whole(mappings.same_as), any_table=False),
    "sssom": Format(
        ".sssom.tsv", "text/tab-separated-values", _whole(mappings.sssom), any_table=False
    ),
    "oaei": Format(".rdf", "application/rdf+xml", _whole(mappings.alignment), any_table=False),
}
SYNONYMS = {"": "tsv", "txt": "tsv", "tab": "tsv", "ttl": "nt", "xml": "rdf"}


def format_for(path: Path) -> str | None:
    """The name of the format that a file's name asks for; None if it asks for one that we lack."""
    plain = Path(path.name.lower().removesuffix(".gz"))
    name = f"{plain.stem}.{SYNONYMS.get(plain.suffix[1:], plain.suffix[1:])}"
    fitting = [key for key, format in FORMATS.items() if name.endswith(format.suffix)]
    return max(fitting, key=lambda key: len(FORMATS[key].suffix), default=None)


def check(content: Written, name: str, top: int | None = None) -> None:
    """Raise unless the format can hold that."""
    if content != "links" and not FORMATS[name].any_table:
        others = ", ".join(key for key, format in FORMATS.items() if format.any_table)
        raise InputError(f"The {name} format can only hold links. Use one of {others}.", "format")
    if top and name == "nt":
        raise InputError(
            "owl:sameAs would state every candidate as a fact. Use sssom or tsv.", "top"
        )


def write(
    parts: Parts,
    content: Written,
    name: str,
    top: int | None = None,
    is_pooled: bool = False,
) -> IO[bytes]:
    """A whole file to read and close, so that an error never leaves half of one.

    `parts` are what `parts_of` gave for that content.
    """
    check(content, name, top)
    if is_pooled and not FORMATS[name].any_table:
        parts = map(mappings.in_one_namespace, parts)
    scores = pl.selectors.by_name("probability", "similarity", require_all=False)
    rounded = (part.with_columns(scores.cast(pl.Float64).round(DECIMALS)) for part in parts)
    file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
    FORMATS[name].write(rounded, file)
    file.seek(0)
    return file
