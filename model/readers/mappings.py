"""Links in the formats made for them: owl:sameAs, OAEI Alignment, SSSOM and MMKG's."""

import io
import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import yaml
from pyoxigraph import RdfFormat

from moalign.model.errors import InputError
from moalign.model.graph.names import words
from moalign.model.readers.benchmarks import read_loose_triples
from moalign.model.readers.delimited import read_delimited
from moalign.model.readers.files import CHUNK, Reading, blamed_on, stem_and_format
from moalign.model.readers.ids import id_of
from moalign.model.readers.rdf import SAME
from moalign.model.readers.statements import read_statements, syntax_of

SAME_IN_SSSOM = ("owl:sameAs", "skos:exactMatch", "owl:equivalentClass")
SSSOM_SUFFIXES = ("tsv", "csv", "txt", "sssom", "")
SSSOM_HEADER = r"(?im)^(?=.*\bsubject[ _]?id\b)(?=.*\bpredicate[ _]?id\b)"

Link = tuple[str, str, str, bool]  # left, relation, right, and whether it says "the same"


def read_mappings(path: Path, reading: Reading) -> pl.DataFrame | None:
    """`left` and `right` ids; None if the file is in none of these formats."""
    reading.held[path] = reading.data(path)
    start = reading.held[path][:CHUNK].removeprefix(b"\xef\xbb\xbf").lstrip()
    if re.match(rb"\S+\s<SameAs>\s", start):
        return read_loose_triples(path, reading).select(left="head", right="tail")
    if start.startswith(b"<") and re.search(rb"<(\w+:)?Alignment[\s>]", start):
        links = _read_alignment(path, reading)
    elif stem_and_format(path)[1] in SSSOM_SUFFIXES and re.search(SSSOM_HEADER.encode(), start):
        links = _read_sssom(path, reading)
    elif syntax := syntax_of(path) or (re.match(rb"(<\S+> ){3}\.", start) and RdfFormat.N_TRIPLES):
        statements = read_statements(path, reading, syntax).iter_rows()
        links = [(left, name, right, name in SAME) for left, name, right, _ in statements]
    else:
        return None
    others = [" ".join(link[:3]) for link in links if not link[3]]
    reading.report(path, "entries that do not say that two entities are the same, skipped", others)
    pairs = [(id_of(left), id_of(right)) for left, _, right, same in links if same]
    return pl.DataFrame(pairs, schema={"left": pl.String, "right": pl.String}, orient="row")


def _read_alignment(path: Path, reading: Reading) -> list[Link]:
    links = []
    with blamed_on(path, ElementTree.ParseError, ValueError, LookupError):
        for _, cell in ElementTree.iterparse(io.BytesIO(reading.data(path))):
            if cell.tag.rpartition("}")[2] == "Cell":
                said = {
                    part.tag.rpartition("}")[2]: _resource(part) or (part.text or "").strip()
                    for part in cell
                }
                left, right = said.get("entity1", ""), said.get("entity2", "")
                relation = said.get("relation", "=")
                links.append((left, relation, right, relation == "="))
                cell.clear()
    return links


def _resource(element: ElementTree.Element) -> str | None:
    return next((iri for name, iri in element.items() if name.endswith("resource")), None)


def _read_sssom(path: Path, reading: Reading) -> list[Link]:
    lines = re.split("\r\n?|\n", reading.text(path))
    start = next((n for n, line in enumerate(lines) if re.match(SSSOM_HEADER, line)), 0)
    comments = filter(None, (re.fullmatch("#(.*)", _unpadded(s)) for s in lines[:start]))
    with blamed_on(path, yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        metadata = yaml.safe_load("\n".join(comment[1] for comment in comments))
        prefixes = dict(metadata.get("curie_map", {})) if isinstance(metadata, dict) else {}

    def expanded(curie: str) -> str:
        prefix, _, local = curie.partition(":")
        return f"{prefixes[prefix]}{local}" if prefix in prefixes else curie

    grid = read_delimited(path, "\n".join(lines[start:])).drop("line").fill_null("")
    names, *rows = grid.select(pl.all().str.strip_chars()).rows()
    header = ["_".join(words(name)) for name in names]
    if not {"subject_id", "object_id"} <= set(header):
        raise InputError(f"{path} looks like SSSOM, but lacks the column subject_id or object_id.")
    links = []
    for row in filter(any, rows):
        said = dict(zip(header, row, strict=True))
        relation = f"{said.get('predicate_modifier', '')} {said.get('predicate_id')}".strip()
        left, right = expanded(said["subject_id"]), expanded(said["object_id"])
        links.append((left, relation, right, relation in SAME_IN_SSSOM))
    return links


def _unpadded(line: str) -> str:
    """A spreadsheet pads the lines of metadata with empty cells, and may quote them."""
    line = line.rstrip("\t,;")
    return line[1:-1].replace('""', '"') if line.startswith('"') else line
