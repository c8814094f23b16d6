"""A graph's attribute values as arrays, and the bags of terms that its text makes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from model.arrays import Bools, Floats, Ints, gathered
from model.features.edges import codes
from model.features.spelling import MULTIPLIER, Characters, Terms, number_terms
from model.graph.graph import Graph
from model.sparse import Sparse

TEXT_BAGS = ("label_grams", "label_runs", "text_grams", "text_runs", "words", "borrowed_words")
"""The bags that are compared as evidence. Runs are long n-grams that ignore spaces."""
EXACT_BAGS = ("label_words", "label_digits", "digits")
"""Those that are compared term by term: what one entity has, and the other lacks."""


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

    entity: Ints
    attribute: Ints
    number: Floats
    is_label: Bools
    is_borrowed: Bools
    characters: Characters  # rows are facts

    @classmethod
    def of(cls, graph: Graph) -> Self:
        attribute = codes(graph.facts["attribute"])
        number = graph.facts["number"].to_numpy().astype(np.float64)
        kinds = graph.attributes.values()
        texts = np.flatnonzero(np.isnan(number))
        return cls(
            entity=graph.facts["entity"].to_numpy().astype(np.int64),
            attribute=attribute,
            number=number,
            is_label=np.array([a.kind == "label" for a in kinds], bool)[attribute],
            is_borrowed=np.array([a.borrowed for a in kinds], bool)[attribute],
            characters=Characters.of(graph.facts["text"].gather(texts).to_list(), texts),
        )

    @cached_property
    def _words(self) -> Terms:
        return self.characters.words()

    @cached_property
    def wordings(self) -> Ints:
        """By fact: a hash of its attribute and its words; 0 where it has none."""
        sums = np.zeros(len(self.entity), np.uint64)
        np.add.at(sums, self._words.row, self._words.hash)
        hashes = (sums + self.attribute.astype(np.uint64)) * MULTIPLIER
        return np.where(sums != 0, hashes.view(np.int64), 0)

    def terms(self) -> dict[str, Terms]:
        """By entity: the bags, and the `keys` that look up candidates. By fact: `facts`."""
        own = np.where(self.is_borrowed, -1, self.entity)
        label = np.where(self.is_label, own, -1)
        grams, squeezed = self.characters.grams(3), self.characters.squeezed()
        runs = squeezed.grams(5).into(label)
        digits = self.characters.digits()
        numbered = np.flatnonzero(~np.isnan(self.number))
        numbers = number_terms(self.number[numbered], self.entity[numbered])
        return {
            "facts": grams,
            "label_grams": grams.into(label),
            "label_runs": runs + squeezed.grams(7).into(label),
            "text_grams": grams.into(own),
            "text_runs": squeezed.grams(6).into(own),
            "words": self._words.into(own),
            "label_words": self._words.into(label),
            "label_digits": digits.into(label),
            "digits": digits.into(own),
            "borrowed_words": self._words.into(np.where(self.is_borrowed, self.entity, -1)),
            "keys": self._words.into(self.entity) + runs + numbers,
        }
