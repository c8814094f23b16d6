"""What each round does. Only small graphs can afford everything in every round."""

from dataclasses import dataclass
from typing import Literal

SMALL = 5000  # entities a side, for which a search by vector takes under a second
SMALL_TABLE = 800  # without relations, later searches seldom find what the first did not
USUAL_ROUNDS = 5  # that teach: more follow only while links still spread
ENCODER_ROUNDS = 3  # the last ones that teach: by then, most links are found
LAST_ROUNDS = 2  # with every seed pinned. Without relations, one is as good
MOST_SELF_TAUGHT = 8  # with few seeds to check them, more let wrong links confirm each other


@dataclass(frozen=True)
class Plan:
    is_first: bool
    validates: bool  # it may be the last that teaches, after which the held-out seeds return
    teaches: bool  # held-out seeds teach the scorer
    encodes: bool  # it starts by training the encoder
    wide: bool  # settled entities get new candidates too
    search: Literal["everyone", "unsettled"] | None  # who searches all entities by vector
    loose: Literal["search", "deep"] | None  # the unsettled by vector, among themselves
    hubness: bool  # each entity's surroundings are measured afresh
    ranks: bool  # its pairs are served, so those with a pinned entity are weighed too
    thrifty: bool = False  # there are fewer candidates, and settled entities get next to none


def schedule(rounds: int, entities: int, has_relations: bool) -> list[Plan]:
    """For at most so many `rounds` that teach, and the larger graph's number of `entities`."""
    rounds = min(rounds, USUAL_ROUNDS)
    small = entities <= (SMALL if has_relations else SMALL_TABLE)
    last = rounds + (LAST_ROUNDS - 1) * has_relations
    encoding = max(rounds - ENCODER_ROUNDS, 1)

    def plan(number: int) -> Plan:
        teaches, encodes = number < rounds, number == encoding
        wide = small or number in (0, 1, last) or (encodes and has_relations)
        again: Literal["unsettled"] | None = "unsettled" if encodes else None
        return Plan(
            is_first=not number,
            validates=(rounds - 1 if has_relations else encoding) <= number < rounds,
            teaches=teaches,
            encodes=encodes,
            wide=wide,
            search="everyone" if small or not number else again,
            loose=("search" if teaches else "deep") if (wide or encodes) and number else None,
            hubness=small or number < 2,
            ranks=number == last,
        )

    return [plan(number) for number in range(last + 1)]


def spare_rounds(rounds: int, has_relations: bool, self_taught: bool) -> int:
    """The most that may be added. Without relations, seeds leave nothing to spread."""
    most = MOST_SELF_TAUGHT if self_taught else rounds if has_relations else USUAL_ROUNDS
    return min(rounds, most) - USUAL_ROUNDS
