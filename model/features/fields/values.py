"""The values of each field, as arrays that compiled loops compare."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh3_64_intdigest

from moalign.model.compute.arrays import Floats, Ints, gathered, offsets, owners
from moalign.model.features.fields.pairing import Field
from moalign.model.features.fields.tokens import Part, Token, consonants, tokens_of
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.readers.coordinates import read_coordinates
from moalign.model.readers.people import split_name

MOST_VALUES = 12  # of one field of one entity: each is compared with each of the other's
NUMBER_KINDS = ("number", "date", "birth_date", "position")
NOWHERE = math.nan, math.nan


def hash_of(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1


class Reading(NamedTuple):
    """One value of a field, and the one or two facts that it comes from."""

    facts: tuple[int, int]
    text: str = ""
    numbers: tuple[float, float] = NOWHERE


@dataclass(frozen=True)
class Lexicon:
    """The distinct tokens of some values."""

    hash: Ints
    part: Ints
    letters: Ints  # a bit for each character that occurs in it
    sound: Ints  # a hash of its consonants
    sound_length: Ints
    starts: Ints
    characters: Ints
    weight: Floats  # its rarity

    @classmethod
    def of(cls, tokens: Sequence[Token]) -> Self:
        spelled = [word.encode("ascii", "replace") for word, _ in tokens]
        characters = np.frombuffer(b"".join(spelled), np.uint8)
        starts = np.concatenate([[0], np.cumsum([*map(len, spelled)])]).astype(np.int64)
        bits = np.int64(1) << (characters.astype(np.int64) - ord("0")) % 63
        sounds = [consonants(word) for word, _ in tokens]
        return cls(
            hash=np.array([hash_of(word) for word, _ in tokens], np.int64),
            part=np.array([part for _, part in tokens], np.int8),
            letters=np.bitwise_or.reduceat(bits, starts[:-1]),
            sound=np.array([*map(hash_of, sounds)], np.int64),
            sound_length=np.array([*map(len, sounds)], np.int8),
            starts=starts,
            characters=characters,
            weight=np.zeros(len(tokens), np.float32),
        )


@dataclass(frozen=True)
class FieldValues:
    """A row for each value, by entity and field."""

    starts: Ints  # by entity
    field: Ints
    facts: Ints  # [row, 2]
    key: Ints  # a hash of the field and the value
    holders: Floats  # how many entities of both graphs have this value
    numbers: Floats  # [row, 2]: a number or a decimal year; or a latitude and a longitude
    token_starts: Ints
    tokens: Ints  # into the lexicon
    lexicon: Lexicon

    @classmethod
    def of(
        cls, graph: Graph, side: Side, fields: Sequence[Field], kinds: Mapping[str, str]
    ) -> Self:
        """Rarity is left at zero."""
        numbered: dict[Token, int] = {}

        @cache
        def spelled(text: str, kind: str) -> tuple[int, list[int]]:
            tokens = tokens_of(text, kind)
            return _key(tokens), [numbered.setdefault(token, len(numbered)) for token in tokens]

        has_people = any(field.kind == "given_name" for field in fields)
        entities, places, facts, keys, numbers, sizes, tokens = ([] for _ in range(7))  # type: ignore[var-annotated]
        for entity, own in _facts_by_entity(graph, {n for f in fields for n in f.attributes[side]}):
            for place, field in enumerate(fields):
                kind = "person" if has_people and field.kind == "name" else field.kind
                for value in islice(_readings(field, side, own, kinds), MOST_VALUES):
                    key, its = (
                        spelled(value.text, kind)
                        if value.text
                        else (hash_of(str(value.numbers)), [])
                    )
                    if its or not value.text:
                        entities.append(entity)
                        places.append(place)
                        facts += value.facts
                        keys.append(key ^ place)
                        numbers += value.numbers
                        sizes.append(len(its))
                        tokens += its
        return cls(
            starts=offsets(np.array(entities, np.int64), len(graph)),
            field=np.array(places, np.int8),
            facts=np.array(facts, np.int32).reshape(-1, 2),
            key=np.array(keys, np.int64),
            holders=np.zeros(len(keys), np.float32),
            numbers=np.array(numbers, np.float64).reshape(-1, 2),
            token_starts=np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64),
            tokens=np.array(tokens, np.int32),
            lexicon=Lexicon.of(list(numbered)),
        )

    def rows(self, rows: Ints, starts: Ints) -> "FieldValues":
        """Only these, which `starts` divides among the entities."""
        entries, token_starts = gathered(self.token_starts, rows)
        names = ("field", "facts", "key", "holders", "numbers")
        columns = {name: getattr(self, name)[rows] for name in names}
        tokens = self.tokens[entries]
        return replace(self, starts=starts, token_starts=token_starts, tokens=tokens, **columns)

    def take(self, entities: Ints) -> "FieldValues":
        return self.rows(*gathered(self.starts, entities))


def identifiers(fields: Sequence[Field], values: FieldValues) -> Ints:
    """[entity, identifier field]: the key of its value; 0 if it has none, or several."""
    places = [place for place, field in enumerate(fields) if field.kind == "identifier"]
    keys = np.zeros((len(values.starts) - 1, len(places)), np.int64)
    for column, place in zip(keys.T, places, strict=True):
        rows = np.flatnonzero(values.field == place)
        entity = owners(values.starts)[rows]
        column[entity] = values.key[rows] * (np.bincount(entity)[entity] == 1)
    return keys


Fact = tuple[int, str, float | None]  # its row, text and number
Facts = Mapping[str, Sequence[Fact]]  # by attribute


def _facts_by_entity(graph: Graph, wanted: set[str]) -> Iterator[tuple[int, Facts]]:
    last = -1
    own: dict[str, list[Fact]] = defaultdict(list)
    for row, (entity, attribute, text, number) in enumerate(
        graph.facts.iter_rows() if wanted else ()
    ):
        if entity != last and own:
            yield last, own
            own = defaultdict(list)
        if attribute in wanted:
            last = entity
            own[attribute].append((row, text, number))
    if own:
        yield last, own


def _readings(field: Field, side: Side, own: Facts, kinds: Mapping[str, str]) -> Iterator[Reading]:
    parts: dict[str, Fact] = {}  # of a name or a position that takes two attributes
    for name in field.attributes[side]:
        for row, text, number in own.get(name, ()):
            kind = kinds[name]
            if kind in ("latitude", "longitude") or (
                field.kind == "name" and kind.endswith("_name")
            ):
                parts.setdefault(kind, (row, text, number))
            elif field.kind == "position":
                if position := read_coordinates(text):
                    yield Reading((row, row), numbers=position)
            elif field.kind in NUMBER_KINDS:
                if number is not None:
                    yield Reading((row, row), numbers=(number, 0.0))
            elif field.kind.endswith("_name") and kind != field.kind:
                if not kind.endswith("_name") and (
                    part := split_name(text)[field.kind == "family_name"]
                ):
                    yield Reading((row, row), part)
            else:
                yield Reading((row, row), text)
    if ordered := [
        parts[k] for k in ("given_name", "family_name", "latitude", "longitude") if k in parts
    ]:
        rows, texts, numbers = zip(*ordered, strict=True)
        if field.kind == "name":
            yield Reading((rows[0], rows[-1]), " ".join(texts))
        elif len(rows) == 2 and None not in numbers and any(numbers):
            yield Reading((rows[0], rows[1]), numbers=(numbers[0], numbers[1]))


def _key(tokens: Sequence[Token]) -> int:
    """Spaces count only between digits: `PS LX 35` is `PSLX35`, but `1 23` is not `12 3`."""
    text = ""
    for word, part in tokens:
        if part is not Part.WEAK:
            text += " " * (text[-1:].isdigit() and word[0].isdigit()) + word
    return hash_of(text)
