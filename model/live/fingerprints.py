"""What an entity holds, in a few hashes: enough to know it again under another id."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from moalign.model.graph.graph import Graph, rows_about

SKETCH = 24  # words that are kept: those with the smallest hashes, which is a fair sample
WORD = re.compile(r"\w+")


class Fingerprint(NamedTuple):
    digest: str  # of all its values, whatever their columns are called
    name: str  # of its label; empty if it has none
    words: tuple[int, ...]

    def sketched(self) -> "Fingerprint":
        return self._replace(words=self.words[:SKETCH])


def hashed(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="replace"))


def fingerprint(graph: Graph, entity: int) -> Fingerprint:
    """With all its words. An entity without values or pictures is known by its neighbours."""
    values = [
        *rows_about(graph.facts, "entity", entity)["text"],
        *(rows_about(graph.pictures, "entity", entity)["digest"] if graph.pictures.height else ()),
    ]
    return _of(values or _neighbours(graph, entity), graph.entities["label"][entity])


def _neighbours(graph: Graph, entity: int) -> list[str]:
    out = rows_about(graph.edges, "head", entity).select("relation", "tail")
    into = rows_about(graph.edges_by_tail, "tail", entity).select("relation", "head")
    edges = (*out.iter_rows(), *into.iter_rows())
    return [hashed(f"{relation} {graph.ids[other]}") for relation, other in edges]


def _of(values: list[str], label: str | None) -> Fingerprint:
    text = "\n".join(sorted(values)).lower()
    words = sorted({xxh32_intdigest(word.encode(errors="replace")) for word in WORD.findall(text)})
    return Fingerprint(hashed(text), hashed(label.lower()) if label else "", tuple(words))


@dataclass(frozen=True)
class Census:
    """Every entity of a graph, by its fingerprint."""

    graph: Graph

    @cached_property
    def all(self) -> list[Fingerprint]:
        graph, values = self.graph, pl.col("text")
        owned = graph.facts.select("entity", values), graph.pictures.select("entity", text="digest")
        held = dict(pl.concat(owned).group_by("entity").agg(values).iter_rows())
        labels = enumerate(graph.entities["label"])
        return [_of(held.get(n) or _neighbours(graph, n), label) for n, label in labels]

    @cached_property
    def by_hash(self) -> dict[str, list[int]]:
        """By digest, and by name."""
        found: dict[str, list[int]] = {}
        for entity, own in enumerate(self.all):
            for key in ("digest " + own.digest, "name " + own.name)[: 1 + bool(own.name)]:
                found.setdefault(key, []).append(entity)
        return found

    @cached_property
    def holders(self) -> Counter[int]:
        """By word: how many entities have it."""
        return Counter(word for own in self.all for word in own.words)

    def identical(self, other: Fingerprint) -> list[int]:
        return self.by_hash.get("digest " + other.digest, [])

    def namesakes(self, other: Fingerprint) -> list[int]:
        return self.by_hash.get("name " + other.name, [])

    def likeness(self, other: Fingerprint, entity: int) -> float:
        """The share of the `other`'s words that an entity has, with rare ones counting most."""
        own, size = set(self.all[entity].words), len(self.graph) + 1
        weights = {word: math.log(size / max(self.holders[word], 1)) for word in other.words}
        return sum(weights[word] for word in own & weights.keys()) / (sum(weights.values()) or 1)
