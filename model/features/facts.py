"""A graph's attribute values as arrays, and the bags of terms that its text makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, gathered
from moalign.model.compute.sparse import Sparse
from moalign.model.features.edges import codes
from moalign.model.features.spelling import MULTIPLIER, Characters, Terms, number_terms, romanised
from moalign.model.graph.graph import Graph


@dataclass(frozen=True)
class Facts:
    """The rows of `Graph.facts`, by entity."""

    starts: Ints
    attribute: Ints  # its place among the commonest, or 0
    number: Floats  # NaN for text
    grams: Sparse  # TF-IDF of character 3-grams; empty for numbers

    def take(self, entities: Ints) -> "Facts":
        rows, starts = gathered(self.starts, entities)
        return Facts(starts, self.attribute[rows], self.number[rows], self.grams.take(rows))


@dataclass(frozen=True)
class Columns:
    """What is read off `Graph.facts` before any statistics are known."""

    count: int  # of entities
    entity: Ints
    attribute: Ints
    number: Floats
    is_borrowed: Bools
    characters: Characters  # rows are facts
    names: Characters  # those that are labels, romanised

    @classmethod
    def of(cls, graph: Graph) -> Self:
        attribute = codes(graph.facts["attribute"])
        number = graph.facts["number"].to_numpy().astype(np.float64)
        kinds = graph.attributes.values()
        texts = np.flatnonzero(np.isnan(number))
        entity, text = graph.facts["entity"].to_numpy().astype(np.int64), graph.facts["text"]
        is_name = np.array([a.kind == "label" and not a.borrowed for a in kinds], bool)
        names = texts[is_name[attribute[texts]]]
        return cls(
            count=len(graph),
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

    @cached_property
    def wordings(self) -> Ints:
        """By fact: a hash of its attribute and its words; 0 where it has none."""
        sums = np.zeros(len(self.entity), np.uint64)
        np.add.at(sums, self.words.row, self.words.hash)
        hashes = (sums + self.attribute.astype(np.uint64)) * MULTIPLIER
        return np.where(sums != 0, hashes.view(np.int64), 0)

    def terms(self, bag: str) -> tuple[Terms, int]:
        """The terms of one of BAGS, and its number of rows."""
        return BAGS[bag](self), len(self.entity) if bag == "facts" else self.count

    @cached_property
    def own(self) -> Ints:
        return np.where(self.is_borrowed, -1, self.entity)

    def runs(self, n: int) -> Terms:
        return self.names.squeezed().grams(n).into(self.own)

    def numbers(self) -> Terms:
        rows = np.flatnonzero(~np.isnan(self.number))
        return number_terms(self.number[rows], self.entity[rows])


BAGS: dict[str, Callable[[Columns], Terms]] = {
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
