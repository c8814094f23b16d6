"""Finds an entity whose id was respelled on its way, and writes any id as an IRI."""

import re
from urllib.parse import quote, unquote

import polars as pl
from pyoxigraph import NamedNode
from xxhash import xxh3_64_hexdigest

from moalign.model.graph.sides import Side

GLOBAL_ID = r"^(https?://|urn:)"
MADE_LENGTH = 12
MADE_ID = rf"^r[0-9a-f]{{{MADE_LENGTH}}}(-\d+)?$"
POOL = "entity"  # in the place of a side
MINTED = "urn:moalign:{side}:"
"""The namespace of the IRIs that stand for ids which are not IRIs themselves."""


def resolve(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Each id as `known` spells it, or null.

    Spreadsheets drop leading zeros, add `.0` or an exponent, and change letter case, and SSSOM
    escapes accents. An unknown id is matched without all that, if only one match is left.
    """
    strangers = ids.filter(~ids.is_in(known.implode())).drop_nulls().unique()
    if strangers.is_empty():
        return ids
    if known.str.contains(MADE_ID).all():  # a file that refers to such rows gives their numbers
        return ids.replace(pl.int_range(1, len(known) + 1, eager=True).cast(pl.String), known)
    known = known.unique()
    unescaped = strangers.str.strip_prefix("'")  # as an export writes what could be a formula
    ids = ids.replace(strangers, unescaped.zip_with(unescaped.is_in(known.implode()), strangers))
    folded = _fold(known)
    clear = folded.is_unique()
    found = _fold(strangers).replace_strict(
        folded.filter(clear), known.filter(clear), default=None, return_dtype=pl.String
    )
    return ids.replace(strangers, found)


def made_ids(table: pl.DataFrame) -> pl.Series:
    """For rows that have no id: a hash of each one's cells, and a count for identical ones."""
    names = sorted(table.columns)
    rows = (repr([cell for cell in row if cell is not None]) for row in table[names].iter_rows())
    hashes = pl.Series("id", [xxh3_64_hexdigest(row.encode())[:MADE_LENGTH] for row in rows])
    count = pl.int_range(1, pl.len() + 1).over("id")
    suffix = pl.when(count > 1).then(pl.format("-{}", count)).otherwise(pl.lit(""))
    return hashes.to_frame().select(pl.format("r{}{}", "id", suffix)).to_series()


def shape(id: str) -> str:
    """`Q42` and `L7` are both `a9`; every IRI has one shape."""
    if "://" in id or id[:1] == "/":
        return "iri"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", id))


def iri_of(id: str, side: Side | None) -> str:
    """The id itself if it is an IRI. Else one is minted, which `id_of` reads back."""
    is_kept = _is_iri(id) or id.startswith(MINTED.format(side=POOL))
    return (
        id if is_kept else MINTED.format(side=POOL if side is None else side) + quote(id, safe="")
    )


def id_of(iri: str) -> str:
    minted = re.match(MINTED.format(side=f"(?:left|right|{POOL})"), iri)
    return unquote(iri[minted.end() :]) if minted else iri


def _is_iri(id: str) -> bool:
    try:
        return bool(re.match(r"\w+://|urn:(?!moalign:)", id) and NamedNode(id))
    except ValueError:
        return False


def _fold(ids: pl.Series) -> pl.Series:
    escaped = ids.str.contains("%", literal=True).arg_true()
    ids = ids.clone().scatter(escaped, [unquote(id) for id in ids.gather(escaped)])
    ids = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars("<>' ")
    written_out = ids.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
    ids = written_out.zip_with(ids.str.contains(r"^\d(\.\d+)?e\+\d+$"), ids)
    return ids.str.replace(r"^0*(\d+?)([.,]0+)?$", "$1")
