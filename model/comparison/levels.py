"""How two values of a field compare: a level of agreement, and for names, token by token.

All is in one file, since numba compiles a kernel again only when its own file changes.
"""

from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from moalign.model.compute.arrays import Floats, Ints, helper, kernel, narrow
from moalign.model.features.fields.tokens import LONGEST_TOKEN, MOST_TOKENS, Part
from moalign.model.features.fields.values import FieldValues, hash_of
from moalign.model.readers.people import nicknames

LEVELS = 12
MISSING, EQUAL, TYPO, FAR = -1, 0, 1, LEVELS - 1
# Of text: shortened or reordered; one within the other; alike; a little; alike but for a number.
VARIANT, CONTAINED, MOSTLY, PARTLY, NUMBERED = range(2, 7)
SAME_YEAR = 2  # of dates, where one gives only that
# The upper bounds of the other levels. Each takes in about three times as many strangers.
DAYS = np.array([1, 3, 7, 14, 31, 372, 3 * 372, 10 * 372])
SHARES = np.array([1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.06, 0.12, 0.25, 0.5])
KILOMETRES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000])
KILOMETRES_A_DEGREE = 111.2
NEAR_DAYS = 14  # a date of an event that is off by less was late, not mistyped

MOSTLY_SHARE, PARTLY_SHARE = 0.65, 0.35  # of two texts' weight, or of their letters
# What a token's counterpart is worth beside the token itself.
MISTYPED, SHORTENED, INITIAL = 0.8, 0.7, 0.6
ONE_SLIP, TWO_SLIPS = 4, 8  # letters from which a word may have that many typing errors
REMEMBERED, SCRAMBLER = 2**16, 0x1E3779B97F4A7C15
LONGEST_SPELLED = 24  # letters: longer values are compared only by their tokens
FEWEST_INITIALS, LONGEST_ACRONYM, SHORTEST_CODE, LONGEST_ORDINAL = 2, 8, 4, 2
ROMANISED_SOUNDS, LATIN_SOUNDS = 2, 3  # consonants that tell a word from others
WEAK, WORD, ROMANISED, GIVEN, LETTER, GENERATION, NUMBER, CODE = map(int, Part)

# The columns of a comparison of names. Those of the right name follow those of the left.
SHARED, SHARED_CODE, RAREST_SHARED, TOTAL, EXTRA, RAREST_EXTRA, EXTRA_MARKS, MET = range(8)
SIDE_COLUMNS = 5
COLUMNS = TOTAL + 2 * SIDE_COLUMNS


class Method(IntEnum):
    TEXT = 0
    GIVEN_NAME = 1  # text, which may have changed places with the next field
    CODE = 2
    NUMBER = 3
    DATE = 4
    BIRTH_DATE = 5
    POSITION = 6


class Arrays(NamedTuple):
    """FieldValues, as a kernel takes them."""

    starts: Ints
    field: Ints
    key: Ints
    spelling: Ints
    numbers: Floats
    token_starts: Ints
    tokens: Ints
    hash: Ints
    part: Ints
    letters: Ints
    character_starts: Ints
    characters: Ints
    weight: Floats
    sound: Ints
    sound_length: Ints

    @classmethod
    def of(cls, values: FieldValues) -> Self:
        held = vars(values.lexicon) | vars(values)
        held["character_starts"] = values.lexicon.starts
        return cls(*(held[name] for name in cls._fields))


class Scratch(NamedTuple):
    worth: Floats  # [side, token]: of its counterpart; 0 if it has none
    spelled: Ints  # [side, character]
    places: Ints  # by character: a bit for each place where a word has it
    sums: Floats  # by column


def field_levels(
    left: FieldValues, right: FieldValues, methods: Ints, ends: tuple[Ints, Ints]
) -> tuple[Ints, Ints]:
    """[pair, field]: the level of the closest two values; and [side, pair, field]: their rows."""
    return _field_levels(Arrays.of(left), Arrays.of(right), methods, _nicknames(), *narrow(*ends))


def name_matches(
    left: FieldValues, right: FieldValues, ends: tuple[Ints, Ints]
) -> tuple[Floats, Ints]:
    """[pair, column] for the two closest names, which are field 0; and [side, pair]: their rows."""
    return _name_matches(Arrays.of(left), Arrays.of(right), _nicknames(), *narrow(*ends))


@cache
def _nicknames() -> Ints:
    return np.unique([hash_of(name) ^ hash_of(other) for name, other in nicknames()])


@kernel
def _field_levels(
    a: Arrays, b: Arrays, methods: Ints, nicknames: Ints, left: Ints, right: Ints
) -> tuple[Ints, Ints]:
    levels = np.full((len(left), len(methods)), MISSING, np.int8)
    rows = np.zeros((2, len(left), len(methods)), np.int32)
    room = Scratch(
        np.zeros((2, MOST_TOKENS), np.float32),
        np.zeros((2, MOST_TOKENS * LONGEST_TOKEN), np.uint8),
        np.zeros(256, np.int64),
        np.zeros(COLUMNS, np.float32),
    )
    # Towns, trades and given names come up again and again, so the last levels found are kept.
    slots = min(REMEMBERED, 16 * len(left))
    asked, answers = np.zeros(slots, np.int64), np.zeros(slots, np.int8)
    for pair in range(len(left)):
        given, turned = -1, 0
        first, last = b.starts[right[pair]], b.starts[right[pair] + 1]
        for i in range(a.starts[left[pair]], a.starts[left[pair] + 1]):
            field = a.field[i]
            while first < last and b.field[first] < field:
                first += 1
            for j in range(first, last):
                if b.field[j] != field:
                    break
                key = (a.spelling[i] * SCRAMBLER ^ b.spelling[j]) * SCRAMBLER + field
                slot = (key >> 32 & 0x7FFFFFFF) * slots >> 31
                if a.key[i] == b.key[j]:
                    level = EQUAL
                elif asked[slot] == key:
                    level = answers[slot]
                else:
                    level = _level(a, i, b, j, methods[field], nicknames, room)
                    asked[slot], answers[slot] = key, level
                if levels[pair, field] == MISSING or level < levels[pair, field]:
                    levels[pair, field], rows[0, pair, field], rows[1, pair, field] = level, i, j
                if methods[field] == Method.GIVEN_NAME:
                    given = field
        if given < 0 or min(levels[pair, given], levels[pair, given + 1]) < MOSTLY:
            continue
        mine, theirs = rows[0, pair, given : given + 2], rows[1, pair, given : given + 2]
        for part in range(2):
            level = _level(a, mine[part], b, theirs[1 - part], Method.TEXT.value, nicknames, room)
            if level > VARIANT:
                break
            turned += 1
        if turned == 2:
            levels[pair, given : given + 2] = VARIANT
            theirs[0], theirs[1] = theirs[1], theirs[0]
    return levels, rows


@kernel
def _name_matches(
    a: Arrays, b: Arrays, nicknames: Ints, left: Ints, right: Ints
) -> tuple[Floats, Ints]:
    sums, rows = np.zeros((len(left), COLUMNS), np.float32), np.full((2, len(left)), -1, np.int32)
    room = Scratch(
        np.zeros((2, MOST_TOKENS), np.float32),
        np.zeros((2, MOST_TOKENS * LONGEST_TOKEN), np.uint8),
        np.zeros(256, np.int64),
        np.zeros(COLUMNS, np.float32),
    )
    for pair in range(len(left)):
        best = -1.0
        for i in range(a.starts[left[pair]], a.starts[left[pair] + 1]):
            for j in range(b.starts[right[pair]], b.starts[right[pair] + 1]):
                if a.field[i] or b.field[j]:
                    break
                share = _align(a, i, b, j, nicknames, room)
                if share > best:
                    best, rows[0, pair], rows[1, pair] = share, i, j
                    for column in range(COLUMNS):
                        sums[pair, column] = room.sums[column]
    return sums, rows


@helper
def _level(
    a: Arrays, i: int, b: Arrays, j: int, method: int, nicknames: Ints, room: Scratch
) -> int:
    if a.key[i] == b.key[j]:
        return EQUAL
    if method <= Method.GIVEN_NAME:
        return _text_level(a, i, b, j, nicknames, room)
    if method == Method.CODE:
        return _code_level(a, i, b, j, room)
    x, y = a.numbers[i, 0], b.numbers[j, 0]
    if method == Method.NUMBER:
        return 1 + _above(SHARES, abs(x - y) / max(abs(x), abs(y), 1e-300))
    if method == Method.POSITION:
        east = abs(a.numbers[i, 1] - b.numbers[j, 1])
        east = min(east, 360 - east) * np.cos(np.radians((x + y) / 2))
        return _above(KILOMETRES, KILOMETRES_A_DEGREE * np.hypot(x - y, east))
    return _date_level(round(x * 372), round(y * 372), method == Method.BIRTH_DATE)


@helper
def _above(bounds: Floats, value: float) -> int:
    count = 0
    for bound in bounds:
        count += value > bound
    return count


@helper
def _date_level(x: int, y: int, is_birth: bool) -> int:
    """Days are counted with 31 to each month."""
    if x == y:
        return EQUAL
    if x // 372 == y // 372 and min(x % 372, y % 372) == 0:
        return SAME_YEAR
    near = SAME_YEAR + 1 + _above(DAYS, abs(x - y))
    if max(x % 372, y % 372) == 0 or (not is_birth and abs(x - y) <= NEAR_DAYS):
        return near
    one, other = _written(x), _written(y)
    if one // 10_000 == other // 10_000 and one % 100 * 100 + one // 100 % 100 == other % 10_000:
        return TYPO  # the day and the month changed places
    slips, swapped = 0, False
    for _ in range(8):
        if one % 10 != other % 10:
            swapped = swapped or (slips == 0 and one % 10 * 10 + one // 10 % 10 == other % 100)
            slips += 1
        one, other = one // 10, other // 10
    return TYPO if slips == 1 or (slips == 2 and swapped) else near


@helper
def _written(days: int) -> int:
    return days // 372 * 10_000 + (days % 372 // 31 + 1) * 100 + days % 31 + 1


@helper
def _code_level(a: Arrays, i: int, b: Arrays, j: int, room: Scratch) -> int:
    x, y = (
        a.characters[_span(a, a.tokens[a.token_starts[i]])],
        b.characters[_span(b, b.tokens[b.token_starts[j]])],
    )
    short, start, end = min(len(x), len(y)), 0, 0
    while start < short and x[start] == y[start]:
        start += 1
    while end < short and x[len(x) - 1 - end] == y[len(y) - 1 - end]:
        end += 1
    slips = _distance(x, y, 2, room.places)
    if slips == 1 and short >= SHORTEST_CODE:
        return TYPO
    if max(start, end) == short >= SHORTEST_CODE - 1:
        return CONTAINED
    if slips == 2 and short > SHORTEST_CODE + 1:
        return MOSTLY
    return PARTLY if 2 * start >= max(len(x), len(y), SHORTEST_CODE) else FAR


@helper
def _text_level(a: Arrays, i: int, b: Arrays, j: int, nicknames: Ints, room: Scratch) -> int:
    share, sums = _align(a, i, b, j, nicknames, room), room.sums
    extra = sums[EXTRA], sums[EXTRA + SIDE_COLUMNS]
    marks = sums[EXTRA_MARKS], sums[EXTRA_MARKS + SIDE_COLUMNS]
    words_agree = extra[0] - marks[0] + extra[1] - marks[1] <= (1 - MOSTLY_SHARE) * sums[SHARED]
    if sums[SHARED] > 0 and words_agree and not sums[SHARED_CODE]:
        if _mark_lengths(a, i, room.worth[0]) & _mark_lengths(b, j, room.worth[1]):
            return NUMBERED
        if extra == marks and (
            _ends_in_ordinal(a, i, room.worth[0]) or _ends_in_ordinal(b, j, room.worth[1])
        ):
            return NUMBERED
    if max(extra) == 0:
        return TYPO if _only_mistyped(a, i, room.worth[0]) else VARIANT
    x = room.spelled[0, : _squeezed(a, i, room.spelled[0])]
    y = room.spelled[1, : _squeezed(b, j, room.spelled[1])]
    longest = max(len(x), len(y))
    if longest <= LONGEST_SPELLED and min(len(x), len(y)) >= ONE_SLIP - 1:
        slips = _distance(x, y, longest // 2, room.places)
        if slips <= 1:
            return TYPO
        if 2 * slips < longest:
            share = max(share, 1 - slips / longest)
    if min(extra) == 0:
        return CONTAINED
    return MOSTLY if share >= MOSTLY_SHARE else PARTLY if share >= PARTLY_SHARE else FAR


@helper
def _mark_lengths(a: Arrays, i: int, worth: Floats) -> int:
    """Two bits for the length of each number or code that the other value lacks.

    So lengths within one of each other meet. Others are of two systems, as `16th` and `1974` are.
    """
    bits = 0
    for place, token in enumerate(a.tokens[a.token_starts[i] : a.token_starts[i + 1]]):
        if worth[place] == 0 and a.part[token] >= LETTER:
            bits |= 3 << len(a.characters[_span(a, token)])
    return bits


@helper
def _ends_in_ordinal(a: Arrays, i: int, worth: Floats) -> bool:
    """One that the other value lacks, as a sequel does."""
    last = a.token_starts[i + 1] - 1
    token = a.tokens[last]
    is_small = a.part[token] == NUMBER and len(a.characters[_span(a, token)]) <= LONGEST_ORDINAL
    return bool(is_small and worth[last - a.token_starts[i]] == 0)


@helper
def _only_mistyped(a: Arrays, i: int, worth: Floats) -> bool:
    least = 1.0
    for token in range(a.token_starts[i + 1] - a.token_starts[i]):
        least = min(least, worth[token] or 1.0)
    return SHORTENED + 0.01 < least < 1


@helper
def _align(a: Arrays, i: int, b: Arrays, j: int, nicknames: Ints, room: Scratch) -> float:
    """Gives each token its counterpart, fills `room.sums`, and returns the share that has one."""
    mine, theirs = (
        a.tokens[a.token_starts[i] : a.token_starts[i + 1]],
        b.tokens[b.token_starts[j] : b.token_starts[j + 1]],
    )
    ours, others, sums = room.worth[0], room.worth[1], room.sums
    is_equal = a.key[i] == b.key[j]
    for p in range(len(mine)):
        ours[p] = is_equal
    for q in range(len(theirs)):
        others[q] = is_equal
    last_number = -1  # numbers keep their order: flat 7 of house 12 is not flat 12 of house 7
    for p in range(len(mine)):
        for q in range(last_number + 1 if a.part[mine[p]] == NUMBER else 0, len(theirs)):
            if others[q] == 0 and a.hash[mine[p]] == b.hash[theirs[q]]:
                ours[p] = others[q] = 1
                last_number = q if a.part[mine[p]] == NUMBER else last_number
                break
    _join(a, mine, ours, b, theirs, others)
    _join(b, theirs, others, a, mine, ours)
    for p in range(len(mine)):
        letters, part = a.letters[mine[p]], a.part[mine[p]]
        for q in range(len(theirs) if ours[p] == 0 and part != WEAK else 0):
            # Most pairs fail here: a token that is like another has nearly all its letters in it.
            if others[q] == 0 and (
                _at_most_two(letters & ~b.letters[theirs[q]], b.letters[theirs[q]] & ~letters)
                or part == b.part[theirs[q]] == GIVEN
                or a.sound[mine[p]] == b.sound[theirs[q]]
            ):
                ours[p] = others[q] = _likeness(a, mine[p], b, theirs[q], nicknames, room.places)
                if ours[p]:
                    break
    for column in range(COLUMNS):
        sums[column] = 0
    _add_up(a, mine, ours, sums, 0)
    _add_up(b, theirs, others, sums, SIDE_COLUMNS)
    sums[SHARED] = min(sums[MET], sums[MET + SIDE_COLUMNS])
    total = sums[TOTAL] + sums[TOTAL + SIDE_COLUMNS]
    return float((sums[MET] + sums[MET + SIDE_COLUMNS]) / max(total, 1e-6))


@helper
def _at_most_two(mine: int, theirs: int) -> bool:
    """Whether one set of bits is empty, or neither holds more than two."""
    x, y = mine & (mine - 1), theirs & (theirs - 1)
    return mine == 0 or theirs == 0 or (x & (x - 1) == 0 and y & (y - 1) == 0)


@helper
def _add_up(a: Arrays, tokens: Ints, worth: Floats, sums: Floats, shift: int) -> None:
    for p in range(len(tokens)):
        weight, part = a.weight[tokens[p]], a.part[tokens[p]]
        sums[TOTAL + shift] += weight
        sums[MET + shift] += weight * worth[p]
        if worth[p] == 1:
            sums[RAREST_SHARED] = max(sums[RAREST_SHARED], weight)
        if worth[p] == 0:
            sums[EXTRA + shift] += weight
            sums[RAREST_EXTRA + shift] = max(sums[RAREST_EXTRA + shift], weight)
            sums[EXTRA_MARKS + shift] += weight * (part >= LETTER)
        elif part == CODE and len(a.characters[_span(a, tokens[p])]) >= SHORTEST_CODE:
            sums[SHARED_CODE] = max(sums[SHARED_CODE], weight * worth[p])


@helper
def _join(a: Arrays, mine: Ints, ours: Floats, b: Arrays, theirs: Ints, others: Floats) -> None:
    """Finds tokens of `mine` that are several of `theirs` run together, or their initials."""
    for p in range(len(mine)):
        word = a.characters[_span(a, mine[p])]
        if ours[p] or len(word) < FEWEST_INITIALS:
            continue
        for first in range(len(theirs) - 1):
            if b.characters[b.character_starts[theirs[first]]] != word[0]:
                continue
            for initials in range(
                2 if a.part[mine[p]] <= GIVEN and len(word) <= LONGEST_ACRONYM else 1
            ):
                at, last, count = 0, first, 0
                while at < len(word) and last < len(theirs):
                    piece = b.characters[_span(b, theirs[last])][: 1 if initials else LONGEST_TOKEN]
                    if not (initials and others[last]) and _starts_with(word[at:], piece):
                        at, count = at + len(piece), count + 1
                    elif b.part[theirs[last]] != WEAK:
                        break
                    last += 1
                if at == len(word) and count >= FEWEST_INITIALS and not ours[p]:
                    ours[p] = SHORTENED if initials else 1
                    for q in range(first, last):
                        others[q] = max(others[q], ours[p])


@helper
def _likeness(a: Arrays, p: int, b: Arrays, q: int, nicknames: Ints, places: Ints) -> float:
    """What two tokens that differ are worth as counterparts."""
    low, high = min(a.part[p], b.part[q]), max(a.part[p], b.part[q])
    x, y = a.characters[_span(a, p)], b.characters[_span(b, q)]
    x, y = (x, y) if len(x) <= len(y) else (y, x)
    if low == WEAK or GENERATION in (low, high):
        return 0
    if low >= NUMBER:  # a model number with a suffix, but never one with another digit
        is_within = high == CODE and len(x) >= SHORTEST_CODE
        return (
            SHORTENED
            if is_within and (_starts_with(y, x) or _starts_with(y[len(y) - len(x) :], x))
            else 0
        )
    slips = 2 if len(x) >= TWO_SLIPS else 1 if len(y) >= ONE_SLIP else 0
    unshared = a.letters[p] ^ b.letters[q]
    for _ in range(2 * slips):  # a slip changes at most two of the letters that occur
        unshared &= unshared - 1
    if slips and not unshared and _distance(x, y, slips, places) <= slips:
        return MISTYPED
    if high > LETTER:
        return 0
    if a.sound[p] == b.sound[q]:
        if ROMANISED in (low, high) and a.sound_length[p] >= ROMANISED_SOUNDS:
            return SHORTENED
        if a.sound_length[p] >= LATIN_SOUNDS and len(x) + 1 >= len(y) >= TWO_SLIPS - 1:
            return SHORTENED
    if low == high == GIVEN:
        key = a.hash[p] ^ b.hash[q]
        if nicknames[min(np.searchsorted(nicknames, key), len(nicknames) - 1)] == key:
            return SHORTENED
    if _starts_with(y, x):
        return INITIAL if len(x) == 1 else SHORTENED
    if x[0] != y[0] or x[len(x) - 1] != y[len(y) - 1] or len(x) > ONE_SLIP + 1:
        return 0
    at = 0  # a contraction, as `Intl` and `Rd` are
    for letter in y:
        at += at < len(x) and x[at] == letter
    return SHORTENED if at == len(x) else 0


@helper
def _span(a: Arrays, token: int) -> slice:
    return slice(a.character_starts[token], a.character_starts[token + 1])


@helper
def _squeezed(a: Arrays, i: int, room: Ints) -> int:
    size = 0
    for token in a.tokens[a.token_starts[i] : a.token_starts[i + 1]]:
        if a.part[token] != WEAK:
            for letter in a.characters[_span(a, token)]:
                room[size] = letter
                size += 1
    return size


@helper
def _starts_with(word: Ints, start: Ints) -> bool:
    if len(start) > len(word):
        return False
    for at in range(len(start)):  # noqa: SIM110 - numba has no generators
        if word[at] != start[at]:
            return False
    return True


@helper
def _distance(x: Ints, y: Ints, most: int, places: Ints) -> int:
    """Edits, with two letters that change places as one. Past `most`, any larger number.

    This is Hyyrö's method: a column of the table is held as bits, of where it rises and falls.
    """
    if abs(len(x) - len(y)) > most or not len(x):
        return abs(len(x) - len(y))
    for p in range(len(x)):
        places[x[p]] |= 1 << p
    rises, falls, level, before, last, distance = -1, 0, 0, 0, len(x) - 1, len(x)
    for letter in y:
        found = places[letter]
        swapped = (~level & found) << 1 & before
        level = ((found & rises) + rises) ^ rises | found | falls | swapped
        more, less = falls | ~(level | rises), level & rises
        distance += (more >> last & 1) - (less >> last & 1)
        more = more << 1 | 1
        rises, falls, before = less << 1 | ~(level | more), more & level, found
    for letter in x:
        places[letter] = 0
    return distance
