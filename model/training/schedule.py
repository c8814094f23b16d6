"""What each round does. Only small graphs can afford everything in every round."""

from dataclasses import dataclass
from typing import Literal

SMALL = 5000  # entities a side, for which a search by vector takes under a second
USUAL_ROUNDS = 5  # that teach: more follow only while links still spread
ENCODER_ROUNDS = 3  # the last ones that teach: by then, most links are found
LAST_ROUNDS = 2  # with every seed pinned


@dataclass(frozen=True)
class Plan:
    is_first: bool
    validates: bool  # the last that teaches: after it, the held-out seeds return as links
    teaches: bool  # held-out seeds teach the scorer
    encodes: bool  # it starts by training the encoder
    wide: bool  # settled entities get new candidates too
    search: Literal["everyone", "unsettled"] | None  # who searches all entities by vector
    loose: Literal["search", "deep"] | None  # the unsettled by vector, among themselves
    hubness: bool  # each entity's surroundings are measured afresh
    ranks: bool  # its pairs are served, so those with a pinned entity are weighed too


def schedule(rounds: int, entities: int) -> list[Plan]:
    """For at most so many `rounds` that teach, and the larger graph's number of `entities`."""
    rounds = min(rounds, USUAL_ROUNDS)
    small, last = entities <= SMALL, rounds + LAST_ROUNDS - 1

    def plan(number: int) -> Plan:
        teaches, encodes = number < rounds, number == max(rounds - ENCODER_ROUNDS, 1)
        wide = small or encodes or number in (0, 1, last)
        return Plan(
            is_first=not number,
            validates=number == rounds - 1,
            teaches=teaches,
            encodes=encodes,
            wide=wide,
            search="everyone" if small or not number else "unsettled" if encodes else None,
            loose=("search" if teaches else "deep") if wide and number else None,
            hubness=small or number < 2,
            ranks=number == last,
        )

    return [plan(number) for number in range(last + 1)]
