"""What a family of made-up tables provides, and the dice that it throws."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from string import ascii_uppercase

from faker import Faker

Row = dict[str, str]
ONSETS = "b br c ch d dr f g gr h j k l m n p pr r s sh st t tr v w z"
RIMES = "a al an ar e el en er ex i in is o on or os u um"
GOOD_WORDS = 400  # a small vocabulary, so that strangers share words as they do in real lists


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale)


class Dice(random.Random):
    def __init__(self, seed: int, locale: str = "en_US") -> None:
        super().__init__(seed)
        self.fake, english = _faker(locale), _faker("en_US")
        self.fake.seed_instance(seed)
        self.words = self.sample(sorted(w for w in english.get_words_list() if w[3:]), GOOD_WORDS)
        self.towns = [self.fake.city() for _ in range(self.choice((6, 30, 300)))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, words: str) -> str:
        return self.choice(words.split()).replace("_", " ")

    def skewed(self, options: list[str]) -> str:
        """The first few are much the commonest."""
        return options[int(len(options) ** self.random()) - 1]

    def word(self) -> str:
        return self.skewed(self.words).title()

    def coined(self) -> str:
        syllables = (self.pick(ONSETS) + self.pick(RIMES) for _ in range(self.randint(2, 3)))
        return "".join(syllables).title()

    def digits(self, count: int) -> str:
        return str(self.randrange(10 ** (count - 1), 10**count))

    def letters(self, count: int) -> str:
        return "".join(self.choices(ascii_uppercase, k=count))


Change = Callable[[Row, Dice], Row]
"""Gives only the cells that change."""


@dataclass(frozen=True)
class Family:
    invent: Callable[[Dice], Row]
    relatives: Mapping[str, Change]  # another entity, with much in common
    variants: Mapping[str, Change]  # the same entity, written another way
    names: int = 1  # the leading columns that every table has
    locales: tuple[str, ...] = ("en_US", "en_GB")
