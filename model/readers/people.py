"""The parts of a person's name, and the given names that stand for each other."""

import re
from functools import cache

TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "dame", "rev", "herr", "frau"}
DEGREES = {"phd", "md", "esq", "mba", "dds"}
GENERATIONS = {"jr", "jnr", "junior", "sr", "snr", "senior", "ii", "iii", "iv"}
PARTICLE = re.compile(r"van|von|de|der|den|del|della|di|da|dos|du|la|le|al|el|bin")


def split_name(name: str) -> tuple[str, str]:
    """The given names, with any Jr. or III, and the family name. One word is a family name."""
    parts = [
        [w for w in part.split() if _bare(w) not in TITLES | DEGREES] for part in name.split(",")
    ]
    generation = [word for part in parts for word in part if _bare(word) in GENERATIONS]
    parts = [kept for part in parts if (kept := [w for w in part if w not in generation])]
    if not parts:
        return "", name
    if len(parts) > 1:  # Smith, John
        return " ".join(parts[1] + generation), " ".join(parts[0])
    words, start = parts[0], len(parts[0]) - 1
    if start and len(_bare(words[-1])) == 1 < len(_bare(words[0])):  # Smith J
        return " ".join(words[1:] + generation), words[0]
    while start > 1 and PARTICLE.fullmatch(_bare(words[start - 1])):
        start -= 1
    return " ".join(words[:start] + generation), " ".join(words[start:])


@cache
def nicknames() -> list[tuple[str, str]]:
    """Pairs such as (margaret, peggy). They are English."""
    from nicknames import NickNamer

    return [(name, each) for name, own in NickNamer().nickname_lookup.items() for each in own]


@cache
def given_names() -> frozenset[str]:
    return frozenset(name for pair in nicknames() for name in pair)


def _bare(word: str) -> str:
    return re.sub(r"\W", "", word.lower())
