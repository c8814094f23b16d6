"""What RDF statements say about entities."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from moalign.model.graph.graph import Attribute, Kind
from moalign.model.graph.names import by_name_rank, local_name, words
from moalign.model.readers import limits
from moalign.model.readers.attributes import infer_attributes, tidied
from moalign.model.readers.build import Tables
from moalign.model.readers.files import Reading
from moalign.model.readers.pictures import PICTURE_WORDS, find_pictures
from moalign.model.readers.statements import read_statements

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
TYPE = (RDF + "type", "http://www.wikidata.org/prop/direct/P31")
LIST_STEPS = (RDF + "first", RDF + "rest")
SAME = (
    "http://www.w3.org/2002/07/owl#sameAs",
    "http://www.w3.org/2004/02/skos/core#exactMatch",
    "http://schema.org/sameAs",
)
DATATYPES: dict[Kind, str] = {
    "number": "(?i)#(decimal|double|float|long|short|byte|.*int|.*integer)$",
    "date": "(?i)[#/](date|dateTime|dateTimeStamp|gYear|gYearMonth|W3CDTF)$",
}
STEP = " > "  # joins the names on the way to a fact behind another node
HUB = 8  # a node that more edges lead to, or one of more such nodes, says little of any one entity


def read_rdf(paths: Sequence[Path], reading: Reading) -> Tables:
    path = paths[0]
    statements = pl.concat(
        read_statements(file, reading, blank_prefix=f"_:{file.name}." if number else "_:")
        for number, file in enumerate(paths)
    )
    statements = _without_blank_nodes(path, statements.filter(pl.col("object") != RDF + "nil"))
    predicate, names = pl.col("predicate"), statements["predicate"].unique()
    told = {name: reading.options.role(reading.side, name) for name in names}
    typing = [name for name in names if told[name] == "type" or (name in TYPE and not told[name])]
    showing = [
        name for name in names if told[name] == "picture" or (_shows(name) and not told[name])
    ]
    skipped = [name for name in names if told[name] == "skip"]
    reading.roles |= {name: role for name, role in told.items() if role}
    rest = statements.filter(~predicate.is_in(typing + showing + skipped))
    # As a node, the object of sameAs would be an anchor, and take its subject's partner.
    is_fact = pl.col("tag").is_not_null() | predicate.is_in(SAME)
    facts = rest.filter(is_fact).select(
        id="subject", attribute="predicate", text="object", tag="tag"
    )
    edges = rest.filter(~is_fact).select(head="subject", relation="predicate", tail="object")
    attributes = infer_attributes(path, facts, reading, _declared_kinds(facts))
    borrowed, lent = _borrowed(edges, facts.drop("tag"), attributes)
    pictures = statements.filter(predicate.is_in(showing)).select(id="subject", text="object")
    subjects = statements.select(id=pl.col("subject").unique())
    return Tables(
        entities=subjects.join(_labels(facts, attributes), on="id", how="left"),
        edges=edges,
        facts=pl.concat([facts.drop("tag"), borrowed]),
        types=statements.filter(predicate.is_in(typing)).select(id="subject", type="object"),
        pictures=find_pictures(path, pictures, reading),
        attributes=attributes | lent,
    )


def _shows(predicate: str) -> bool:
    return predicate.endswith("/prop/direct/P18") or " ".join(words(predicate)) in PICTURE_WORDS


def _without_blank_nodes(path: Path, statements: pl.DataFrame) -> pl.DataFrame:
    """Hands what is said of a blank node to the entity that owns it, under the path between them.

    A blank node that nothing refers to, or that several things do, is an entity itself.
    """
    to_blank = pl.col("tag").is_null() & pl.col("object").str.starts_with("_:")
    steps = statements.filter(to_blank).unique().filter(pl.col("object").is_unique())
    if steps.is_empty():
        return statements
    below = defaultdict(list)
    for subject, predicate, node, _ in steps.iter_rows():
        below[subject].append((predicate, node))
    owned = set(steps["object"])
    walk: list[tuple[str, str, tuple[str, ...]]] = [(n, n, ()) for n in below if n not in owned]
    for node, owner, way in walk:  # grows as it goes
        limits.check_nesting(path, len(way))
        for predicate, inner in below.get(node, ()):
            step = () if predicate in LIST_STEPS else (local_name(predicate),)
            walk.append((inner, owner, way + step))
    owners = pl.DataFrame(
        [(node, owner, STEP.join(way)) for node, owner, way in walk if node != owner],
        schema=dict.fromkeys(("subject", "owner", "way"), pl.String),
        orient="row",
    )
    predicate, prefix = pl.col("predicate"), pl.col("way")
    names = statements["predicate"].unique()
    last = predicate.replace(names, [local_name(name) for name in names])
    return (
        statements.filter(~(to_blank & pl.col("object").is_in(owners["subject"].implode())))
        .join(owners, on="subject", how="left")
        .filter(prefix.is_null() | ~predicate.is_in(TYPE))  # a blank node's type is not its owner's
        .select(
            subject=pl.coalesce("owner", "subject"),
            predicate=pl.when(predicate.is_in(LIST_STEPS))
            .then(prefix)
            .otherwise(prefix + STEP + last)
            .fill_null(predicate),
            object="object",
            tag="tag",
        )
    )


def _declared_kinds(facts: pl.DataFrame) -> dict[str, Kind]:
    """The attributes most of whose values have a datatype of numbers or of dates."""
    tags = facts.group_by("attribute", "tag").len()
    kinds: dict[str, Kind] = {}
    for kind, pattern in DATATYPES.items():
        share = (
            pl.col("len").filter(pl.col("tag").str.contains(pattern)).sum() / pl.col("len").sum()
        )
        declared = tags.group_by("attribute").agg(share=share).filter(pl.col("share") > 0.5)
        kinds |= dict.fromkeys(declared["attribute"], kind)
    return kinds


def _labels(facts: pl.DataFrame, attributes: Mapping[str, Attribute]) -> pl.DataFrame:
    """The name to show: in English if there is one, else one without a language, else any."""
    ranked = by_name_rank([name for name, how in attributes.items() if how.kind == "label"])
    tag = pl.col("tag")
    order = pl.col("attribute").cast(pl.Enum(ranked)), tag != "@en", ~tag.str.starts_with("@en-")
    best = (
        facts.filter(pl.col("attribute").is_in(ranked), pl.col("text") != "")
        .sort(*order, tag.str.starts_with("@"), "text")
        .unique("id", keep="first")
    )
    return best.select("id", label=tidied(best["text"]))


def _borrowed(
    edges: pl.DataFrame, facts: pl.DataFrame, attributes: Mapping[str, Attribute]
) -> tuple[pl.DataFrame, dict[str, Attribute]]:
    """The text one outgoing edge away, and the values too of a node that only one edge leads to."""
    valued = [name for name, how in attributes.items() if how.is_value]
    near = (
        edges.unique()
        .with_columns(users=pl.len().over("tail"))
        .filter(pl.col("users") <= HUB, pl.len().over("head", "relation") <= HUB)
        .filter(pl.col("head") != pl.col("tail"))
        .join(facts.filter(~pl.col("attribute").is_in(SAME)), left_on="tail", right_on="id")
        .filter((pl.col("users") == 1) | ~pl.col("attribute").is_in(valued))
    )
    ways = near.select("relation", "attribute").unique().sort("relation", "attribute")
    names = [f"{local_name(relation)}{STEP}{local_name(name)}" for relation, name in ways.rows()]
    lent = {
        name: replace(how, kind="text" if how.kind == "label" else how.kind, borrowed=True)
        for name, how in zip(names, (attributes[a] for a in ways["attribute"]), strict=True)
        if name not in attributes  # the same path may run through blank nodes elsewhere
    }
    ways = ways.with_columns(name=pl.Series(names, dtype=pl.String))
    near = near.join(ways, on=["relation", "attribute"])
    return near.select(id="head", attribute="name", text="text"), lent
