"""Which attributes of two graphs hold the same field, as far as can be told without a link."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product

import polars as pl

from moalign.model.graph.graph import Graph
from moalign.model.graph.names import by_name_rank, words
from moalign.model.graph.sides import Side, each_graph
from moalign.model.readers.field_kinds import field_kinds

MOST_FIELDS = 40  # the fullest: a pair's cost grows with them, and its evidence hardly does
MOST_COLUMNS = 120  # of a graph, that are looked at
SAMPLE = 2000  # distinct values, chosen by their hash so that both graphs choose the same
LONGEST_FIELD = 120  # characters, at the median: longer text is prose
SHARED_TERMS, FEWEST_TERMS = 0.25, 4  # of the smaller vocabulary, for two columns to be one field
SAME_UNITS, UNIT_ROWS = 1.5, 20  # the ratio of two medians, if there are enough values to trust it
SOURCE_SUFFIX = r" \(.*\)$"  # on a column that another source writes in another way
YEARS = (1000, 2100)
PERSON_KINDS = ("person", "given_name", "family_name")
POSITION_KINDS = ("coordinates", "latitude", "longitude")
SINGULAR_KINDS = ("birth_date", "sex", "identifier", "phone", "email", "address", "postcode")
"""A table seldom has two of one of these, so they pair up whatever they are called."""


@dataclass(frozen=True)
class Field:
    kind: str  # a FieldKind; or name, text, number, date or position
    attributes: tuple[tuple[str, ...], ...]  # by side


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    is_label: bool
    filled: int
    terms: frozenset[str]  # of a sample
    middle: float  # the median of its numbers

    @property
    def form(self) -> str:
        return {"birth_date": "date", "date": "date", "number": "number"}.get(self.kind, "text")


Pairing = tuple[tuple[Column, ...], tuple[Column, ...]]  # by side: the columns of one field


def paired_fields(graphs: Sequence[Graph]) -> tuple[tuple[Field, ...], tuple[dict[str, str], ...]]:
    """The fields, names first; and by side, each attribute's kind."""
    columns = each_graph(graphs, lambda side: _columns(graphs[side]))
    kinds = tuple({column.name: column.kind for column in own} for own in columns)
    # Among bare numbers a kind says little, and links tell better what corresponds.
    has_text = all(any(column.form == "text" for column in own) for own in columns)
    is_pooled = graphs[0] is graphs[1]
    pairs = _alternatives(graphs[0], columns[0]) if is_pooled else _best_pairs(columns, has_text)
    names = [{c.name for c in own if c.is_label and c.kind != "identifier"} for own in columns]
    for pair in pairs:  # what holds the other graph's names holds names
        if any(c.is_label for c in chain(*pair)) and all(
            c.kind in ("text", "organisation", "person", "address") for c in chain(*pair)
        ):
            for side in Side:
                names[side].update(column.name for column in pair[side])

    def field(kind: str, chosen: Sequence[set[str]]) -> list[Field]:
        return (
            [Field(kind, tuple(tuple(by_name_rank(list(own))) for own in chosen))]
            if all(chosen)
            else []
        )

    def of_kinds(wanted: Sequence[str]) -> list[set[str]]:
        return [{name for name, kind in own.items() if kind in wanted} for own in kinds]

    people = of_kinds(PERSON_KINDS)
    fields = field("name", names)
    if fields and any(people):
        if is_pooled:
            people = [people[0] | _only_names(graphs[0], names[0], people[0])] * 2
        parts = [people[side] or {fields[0].attributes[side][0]} for side in Side]
        fields += field("given_name", parts) + field("family_name", parts)
    fields += field("position", of_kinds(POSITION_KINDS)) if has_text else []
    taken = [{name for each in fields for name in each.attributes[side]} for side in Side]
    for pair in sorted(pairs, key=lambda pair: -min(sum(c.filled for c in own) for own in pair)):
        own = tuple(tuple(column.name for column in pair[side]) for side in Side)
        if not any(taken[side].intersection(own[side]) for side in Side):
            fields.append(Field(_joint_kind({column.kind for column in chain(*pair)}), own))
    fields.sort(key=lambda each: (each.kind != "name", each.kind in ("text", "number", "date")))
    return tuple(fields[:MOST_FIELDS]), kinds


def _joint_kind(kinds: set[str]) -> str:
    if "identifier" in kinds:
        return "identifier"
    kind = min(kinds, key=lambda kind: (kind in ("text", "number", "date"), kind))
    return "text" if kind in (*PERSON_KINDS, "coordinates", "organisation") else kind


def _best_pairs(columns: Sequence[Sequence[Column]], by_kind: bool) -> list[Pairing]:
    scored = [(_likeness(a, b, by_kind), a, b) for a, b in product(*columns)]
    pairs: list[tuple[Column, Column]] = []
    for score, left, right in sorted(scored, key=lambda each: -each[0]):
        if score > 0 and not any(left is a or right is b for a, b in pairs):
            pairs.append((left, right))
    return [((left,), (right,)) for left, right in pairs]


def _alternatives(graph: Graph, columns: Sequence[Column]) -> list[Pairing]:
    """In a pool, a field is a column, and those like it that other sources have in its place.

    No entity fills two of them.
    """
    together = _filled_together(graph)
    plain = [replace(c, name=re.sub(SOURCE_SUFFIX, "", c.name)) for c in columns]
    scored = [
        (_likeness(plain[a], plain[b], True), a, b) for a, b in combinations(range(len(plain)), 2)
    ]
    groups: list[tuple[Column, ...]] = [(column,) for column in columns]
    for score, a, b in sorted(scored, key=lambda each: -each[0]):
        if score > 0 and not any(
            (x.name, y.name) in together for x in groups[a] for y in groups[b]
        ):
            joint = groups[a] + groups[b]
            groups = [joint if own is groups[a] or own is groups[b] else own for own in groups]
    return [(own, own) for own in dict.fromkeys(groups) if own[0].kind not in POSITION_KINDS[1:]]


def _only_names(graph: Graph, names: set[str], people: set[str]) -> set[str]:
    """The attributes that stand where other sources have a person's name."""
    together = _filled_together(graph)
    return {name for name in names if not any((name, other) in together for other in people)}


def _filled_together(graph: Graph) -> set[tuple[str, str]]:
    held = graph.facts.group_by("entity").agg(one=pl.col("attribute").unique().sort()).select("one")
    pairs = held.unique().with_columns(other="one").explode("one").explode("other")
    return set(pairs.unique().iter_rows())


def _likeness(left: Column, right: Column, by_kind: bool) -> float:
    """Above 0 if they may be one field. An equal name counts most, then kind, then values."""
    if {left.kind, right.kind} & {"latitude", "longitude"}:
        return 0
    named = "".join(words(left.name)) == "".join(words(right.name)) != ""
    if left.form != right.form:  # a code of digits may have been read as a number
        return float(
            named and bool({left.kind, right.kind} & {"identifier", "code", "postcode", "phone"})
        )
    if left.form == "number" and min(left.filled, right.filled) >= UNIT_ROWS:
        low, high = sorted((abs(left.middle), abs(right.middle)))
        if high > SAME_UNITS * low + 1:
            return 0
    shared = len(left.terms & right.terms)
    overlap = shared / max(min(len(left.terms), len(right.terms)), 1)
    by_values = by_kind and shared >= FEWEST_TERMS and overlap >= SHARED_TERMS
    is_singular = by_kind and left.kind == right.kind and left.kind in SINGULAR_KINDS
    return 4 * named + 2 * is_singular + overlap * (named or is_singular or by_values)


def _columns(graph: Graph) -> list[Column]:
    kinds, text = field_kinds(graph), pl.col("text")
    value = pl.coalesce(pl.col("number").cast(pl.String), text.str.to_lowercase()).unique()
    table = (
        graph.facts.filter(pl.col("attribute").is_in(list(kinds)))
        .group_by("attribute")
        .agg(
            filled=pl.len(),
            length=text.str.len_chars().median(),
            middle=pl.col("number").median(),
            years=(pl.col("number").is_between(*YEARS) & (pl.col("number") % 1 == 0)).all(),
            sample=value.bottom_k_by(value.hash(), SAMPLE),
        )
        .sort("filled", "attribute", descending=[True, False])
        .head(MOST_COLUMNS)
    )
    columns = []
    for name, filled, length, middle, years, sample in table.iter_rows():
        how = graph.attributes[name]
        plain = (
            "text"
            if how.kind == "label"
            else "date"
            if how.kind == "number" and years
            else how.kind
        )
        if how.kind == "label" or length <= LONGEST_FIELD:
            terms = _terms(sample, how.is_value)
            columns.append(
                Column(
                    name, kinds[name] or plain, how.kind == "label", filled, terms, middle or 0.0
                )
            )
    return columns


def _terms(sample: Sequence[str], are_numbers: bool) -> frozenset[str]:
    """Short numbers are left out, since any two columns share them."""
    if are_numbers:
        return frozenset(text for text in sample if len(text.strip("-0.")) > 4)
    return frozenset(
        word for text in sample for word in text.split() if len(word) > 2 or word.isalpha()
    )
