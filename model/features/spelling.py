"""Text as hashed words and character n-grams, which catch what a language model misses."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from moalign.model.compute.arrays import (
    Floats,
    Ints,
    distinct,
    firsts,
    offsets,
    pack,
    union,
    unpack,
)
from moalign.model.compute.sparse import Sparse, SparsePile

FEWEST_BITS, MOST_BITS = 14, 23  # of a bucket's number: more text gets more buckets
LONGEST_TEXT = 2000  # characters compared; what identifies an entity comes early
SPACE = ord(" ")
PLAIN_ASCII = bytes(code if chr(code).isalnum() else SPACE for code in range(256)).lower()
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Terms:
    """Occurrences of hashed terms, each in some row."""

    row: Ints
    hash: Hashes

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(np.r_[self.row, other.row], np.r_[self.hash, other.hash])

    def into(self, rows: Ints) -> "Terms":
        """Move row i's terms to `rows[i]`, or drop them where that is -1."""
        moved = rows[self.row]
        return Terms(moved[moved >= 0], self.hash[moved >= 0])

    def counts(self, height: int, bits: int) -> Sparse:
        mixed = (self.hash ^ self.hash >> np.uint64(29)) * MULTIPLIER
        keys, counts = distinct(pack(self.row, mixed >> np.uint64(64 - bits)))
        rows, buckets = unpack(keys)
        weights = counts.astype(np.float32)
        return Sparse(offsets(rows, height), buckets.astype(np.int32), weights, 2**bits)


def plain(text: str) -> str:
    """Lower case, without accents or punctuation."""
    if (text := text[:LONGEST_TEXT]).isascii():  # three times as fast
        return b" ".join(text.encode().translate(PLAIN_ASCII).split()).decode()
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def romanised(text: str) -> str:
    """Plain, and in Latin letters, so that `淮南` is spelled like `Huainan`."""
    return plain(text if text.isascii() else anyascii(plain(text)))


@dataclass(frozen=True)
class Characters:
    """Many texts as one array of code points, each text between two spaces."""

    row: Ints
    code: Hashes

    @classmethod
    def of(cls, texts: Sequence[str], rows: Ints, spell: Callable[[str], str] = plain) -> Self:
        padded = [f" {spell(text)} " for text in texts]
        code = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
        return cls(np.repeat(rows, np.array([len(text) for text in padded], np.int64)), code)

    def squeezed(self) -> "Characters":
        """Without spaces, so that `PS-LX350` and `PSLX 350` are spelled alike."""
        kept = self.code != SPACE
        return Characters(self.row[kept], self.code[kept])

    def grams(self, n: int) -> Terms:
        count = max(len(self.code) - n + 1, 0)
        hashes = np.full(count, n, np.uint64)
        for i in range(n):
            hashes = (hashes + self.code[i : i + count]) * MULTIPLIER
        inside = self.row[:count] == self.row[n - 1 : n - 1 + count]
        return Terms(self.row[:count][inside], hashes[inside])

    def words(self) -> Terms:
        return self._runs(np.flatnonzero(self.code != SPACE))

    def digits(self) -> Terms:
        """The numbers inside text: `PDP6020` and `PDP5020` are spelled alike, and differ."""
        return self._runs(np.flatnonzero((self.code >= ord("0")) & (self.code <= ord("9"))))

    def _runs(self, letters: Ints) -> Terms:
        starts = firsts(letters - np.arange(len(letters)))
        place = np.arange(len(letters)) - np.repeat(starts, np.diff(starts, append=len(letters)))
        powers = np.cumprod(np.full(place.max(initial=0) + 1, MULTIPLIER))
        hashes = np.add.reduceat(self.code[letters] * powers[place], starts)
        return Terms(self.row[letters[starts]], hashes)


def number_terms(numbers: Floats, rows: Ints) -> Terms:
    """Numbers that agree in their first five or six digits share a term."""
    mantissa, exponent = np.frexp(numbers)
    hashes = np.round(mantissa * 2**18).astype(np.int64) * 4096 + exponent
    return Terms(rows, hashes.view(np.uint64) * MULTIPLIER)


@dataclass(frozen=True)
class Rarity:
    """Inverse document frequencies over both graphs, by bucket."""

    weights: Floats

    @classmethod
    def of(cls, counts: Sequence[Sparse]) -> Self:
        """`counts` are both graphs', with MOST_BITS."""
        terms = sum(len(union([union([b.columns]) for b in bag.blocks()])) for bag in counts)
        bits = min(max((8 * terms).bit_length(), FEWEST_BITS), MOST_BITS)
        holders = np.zeros(2**bits, np.int64)
        for block in (block for bag in counts for block in bag.blocks()):
            np.add.at(holders, _coarsened(block, bits).columns, 1)
        rows = sum(np.count_nonzero(np.diff(bag.starts)) for bag in counts)
        return cls((1 + np.log((1 + rows) / (1 + holders))).astype(np.float16))

    @property
    def bits(self) -> int:
        return len(self.weights).bit_length() - 1

    def weighed(self, counts: Sparse) -> Sparse:
        """TF-IDF rows of length 1."""
        pile = SparsePile(len(self.weights))
        for block in (_coarsened(block, self.bits) for block in counts.blocks()):
            weights = (1 + np.log(block.weights)) * self.weights[block.columns]
            pile.add(replace(block, weights=weights).unit())
        return pile.sparse()


def _coarsened(counts: Sparse, bits: int) -> Sparse:
    """In fewer buckets. Those that merge are neighbours, since a bucket is a hash's first bits."""
    if counts.width == 2**bits:
        return counts
    buckets = counts.columns >> counts.width.bit_length() - 1 - bits
    runs = firsts(pack(counts.rows, buckets))
    starts, weights = np.searchsorted(runs, counts.starts), np.add.reduceat(counts.weights, runs)
    return Sparse(starts, buckets[runs], weights, 2**bits)
