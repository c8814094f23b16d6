"""Works out how each attribute is to be read, and reads a table of facts that way."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

import polars as pl

from moalign.model.errors import argument
from moalign.model.graph.graph import Attribute, FieldKind, Kind
from moalign.model.graph.names import name_part, name_rank, words
from moalign.model.readers import values
from moalign.model.readers.files import Reading
from moalign.model.readers.options import READ_AS

SAMPLE = 200  # distinct values that decide an attribute's kind
VALUE_SHARE = 0.6  # of them must read as values: "unknown" and the like may fill the rest
DATE_SHARE = 0.05  # of whole dates, which show that the bare numbers beside them are years
CODE_SHARE = 0.02  # of padded or overlong numbers: no quantity is ever written so
LONGEST_NUMBER = 15  # digits that a float holds exactly
CONTACT_WORDS = {"zip", "zipcode", "postcode", "plz", "phone", "telephone", "tel", "fax"}
CODE_WORDS = {"id", "code", "isbn", "issn", "ean", "upc", "gtin", "sku", "mpn", "modelno", "ssn"}
CODE_WORDS |= CONTACT_WORDS
DATE_WORDS = {"date", "born", "died", "dob", "birthday", "birthdate", "founded", "released"}
DATE_WORDS |= {"created", "updated", "joined", "opened", "closed", "published", "since", "datum"}

# Spellings that can be read in one way only, and those that can be read in two.
_SIGNS = {
    "comma": r"^\D{0,5}(\d[\d. ]*,(\d\d?|\d{4,})|(0|\d{4,}|\d+[. ]\d{3}),\d+|\d+(\.\d{3}){2,})"
    r"($|[^\d.,])",
    "point": r"^\D{0,5}(\d[\d, ]*\.(\d\d?|\d{4,})|(0|\d{4,}|\d+[, ]\d{3})\.\d+|\d+(,\d{3}){2,})"
    r"($|[^\d.,])",
    "either_mark": r"^\D{0,5}[1-9]\d{0,2}[.,]\d{3}($|[^\d.,])",
    "day": r"^((1[3-9]|[23]\d)[-/]\d\d?[-/]|\d\d?\.\d\d?\.)\d\d",
    "month": r"^\d\d?[-/](1[3-9]|[23]\d)[-/]\d\d",
    "either_order": r"^\d\d?[-/]\d\d?[-/]\d\d",
}


def tidied(text: pl.Series) -> pl.Series:
    """`values.tidy` for a column; plain ASCII needs no visit from Python."""
    rows = text.str.contains("[^ -~]|  |^ | $").arg_true()
    return text.clone().scatter(rows, [values.tidy(value) for value in text.gather(rows)])


def unified(names: pl.Series) -> pl.Series:
    """Typed names of relations or types, each in the commonest of its spellings."""
    uses = names.alias("name").value_counts().sort("count", "name", descending=[True, False])
    uses = uses.with_columns(tidy=tidied(uses["name"]))
    key = pl.col("tidy").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    changes = uses.with_columns(pl.col("tidy").first().over(key))
    changes = changes.filter(pl.col("tidy") != pl.col("name"))
    return names.replace(changes["name"], changes["tidy"])


def infer_attributes(
    path: Path, facts: pl.DataFrame, reading: Reading, kinds: Mapping[str, Kind] = {}
) -> dict[str, Attribute]:
    """How to read each `attribute`: as the user says, as `kinds` says, or by its name and texts."""
    text, options = pl.col("text"), reading.options
    distinct = facts.select("attribute", "text").unique()
    samples = distinct.group_by("attribute").agg(text.bottom_k_by(text.hash(), SAMPLE))
    kind: dict[str, Kind] = {}
    field: dict[str, FieldKind | None] = {}
    for name, texts in sorted(samples.rows()):
        told = options.role(reading.side, name) or ""
        kind[name] = READ_AS.get(told) or kinds.get(name) or _kind(name, texts)
        field[name] = cast(FieldKind, told) if told in get_args(FieldKind) else None
    valued = [name for name in kind if Attribute(kind[name]).is_value]
    unclear = pl.col("either_mark") | pl.col("either_order")
    signs = (
        distinct.filter(pl.col("attribute").is_in(valued))
        .with_columns(text.str.strip_chars().str.replace_all(r"\s", " "))
        .with_columns(**{sign: text.str.contains(pattern) for sign, pattern in _SIGNS.items()})
        .group_by("attribute")
        .agg(pl.col(_SIGNS).sum(), unclear=text.filter(unclear).min())
        .sort("attribute")
    )
    found = {name: Attribute(kind[name], field=field[name]) for name in kind}
    whole = signs.drop("attribute", "unclear").sum().row(0, named=True)
    for own in signs.iter_rows(named=True):
        name = own["attribute"]
        comma = _settle(options.decimal_comma, own, whole, "comma", "point")
        comma = False if name in kinds else comma  # a datatype fixes the spelling
        day_first = _settle(options.day_first, own, whole, "day", "month")
        if comma is None and own["either_mark"] and kind[name] == "number":
            reading.note(
                path,
                f'"{name}": "{own["unclear"]}" could have a decimal point or a decimal comma. '
                "Read with a point (1,234 is above a thousand); "
                f"{argument('decimal_comma')} changes that.",
            )
        if day_first is None and own["either_order"] and kind[name] == "date":
            reading.note(
                path,
                f'"{name}": "{own["unclear"]}" could have the day or the month first. '
                f"Read month first (01/02 is in January); {argument('day_first')} changes that.",
            )
        found[name] = replace(found[name], decimal_comma=bool(comma), day_first=bool(day_first))
    return found


def read_facts(facts: pl.DataFrame, attributes: Mapping[str, Attribute]) -> pl.DataFrame:
    """Tidies `text`, drops what only marks a gap, and adds `number`."""
    name, text = pl.col("attribute"), pl.col("text")
    valued = name.is_in([key for key, how in attributes.items() if how.is_value])
    dated = name.is_in([key for key, how in attributes.items() if how.kind == "date"])
    comma = name.is_in([key for key, how in attributes.items() if how.decimal_comma])
    lower = text.str.head(10).str.to_lowercase()
    plain = text.cast(pl.Float64, strict=False)
    is_plain = valued & ~comma & plain.is_finite() & (~dated | (plain.abs() <= values.LAST_YEAR))
    year, month, day = (
        text.str.slice(start, length).cast(pl.Float64, strict=False)
        for start, length in ((0, 4), (5, 2), (8, 2))
    )
    # Days that every month has. The others are checked one by one.
    is_iso = dated & text.str.contains(r"^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])$")
    in_bulk = pl.when(is_plain).then(plain).when(is_iso).then(values.year_of(year, month, day))
    facts = (
        facts.with_columns(tidied(facts["text"]))
        .filter(~text.is_in(values.NO_VALUE), ~(valued & lower.is_in(values.NO_NUMBER)))
        .with_columns(number=in_bulk)
    )
    rest = facts.filter(valued, pl.col("number").is_null()).select(name, text).unique()
    spelled = [values.read_value(value, attributes[key]) for key, value in rest.iter_rows()]
    rest = rest.with_columns(spelled=pl.Series(spelled, dtype=pl.Float64))
    facts = facts.join(rest, on=["attribute", "text"], how="left")
    return facts.with_columns(number=pl.coalesce("number", "spelled")).drop("spelled")


def _settle(
    told: bool | None, own: Mapping[str, int], whole: Mapping[str, int], yes: str, no: str
) -> bool | None:
    """What the user said, else what the attribute shows, else what the rest of the file shows."""
    shown = [signs[yes] > signs[no] for signs in (own, whole) if signs[yes] != signs[no]]
    return told if told is not None else next(iter(shown), None)


def _kind(name: str, sample: list[str]) -> Kind:
    if name_rank(name) or name_part(name):
        return "label"
    tidy = sorted(map(values.tidy, filter(None, sample)))
    sample = [text for text in tidy if not values.is_missing(text, Attribute("number"))]
    others = [text for text in sample if values.read_date(text) is None]
    dates = len(sample) - len(others)
    quantities = list(filter(None, map(values.read_quantity, others)))
    enough = max(VALUE_SHARE * len(sample), 1)
    years = sum(abs(number) <= values.LAST_YEAR and not unit for number, unit in quantities)
    if dates >= max(DATE_SHARE * len(sample), 1) and dates + years >= enough:
        return "date"
    codes = sum(
        text.isdecimal() and (len(text) > LONGEST_NUMBER or _padded(text)) for text in others
    )
    if CODE_WORDS.intersection(words(name)[-2:]) or codes > CODE_SHARE * len(sample):
        return "text"
    low, high = values.SERIAL_DAYS
    days = sum(low < number < high or 1e7 < number < 3e7 for number, _ in quantities)
    if DATE_WORDS.intersection(words(name)) and days >= enough:
        return "date"
    # "12 Main Street" starts with a number too, but a real unit is the same in most values.
    units = Counter(unit for _, unit in quantities)
    bare = units.pop("", 0)
    return "number" if bare + max(units.values(), default=0) >= enough else "text"


def _padded(digits: str) -> bool:
    return len(digits) > 2 and digits[0] == "0"
