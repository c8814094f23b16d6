"""Entities, edges and facts in the words of the user's own files."""

import re
from dataclasses import dataclass

from moalign.model.compute.arrays import Ints
from moalign.model.features.spelling import plain
from moalign.model.graph.graph import Graph, rows_about
from moalign.model.graph.names import local_name

LONGEST = 120  # characters of a quoted value: about a line


def percent(cosine: float) -> str:
    return f"{max(cosine, 0):.0%}"


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def listed(items: list[str]) -> str | None:
    return clipped(", ".join(items)) or None


def by_place(names: list[str], places: Ints) -> dict[int, str]:
    """The names that have a place of their own among the commonest."""
    return {place: name for name, place in zip(names, places.tolist(), strict=True) if place}


@dataclass(frozen=True)
class Wording:
    """`subjects` holds the entities spoken of, and `known` their neighbours. They may be one."""

    subjects: Graph
    known: Graph
    relations: dict[int, str]  # by place

    def edge(self, role: int, neighbour: int) -> str:
        id, label = self.known.entities.row(neighbour)[:2]
        relation = local_name(self.relations.get(role // 2, ""))
        return f"{relation} {'←' if role % 2 else '→'} {clipped(label or id)}".lstrip()

    def fact(self, row: int) -> str:
        _, attribute, text, _ = self.subjects.facts.row(row)
        return f"{local_name(attribute)}: {clipped(text)}"

    def texts(self, rows: Ints) -> str:
        """The values of a few facts that make one, as a given and a family name do."""
        return clipped(
            " ".join(self.subjects.facts["text"][row] for row in dict.fromkeys(rows.tolist()))
        )

    def facts(self, rows: Ints) -> str:
        return ", ".join(map(self.fact, dict.fromkeys(rows.tolist())))

    def label(self, entity: int) -> str | None:
        label = self.subjects.entities["label"][entity]
        return label and clipped(label)

    def types(self, entity: int) -> str | None:
        return listed([*map(local_name, rows_about(self.subjects.types, "entity", entity)["type"])])

    def digits(self, entity: int) -> list[str]:
        """The numbers inside an entity's own text, those of its names first."""
        kinds = self.subjects.attributes
        texts = [
            (kinds[attribute].kind != "label", plain(text))
            for _, attribute, text, number in rows_about(
                self.subjects.facts, "entity", entity
            ).iter_rows()
            if number is None and not kinds[attribute].borrowed
        ]
        return [*dict.fromkeys(re.findall("[0-9]+", " ".join(text for _, text in sorted(texts))))]
