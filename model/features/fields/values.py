"""The values of each field, as arrays that compiled loops compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from moalign.model.compute.arrays import Floats, Ints, Rows, firsts, gathered, offsets, owners
from moalign.model.features.fields.pairing import Field
from moalign.model.features.fields.readings import Facts, Value, readings
from moalign.model.features.fields.tokens import LONGEST_TOKEN, Part, Token, tokens_of
from moalign.model.features.spelling import MULTIPLIER
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side

MOST_VALUES = 12  # of one field of one entity: each is compared with each of the other's
SOUNDS, SILENT = bytes.maketrans(b"cqgbdzwf", b"kkkptsvv"), b"aeiouyjh"  # as romanisations differ


def _consonants(characters: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """By word: a hash of what its spellings have in common, and the length of that.

    `Yevgeny` has the consonants of `Evgeniy`.
    """
    word = owners(starts)
    rows = firsts(word << 8 | characters)  # a doubled letter counts once
    rows = rows[~np.isin(characters[rows], list(SILENT))]
    sounds = np.frombuffer(characters[rows].tobytes().translate(SOUNDS), np.uint8)
    first = offsets(word[rows], len(starts) - 1)
    powers = np.cumprod(np.full(LONGEST_TOKEN, MULTIPLIER))[
        np.arange(len(rows)) - first[word[rows]]
    ]
    hashes = np.zeros(len(starts) - 1, np.uint64)
    np.add.at(hashes, word[rows], sounds * powers)
    return hashes.view(np.int64), np.diff(first).astype(np.int8)


def hash_of(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1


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
        sound, sound_length = _consonants(characters, starts)
        return cls(
            hash=np.array([hash_of(word) for word, _ in tokens], np.int64),
            part=np.array([part for _, part in tokens], np.int8),
            letters=np.bitwise_or.reduceat(bits, starts[:-1]),
            sound=sound,
            sound_length=sound_length,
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
    spelling: Ints  # a hash that also tells apart the ways to write one value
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
        keys, spellings, sizes, tokens = (list[int]() for _ in range(4))

        def spelled(value: Value, place: int, kind: str) -> int:
            """Its row in those lists; -1 if it says nothing."""
            own = tokens_of(value, kind) if isinstance(value, str) else ()
            if isinstance(value, str) and not own:
                return -1
            spellings.append(hash_of(str(value)))
            keys.append((_key(own) if own else spellings[-1]) ^ place)
            sizes.append(len(own))
            tokens.extend([numbered.setdefault(token, len(numbered)) for token in own])
            return len(keys) - 1

        has_people = any(field.kind == "given_name" for field in fields)
        facts = Facts.of(graph)
        parts: list[tuple[Ints, Floats]] = [(np.zeros((0, 5), np.int64), np.zeros((0, 2)))]
        for place, field in enumerate(fields):
            kind = "person" if has_people and field.kind == "name" else field.kind
            read = readings(field, side, facts, kinds).first(MOST_VALUES)
            rows = {value: spelled(value, place, kind) for value in dict.fromkeys(read.values)}
            row = np.fromiter(map(rows.__getitem__, read.values), np.int64, len(read.values))
            columns = read.entity, np.full(len(row), place), row, *read.facts.T
            parts.append((np.stack(columns, axis=1)[row >= 0], read.numbers[row >= 0]))
        table, numbers = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(table[:, 0], kind="stable")
        entity, places, row = table[order, :3].T
        entries, token_starts = gathered(np.cumsum([0, *sizes]), row)
        return cls(
            starts=offsets(entity, len(graph)),
            field=places.astype(np.int8),
            facts=table[order, 3:].astype(np.int32),
            key=np.array(keys, np.int64)[row],
            spelling=np.array(spellings, np.int64)[row],
            holders=np.zeros(len(row), np.float32),
            numbers=numbers[order],
            token_starts=token_starts,
            tokens=np.array(tokens, np.int32)[entries],
            lexicon=Lexicon.of(list(numbered)),
        )

    def rows(self, rows: Rows, starts: Ints) -> "FieldValues":
        """Only these, which `starts` divides among the entities."""
        entries, token_starts = gathered(self.token_starts, rows)
        names = ("field", "facts", "key", "spelling", "holders", "numbers")
        columns = {name: getattr(self, name)[rows] for name in names}
        tokens = self.tokens[entries]
        return replace(self, starts=starts, token_starts=token_starts, tokens=tokens, **columns)

    def take(self, entities: Rows) -> "FieldValues":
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


def _key(tokens: Sequence[Token]) -> int:
    """Spaces count only between digits: `PS LX 35` is `PSLX35`, but `1 23` is not `12 3`."""
    text = ""
    for word, part in tokens:
        if part is not Part.WEAK:
            text += " " * (text[-1:].isdigit() and word[0].isdigit()) + word
    return hash_of(text)
