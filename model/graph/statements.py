"""Streams a file in any RDF syntax into a table of statements. Nothing is ever fetched."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from model.graph import limits
from model.graph.files import Reading, blamed_on, stem_and_format

SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "jsonld": RdfFormat.JSON_LD,
    **dict.fromkeys(("rdf", "owl", "xml"), RdfFormat.RDF_XML),
}
COLUMNS = dict.fromkeys(("subject", "predicate", "object", "tag"), pl.String)
BATCH = 100_000
# The one remote context in wide use says little more than this.
SCHEMA_ORG = rb'("@context"\s*:\s*\[?\s*)"https?://schema\.org/?"'
SCHEMA_ORG_INLINE = rb'\1{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'


def syntax_of(path: Path) -> RdfFormat | None:
    """None for a file that is not RDF."""
    suffix = stem_and_format(path)[1]
    if suffix == "json" and re.search(
        rb'"@(context|graph|id)"\s*:', next(Reading().chunks(path), b"")
    ):
        return RdfFormat.JSON_LD
    return SYNTAXES.get(suffix)


def read_statements(
    path: Path, reading: Reading, syntax: RdfFormat | None = None, blank_prefix: str = "_:"
) -> pl.DataFrame:
    """`tag` is null where the object is a node, else a literal's `@language` or its datatype."""
    syntax = syntax or syntax_of(path)
    chunks = reading.chunks(path)
    first = next(chunks, b"").removeprefix(b"\xef\xbb\xbf")
    chunks = chain([first], chunks)
    if syntax == RdfFormat.JSON_LD:
        chunks = (re.sub(SCHEMA_ORG, SCHEMA_ORG_INLINE, chunk) for chunk in chunks)
    base = path.absolute().as_uri()
    batches = [pl.DataFrame(schema=COLUMNS)]
    advice = "MoAlign fetches nothing: put any remote @context into the file."
    with blamed_on(path, SyntaxError, advice=advice * (syntax == RdfFormat.JSON_LD)):
        quads = parse(_Stream(chunks), syntax, base_iri=base, lenient=True)
        rows = _rows(path, quads, reading, blank_prefix)
        try:
            while batch := list(islice(rows, BATCH)):
                batches.append(pl.DataFrame(dict(zip(COLUMNS, zip(*batch))), schema=COLUMNS))
                limits.check_cell(path, batches[-1]["object"].str.len_bytes().to_numpy().max())
        except MemoryError:  # the parser's own limit on one token
            limits.check_cell(path, limits.CELL_BYTES + 1)
    return pl.concat(batches, rechunk=True)


def _rows(
    path: Path, quads: Any, reading: Reading, blank_prefix: str
) -> Iterator[tuple[str, str, str, str | None]]:
    blanks: dict[BlankNode, str] = {}  # numbered as they come: the parser's own names are random
    quoted = []

    def blank(node: BlankNode) -> str:
        return blanks.setdefault(node, f"{blank_prefix}{len(blanks) + 1}")

    for quad in quads:
        subject, term = quad.subject, quad.object
        subject = subject.value if type(subject) is NamedNode else blank(subject)
        if type(term) is NamedNode:
            yield subject, quad.predicate.value, term.value, None
        elif type(term) is Literal:
            tag = f"@{language}" if (language := term.language) else term.datatype.value
            yield subject, quad.predicate.value, term.value, tag
        elif type(term) is BlankNode:
            yield subject, quad.predicate.value, blank(term), None
        else:
            quoted.append(subject)
    reading.report(path, "statements about statements, skipped", quoted)


class _Stream(io.RawIOBase):
    """Chunks as a file, for the parser to pull from."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if not (data := self._chunk.read(size)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            data = self._chunk.read(size)
        return data
