"""Streams a file in any RDF syntax into a table of statements. Nothing is ever fetched."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np
import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from moalign.model.errors import InputError
from moalign.model.readers import limits
from moalign.model.readers.files import Reading, blamed_on, stem_and_format

SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "jsonld": RdfFormat.JSON_LD,
    **dict.fromkeys(("rdf", "owl", "xml"), RdfFormat.RDF_XML),
}
ADVICE: dict[RdfFormat | None, str] = {
    RdfFormat.JSON_LD: "MoAlign fetches nothing: put any remote @context into the file.",
    RdfFormat.RDF_XML: "Of XML, only RDF/XML is read.",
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
        chunks = _checked_json(path, chunks)
    elif syntax == RdfFormat.RDF_XML:
        chunks = _checked_xml(path, _as_utf8(first, chunks))
    else:
        chunks = _checked_turtle(path, chunks)
    base = path.absolute().as_uri()
    batches = [pl.DataFrame(schema=COLUMNS)]
    with blamed_on(
        path,
        SyntaxError,
        expat.ExpatError,
        UnicodeError,
        LookupError,
        advice=ADVICE.get(syntax, ""),
    ):
        quads = parse(io.BufferedReader(_Stream(chunks)), syntax, base_iri=base, lenient=True)
        rows = _rows(path, quads, reading, blank_prefix)
        try:
            while batch := list(islice(rows, BATCH)):
                columns = list(zip(*batch, strict=True))
                batches.append(pl.DataFrame(columns, schema=COLUMNS, orient="col"))
                limits.check_cell(path, batches[-1]["object"].str.len_bytes().to_numpy().max())
        except MemoryError:  # the parser's own limit on one token
            limits.check_cell(path, limits.CELL_BYTES + 1)
    return pl.concat(batches, rechunk=True)


def _checked_json(path: Path, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """JSON-LD's keys may come in any order, so no parser can do with less than the whole file."""
    data = re.sub(SCHEMA_ORG, SCHEMA_ORG_INLINE, b"".join(chunks))
    brackets = np.frombuffer(re.sub(rb'"(?:[^"\\]++|\\.)*+"?|[^][{}"]+', b"", data), np.uint8)
    limits.check_nesting(path, np.where(np.isin(brackets, [*b"[{"]), 1, -1).cumsum().max(initial=0))
    yield data


def _checked_turtle(path: Path, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Triples nested in triples would overflow the parser's stack."""
    depth = 0
    for chunk in chunks:
        if depth or b"<<(" in chunk:
            for mark in re.findall(rb"<<\(|\)>>", chunk):
                depth = depth + 1 if mark == b"<<(" else max(depth - 1, 0)
                limits.check_nesting(path, depth)
        yield chunk


def _as_utf8(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """From the encoding that the XML declares, since the RDF parser reads no other."""
    declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", start)
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else declared[1].decode() if declared else "utf-8"
    texts = codecs.iterdecode(chunks, encoding)
    yield re.sub(r"\A<\?xml\s[^>]*>", "", next(texts, "")).encode()
    yield from map(str.encode, texts)


def _checked_xml(path: Path, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Expat sees each chunk first: the RDF parser would expand any XML entity, however large."""
    sizes: dict[str, int] = {}

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        inner = re.findall("&([^&;]+);", value or "")
        sizes[name] = len(value or "") + sum(sizes.get(other, 0) for other in inner)
        if sum(sizes.values()) > limits.CELL_BYTES:
            raise InputError(f"{path}: its XML entities expand to over 1 MiB, which is the limit.")

    checker = expat.ParserCreate()
    checker.EntityDeclHandler = declare
    for chunk in chunks:
        checker.Parse(chunk)
        yield chunk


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

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._chunk.readinto(buffer)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            size = self._chunk.readinto(buffer)
        return size
