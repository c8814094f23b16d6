"""A graph's attribute values as arrays, and the bags of terms that its text makes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moalign.index.disk import stacked
from moalign.model.compute.arrays import (
    Bools,
    Floats,
    Ints,
    Rows,
    gathered,
    offsets,
    slices_of_groups,
)
from moalign.model.compute.sparse import Sparse, SparsePile
from moalign.model.features.edges import codes
from moalign.model.features.spelling import MULTIPLIER, Characters, Terms, number_terms, romanised
from moalign.model.graph.graph import Graph

BLOCK = 2**19  # bytes of text at a time: its terms take some hundred times as many


@dataclass(frozen=True)
class Facts:
    """The rows of `Graph.facts`, by entity."""

    starts: Ints
    attribute: Ints  # its place among the commonest, or 0
    number: Floats  # NaN for text
    grams: Sparse  # TF-IDF of character 3-grams; empty for numbers

    def take(self, entities: Rows) -> "Facts":
        rows, starts = gathered(self.starts, entities)
        return Facts(starts, self.attribute[rows], self.number[rows], self.grams.take(rows))


@dataclass(frozen=True)
class Columns:
    """What is read off `Graph.facts` before any statistics are known."""

    entity: Ints
    attribute: Ints
    number: Floats
    wordings: Ints  # a hash of the attribute and its words; 0 where there are none
    counts: dict[str, Sparse]  # of the terms, by bag

    @classmethod
    def of(cls, graph: Graph, bits: Mapping[str, int]) -> Self:
        """`bits` names the BAGS that are wanted, with the length of their buckets' numbers."""
        entity = graph.facts["entity"].to_numpy().astype(np.int64)
        starts, lengths = (
            offsets(entity, len(graph)),
            graph.facts["text"].str.len_bytes().to_numpy(),
        )
        piles = {name: SparsePile(2**each) for name, each in bits.items()}
        parts = []
        for span in slices_of_groups(np.append(0, np.cumsum(lengths, dtype=int))[starts], BLOCK):
            texts = Texts.of(graph, span, slice(starts[span.start], starts[span.stop]))
            parts.append((texts.attribute, texts.number, texts.wordings))
            for name, pile in piles.items():
                height = len(texts.entity) if name == "facts" else span.stop - span.start
                pile.add(BAGS[name](texts).counts(height, bits[name]))
        attribute, number, wordings = map(stacked, zip(*parts, strict=True))
        return cls(entity, attribute, number, wordings, {k: v.sparse() for k, v in piles.items()})


@dataclass(frozen=True)
class Texts:
    """The facts of some entities, both numbered afresh."""

    entity: Ints
    attribute: Ints
    number: Floats
    is_borrowed: Bools
    characters: Characters  # rows are facts
    names: Characters  # those that are labels, romanised

    @classmethod
    def of(cls, graph: Graph, entities: slice, rows: slice) -> Self:
        facts = graph.facts[rows]
        attribute, number = codes(facts["attribute"]), facts["number"].to_numpy().astype(np.float64)
        kinds = graph.attributes.values()
        texts = np.flatnonzero(np.isnan(number))
        entity, text = facts["entity"].to_numpy().astype(np.int64) - entities.start, facts["text"]
        is_name = np.array([a.kind == "label" and not a.borrowed for a in kinds], bool)
        names = texts[is_name[attribute[texts]]]
        return cls(
            entity=entity,
            attribute=attribute,
            number=number,
            is_borrowed=np.array([a.borrowed for a in kinds], bool)[attribute],
            characters=Characters.of(text.gather(texts).to_list(), texts),
            names=Characters.of(text.gather(names).to_list(), names, romanised),
        )

    @cached_property
    def words(self) -> Terms:
        return self.characters.words()

    @property
    def wordings(self) -> Ints:
        sums = np.zeros(len(self.entity), np.uint64)
        np.add.at(sums, self.words.row, self.words.hash)
        hashes = (sums + self.attribute.astype(np.uint64)) * MULTIPLIER
        return np.where(sums != 0, hashes.view(np.int64), 0)

    @cached_property
    def own(self) -> Ints:
        return np.where(self.is_borrowed, -1, self.entity)

    def runs(self, n: int) -> Terms:
        return self.names.squeezed().grams(n).into(self.own)

    def numbers(self) -> Terms:
        rows = np.flatnonzero(~np.isnan(self.number))
        return number_terms(self.number[rows], self.entity[rows])


BAGS: dict[str, Callable[[Texts], Terms]] = {
    "facts": lambda c: c.characters.grams(3),
    "label_grams": lambda c: c.names.grams(3).into(c.own),
    "label_runs": lambda c: c.runs(5) + c.runs(7),
    "text_grams": lambda c: c.characters.grams(3).into(c.own),
    "text_runs": lambda c: c.characters.squeezed().grams(6).into(c.own),
    "words": lambda c: c.words.into(c.own),
    "digits": lambda c: c.characters.digits().into(c.own),
    "borrowed_words": lambda c: c.words.into(np.where(c.is_borrowed, c.entity, -1)),
    "keys": lambda c: c.words.into(c.entity) + c.runs(5) + c.numbers(),
}
"""`facts` has a row for each fact, the others for each entity. `keys` look up candidates."""
