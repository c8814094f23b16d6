"""A value as tokens in one spelling: `Rocky III` and `ROCKY 3` are alike."""

import re
from enum import IntEnum
from functools import lru_cache

from moalign.model.features.spelling import romanised
from moalign.model.readers.organisations import legal_forms
from moalign.model.readers.people import TITLES, given_names

MOST_TOKENS, LONGEST_TOKEN = 32, 40  # that are compared: what identifies a thing comes early
PHONE_DIGITS = 9  # the last ones, which leave out a country's prefix and a trunk zero
SMALL_WORD = re.compile(r"the|of|and|for|at|in|on|de|la|le|der|die|und|et")
PART_NUMBER = re.compile(r"\b(?!(?:1[89]|20)\d\d-)(?=[\d-]{8})\d+(?:-\d+)+\b")  # but no years
NOTHING = {"unknown", "none", "null", "na", "tbd", "notavailable", "notknown", "unspecified"}

_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_COUNTED = "one two three four five six seven eight nine ten eleven twelve"
_ORDINAL = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
NUMERALS = {w: str(n) for row in (_ROMAN, _COUNTED, _ORDINAL) for n, w in enumerate(row.split(), 1)}
SPELLINGS = {"junior": "jr", "jnr": "jr", "senior": "sr", "snr": "sr", "apartment": "apt"}
SEXES = {"m": "male", "man": "male", "f": "female", "w": "female", "woman": "female"}
OTHER_SCRIPT = re.compile(r"[^\W\u0000-\u036f\u1e00-\u1fff\u2100-\u218f\uff00-\uff5e]")


class Part(IntEnum):
    """What a token does in its value."""

    WEAK = 0  # a legal form, a title or a small word: no evidence either way
    WORD = 1
    ROMANISED = 2  # a word from another script, which has many Latin spellings
    GIVEN = 3  # a word that has nicknames, or is one
    LETTER = 4  # an initial, or a mark as in `Block C`
    GENERATION = 5
    NUMBER = 6
    CODE = 7  # letters and digits, or too many digits to be a count


Token = tuple[str, Part]


def tokens_of(text: str, kind: str) -> tuple[Token, ...]:
    """None at all for a value that only says that it is unknown."""
    if kind == "phone":
        text = re.sub(r"\D", "", re.split(r"(?i)x|ext", text)[0])[-PHONE_DIGITS:]
    text = text.replace("'", "").replace("\u2019", "")
    if "-" in text:
        text = PART_NUMBER.sub(lambda found: found[0].replace("-", ""), text)
    words = romanised(text).split()[:MOST_TOKENS]
    squeezed = "".join(words)
    if not words or squeezed in NOTHING:
        return ()
    if kind in ("identifier", "code", "phone", "postcode"):
        is_filler = (
            kind != "identifier" and len(squeezed) > 3 and set(squeezed) in ({"0"}, {"9"}, {"x"})
        )
        return () if is_filler else ((squeezed.lstrip("0")[-LONGEST_TOKEN:] or "0", Part.CODE),)
    if kind == "sex":
        return ((SEXES.get(squeezed, squeezed[:LONGEST_TOKEN]), Part.WORD),)
    is_person = kind in ("given_name", "family_name", "person")
    if is_person and not (words := [word for word in words if word not in TITLES]):
        return ()
    tokens = [_token(word, place > 0, is_person) for place, word in enumerate(words)]
    for place in range(len(words) - 1, 0, -1) if not is_person else ():
        if words[place] not in legal_forms():
            break
        tokens[place] = words[place], Part.WEAK
    if not text.isascii() and OTHER_SCRIPT.search(text):
        tokens = [(w, Part.ROMANISED if part is Part.WORD else part) for w, part in tokens]
    if all(part is Part.WEAK for _, part in tokens):
        return tuple((word, Part.WORD) for word, _ in tokens)
    return tuple(tokens)


@lru_cache(maxsize=2**16)
def _token(word: str, follows: bool, is_person: bool) -> Token:
    word = SPELLINGS.get(word, word[:LONGEST_TOKEN])
    if word in ("jr", "sr") or (is_person and follows and word in ("ii", "iii", "iv")):
        return word, Part.GENERATION
    if word in NUMERALS and not is_person and (follows or len(word) > 1):
        return NUMERALS[word], Part.NUMBER
    if not word.isalpha():
        number = re.fullmatch(r"0*(\d{1,5})(?:st|nd|rd|th)?", word)
        return (number[1], Part.NUMBER) if number else (word, Part.CODE)
    if len(word) == 1:
        return word, Part.LETTER
    if SMALL_WORD.fullmatch(word):
        return word, Part.WEAK
    return word, Part.GIVEN if word in given_names() else Part.WORD
