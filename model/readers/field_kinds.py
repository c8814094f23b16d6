"""What kind of field each attribute is, by its name and its values."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from moalign.model.graph.graph import Attribute, FieldKind, Graph
from moalign.model.graph.names import name_part, words
from moalign.model.readers.attributes import SAMPLE
from moalign.model.readers.coordinates import read_coordinates
from moalign.model.readers.organisations import legal_forms
from moalign.model.readers.people import given_names, split_name

MOST = 0.7  # of the values: the rest may be mistyped
# Lists of given names and legal forms are never complete, but other names seldom hit them at all.
KNOWN_GIVEN, KNOWN_FORM, KNOWN_STREET = 0.4, 0.2, 0.4
LONGEST_PERSON = 5  # words
DISTINCT_CODES = 0.8  # of a column's values, for it to tell entities apart

BY_NAME: dict[FieldKind, str] = {
    "sex": r"sex|gender|geschlecht|sexe|sexo",
    "phone": r"(.* )?(phone|telephone|telefon|tel|mobile|cell|fax)( .*)?",
    "email": r"(.* )?e ?mail( address)?",
    "postcode": r"(.* )?(zip|zip ?code|post ?code|postal code|plz)( .*)?",
    "address": r"(.* )?(address|addr|adresse|street|strasse)( line)?( ?1)?",
}
BIRTH = re.compile(
    r"(.* )?(dob|birth|born|birthday|birthdate|geburtsdatum|naissance|nacimiento)( .*)?"
)
LATITUDE, LONGITUDE = ("lat", "latitude"), ("lon", "lng", "long", "longitude")
SEXES = {"m", "f", "male", "female", "man", "woman", "w"}
STREET = re.compile(
    r"\d.*\b(st|street|rd|road|ave|avenue|lane|ln|drive|dr|close|way|blvd|court|place)\b"
)
CODE = re.compile(r"(?=.*\d)[\w./:-]{5,}")
CODE_NAME = re.compile(r"id|code|no|nr|number|isbn|ean|upc|gtin|sku|mpn|ssn|doi|vat|lei")


def field_kinds(graph: Graph) -> dict[str, FieldKind | None]:
    """For each of the graph's own attributes; None for plain text, a title, a number or a date."""
    text, own = pl.col("text"), [n for n, how in graph.attributes.items() if not how.borrowed]
    samples = (
        graph.facts.filter(pl.col("attribute").is_in(own))
        .group_by("attribute")
        .agg(
            text.unique().bottom_k_by(text.unique().hash(), SAMPLE),
            distinct=text.n_unique() / pl.len(),
            is_usual=2 * pl.len() >= len(graph),
        )
        .sort("attribute")
    )
    # Where every column repeats itself, the rows do. A code then repeats no more than the rest.
    best = max(samples.filter("is_usual")["distinct"], default=1)
    scale = best if best < DISTINCT_CODES and samples["is_usual"].sum() > 2 else 1
    samples = samples.drop("is_usual").with_columns(pl.col("distinct") / scale)
    kinds = {
        name: graph.attributes[name].field or _kind(name, graph.attributes[name], texts, distinct)
        for name, texts, distinct in samples.iter_rows()
    }
    # Beside a sex or a birth date, a name is a person's in any language.
    if {"birth_date", "sex"} & set(kinds.values()) and "family_name" not in kinds.values():
        for name, texts, _ in samples.iter_rows():
            is_name = name == graph.main_attribute and graph.attributes[name].kind == "label"
            if is_name and not kinds[name] and _share(texts, _is_name_shaped) >= MOST:
                kinds[name] = "person"
    return kinds


def _kind(name: str, how: Attribute, texts: Sequence[str], distinct: float) -> FieldKind | None:
    parts = words(name)
    plain, last = " ".join(parts), parts[-1] if parts else ""
    texts = [text.lower() for text in texts]
    if how.is_value and BIRTH.fullmatch(plain) and (how.kind == "date" or "year" in parts):
        return "birth_date"
    if how.kind == "number" and last in LATITUDE + LONGITUDE:
        return "latitude" if last in LATITUDE else "longitude"
    if how.kind == "date":
        return None
    if part := name_part(name):
        return part
    if _share(texts, read_coordinates) >= MOST:
        return "coordinates"
    if named := next(
        (kind for kind, pattern in BY_NAME.items() if re.fullmatch(pattern, plain)), None
    ):
        return named
    if distinct >= DISTINCT_CODES and _share(texts, CODE.fullmatch) >= MOST:
        return "code" if how.kind == "text" or CODE_NAME.fullmatch(last) else None
    if how.is_value:
        return None
    if len(texts) > 1 and set(texts) <= SEXES:
        return "sex"
    if _share(texts, re.compile(r"\S+@\S+\.\w+").fullmatch) >= MOST:
        return "email"
    if _share(texts, STREET.search) >= KNOWN_STREET:
        return "address"
    if (
        _share(texts, lambda t: re.sub(r"\W", "", t.rpartition(" ")[2]) in legal_forms())
        >= KNOWN_FORM
    ):
        return "organisation"
    if how.kind == "label" and _share(texts, _starts_with_given_name) >= KNOWN_GIVEN:
        return "person" if _share(texts, _is_name_shaped) >= MOST else None
    return None


def _share(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / max(len(texts), 1)


def _is_name_shaped(text: str) -> bool:
    return 1 < len(text.split()) <= LONGEST_PERSON and not re.search(r"[\d(:]", text)


def _starts_with_given_name(text: str) -> bool:
    return split_name(text)[0].partition(" ")[0] in given_names()
