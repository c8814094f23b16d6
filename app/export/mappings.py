"""Links in the formats of the Semantic Web. An id that is no IRI is given one."""

import hashlib
import io
import re
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import polars as pl
import yaml

from moalign.app.export.tables import tsv
from moalign.model.graph.sides import Side
from moalign.model.readers.ids import MINTED, POOL, iri_of

OWL = "http://www.w3.org/2002/07/owl#"
ALIGNMENT = "http://knowledgeweb.semanticweb.org/heterogeneity/alignment#"
BUILT_IN = {  # SSSOM fixes these prefixes, and allows their namespaces no other
    "owl": OWL,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
}
CURIE = r"urn:moalign:\w+:([A-Za-z][\w.-]*)%3A(.+)"  # an id such as MONDO:0005148, once minted
JUSTIFICATIONS = {"seed": "semapv:UnspecifiedMatching", "decision": "semapv:ManualMappingCuration"}


def same_as(links: pl.DataFrame) -> bytes:
    pairs = zip(*_iris(links), strict=True)
    return "".join(f"<{left}> <{OWL}sameAs> <{right}> .\n" for left, right in pairs).encode()


def alignment(links: pl.DataFrame) -> bytes:
    """The OAEI's Alignment format, level 0. It has no way to say that a pair is a candidate."""
    links = links.filter(_is_link(links))
    cells = (
        f"""    <map>
      <Cell>
        <entity1 rdf:resource={quoteattr(left)}/>
        <entity2 rdf:resource={quoteattr(right)}/>
        <relation>=</relation>
        <measure rdf:datatype="http://www.w3.org/2001/XMLSchema#float">{probability}</measure>
      </Cell>
    </map>
"""
        for left, right, probability in zip(*_iris(links), links["probability"], strict=True)
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<rdf:RDF xmlns="{ALIGNMENT}"
         xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <Alignment>
    <xml>yes</xml>
    <level>0</level>
    <type>**</type>
{"".join(cells)}  </Alignment>
</rdf:RDF>
""".encode()


def sssom(links: pl.DataFrame) -> bytes:
    """SSSOM/TSV, with its metadata in the file's head."""
    prefixes: dict[str, str] = {}  # by namespace
    left, right = (
        _curies(iris, side, prefixes) for iris, side in zip(_iris(links), Side, strict=True)
    )
    source = pl.col("source").fill_null("")
    table = links.with_columns(subject_id=left, object_id=right).select(
        "subject_id",
        pl.col("left_label").alias("subject_label"),
        pl.when(_is_link(links))
        .then(pl.lit("skos:exactMatch"))
        .otherwise(pl.lit("skos:relatedMatch"))
        .alias("predicate_id"),
        "object_id",
        object_label="right_label",
        mapping_justification=source.replace_strict(
            JUSTIFICATIONS, default="semapv:CompositeMatching"
        ),
        confidence="probability",
    )
    tsv([table], file := io.BytesIO())
    rows = file.getvalue()
    metadata = {
        "curie_map": {name: namespace for namespace, name in prefixes.items()},
        "mapping_set_id": f"urn:sha256:{hashlib.sha256(rows).hexdigest()}",
        "license": "https://w3id.org/sssom/license/unspecified",
        "mapping_tool": "MoAlign",
    }
    head = yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True).splitlines(keepends=True)
    return "".join(f"#{line}" for line in head).encode() + rows


def _curies(iris: list[str], side: Side, prefixes: dict[str, str]) -> pl.Series:
    """Adds the prefixes that it uses to `prefixes`."""
    taken, made, found = {*prefixes.values(), *BUILT_IN}, 0, []
    for iri in iris:
        namespace, local, name = _parts(iri)
        if namespace not in prefixes:
            if namespace != BUILT_IN.get(name):
                while not name or name in taken:
                    name, made = f"{side}{made or ''}", made + 1
            prefixes[namespace] = name
            taken.add(name)
        found.append(f"{prefixes[namespace]}:{_ascii(local)}")
    return pl.Series(found, dtype=pl.String)


def _parts(iri: str) -> tuple[str, str, str]:
    """An IRI's namespace, the rest, and the prefix that people know the namespace by, if any."""
    for name, namespace in BUILT_IN.items():
        if iri.startswith(namespace) and iri != namespace:
            return namespace, iri.removeprefix(namespace), name
    if curie := re.fullmatch(CURIE, iri):
        return f"{MINTED.format(side=POOL)}{curie[1]}%3A", curie[2], curie[1]
    local = re.split("[/#:]", iri[:-1])[-1] + iri[-1]
    return iri.removesuffix(local), local, ""


def in_one_namespace(links: pl.DataFrame) -> pl.DataFrame:
    """A pool's entity must have one IRI, at whichever end of a link it stands."""
    return links.with_columns(
        pl.Series(name, [iri_of(id, None) for id in links[name]], pl.String)
        for name in ("left_id", "right_id")
    )


def _is_link(pairs: pl.DataFrame) -> pl.Expr:
    return pl.col("accepted") if "accepted" in pairs.columns else pl.lit(True)


def _ascii(local: str) -> str:
    """A CURIE cannot hold all that an IRI can."""
    return quote(local, safe="%!$&'()*+,;=:@/?#")


def _iris(links: pl.DataFrame) -> list[list[str]]:
    return [[iri_of(id, side) for id in links[f"{side}_id"]] for side in Side]
