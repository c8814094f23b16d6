"""One value, as people write it, to tidy text, a number or a decimal year."""

import math
import re
import unicodedata
from calendar import monthrange
from datetime import date, datetime, timedelta
from typing import TypeVar

import polars as pl

from moalign.model.graph.graph import Attribute

Number = TypeVar("Number", float, pl.Expr)

NO_VALUE = (
    *("", "n/a", "N/A", "null", "NULL", "\\N", "NaN"),  # but Null and NA are names
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"),
)
NO_NUMBER = ("na", "nan", "none", "-", "?", "inf", "-inf", "infinity", "-infinity")
LAST_YEAR = 3000  # a larger number in a column of dates counts days, as spreadsheets do
SERIAL_DAYS = (LAST_YEAR, 80_000)

_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff\ud800-\udfff]")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_QUANTITY = re.compile(
    r"(?:(?:about|approx\.?|circa|ca?\.|[~≈]) ?)?(?P<sign>[-+\u2212]?)"
    r"(?:(?:US)?[$€£¥₹] ?|(?:USD|EUR|GBP|CHF) ?)?"
    r"(?P<digits>\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?|[.,]?\d+(?:[.,]\d+)*)"
    rf"(?P<exponent>[eE][-+]?\d{{1,3}})?(?: (?P<scale>{'|'.join(_SCALES)})\b)?"
    r" ?(?P<unit>[^\d(,;]{0,16}?(?:(?<=m)[23])?)(?: ?\(.*| ?; .*)?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|([.,])\d{3}(?:\1\d{3})*)")

_MONTHS = (
    "january janvier januar enero",
    "february février februar febrero",
    "march mars märz marzo",
    "april avril abril",
    "may mai mayo",
    "june juin juni junio",
    "july juillet juli julio",
    "august août agosto",
    "september sept septembre septiembre",
    "october octobre oktober octubre",
    "november novembre noviembre",
    "december décembre dezember diciembre",
)
_MONTH = {
    spelling: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for spelling in (name, name[:3])
    if spelling != "jui"
}
_TIME = r"(?:(?:t|,? )\d\d?:\d\d.{0,24}|z|[-+]\d\d:\d\d)?"
_NAMED_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_DATES = [
    re.compile(pattern + _TIME)
    for pattern in (
        r"(?P<year>-?\d[\d#]{3}|-?\d{3}(?=-)|-?\d\d?(?=-#))(?P<s>[-/.])(?P<month>[\d#]{1,2})(?P=s)"
        r"(?P<day>[\d#]{1,2})",
        r"(?P<year>\d{4})-(?P<month>\d\d)",
        r"(?P<one>\d\d?)(?P<s>[-/.])(?P<two>\d\d?)(?P=s)(?P<year>\d{4})",
        r"(?P<one>\d\d?)/(?P<two>\d\d?)/(?P<short_year>\d\d)",
        r"(?P<one>\d\d)(?P<s>[-.])(?P<two>\d\d)(?P=s)(?P<short_year>\d\d)",
        # A span of time counts as its start.
        r"(?P<year>[12]\d{3}) ?[-/\u2013] ?(?:[12]\d{3}|9999)",
        r"(?P<year>[12]\d{3})-?(?P<month>\d\d)-?(?P<day>\d\d)/\d{4}-?\d\d-?\d\d",
        rf"(?:{_DAY}[- ](?:of |de )?)?{_NAMED_MONTH},?[- ](?:de )?(?P<year>\d{{4}})",
        rf"{_DAY}-{_NAMED_MONTH}-(?P<short_year>\d\d)",
        rf"(?:\w+day, )?{_NAMED_MONTH} {_DAY},? (?P<year>\d{{4}})",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
    )
]


def tidy(text: str) -> str:
    """One Unicode form, single spaces and no control codes."""
    return " ".join(unicodedata.normalize("NFC", _CONTROLS.sub("", text)).split())


def spell(number: float) -> str:
    """A number as text that reads back the same, with or without a decimal comma."""
    text = repr(number)
    return text + "0" if _GROUPED.fullmatch(text.lstrip("-")) else text


def as_text(value: object, digits: int = 0) -> str | None:
    """A typed cell as text. A whole number is padded with zeros to so many `digits`."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="ignore").decode()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and value % 1 == 0 and abs(value) < 1e16:
        return str(int(value)).zfill(digits)
    if isinstance(value, float):
        return None if math.isnan(value) else spell(value)
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return None if value is None else str(value)


def is_missing(text: str, attribute: Attribute) -> bool:
    """Whether a tidy value only says that there is none."""
    return text in NO_VALUE or (attribute.is_value and text.lower() in NO_NUMBER)


def read_value(text: str, attribute: Attribute) -> float | None:
    """The number in a tidy value, or None if it is to stay text."""
    if not attribute.is_value:
        return None
    if attribute.kind == "date" and (year := read_date(text, attribute.day_first)) is not None:
        return year
    quantity = read_quantity(text, attribute.decimal_comma)
    if quantity is None:
        return None
    return _number_as_date(quantity[0]) if attribute.kind == "date" else quantity[0]


def read_quantity(text: str, decimal_comma: bool = False) -> tuple[float, str] | None:
    """A number and its unit. `decimal_comma` settles only what could be either, like `1.234`."""
    text = unicodedata.normalize("NFKC", text[:200])
    if text[:1] + text[-1:] == "()":  # an accountant's minus
        text = f"-{text[1:-1]}"
    found = _QUANTITY.fullmatch(text)
    if not found:
        return None
    digits = re.sub("[ '\u2019]", "", found["digits"])
    marks = re.findall("[.,]", digits)
    whole, fraction = digits, ""
    if marks:
        lone_thousands = marks == ["." if decimal_comma else ","] and not found["exponent"]
        if not (_GROUPED.fullmatch(found["digits"]) and (len(marks) > 1 or lone_thousands)):
            whole, _, fraction = digits.rpartition(marks[-1])
            if len(marks) > 1 and (marks[-1] in whole or not _GROUPED.fullmatch(whole)):
                return None
    number = float(f"0{re.sub('[.,]', '', whole)}.{fraction}{found['exponent'] or ''}")
    number *= _SCALES.get(found["scale"], 1) * (1 if found["sign"] in "+" else -1)
    return (number, found["unit"].lower()) if math.isfinite(number) else None


def read_date(text: str, day_first: bool = False) -> float | None:
    """A decimal year. An unknown month or day counts as the first."""
    text = text.lower()
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not found:
        return None
    part = {name: value.replace("#", "0") for name, value in found.groupdict("1").items()}
    if "one" in part:
        month, day = int(part["one"]), int(part["two"])
        if month > 12 or (day_first and day <= 12):
            month, day = day, month
    else:
        named = part.get("month", "1")
        month = int(named) if named.isdecimal() else _MONTH.get(named, 99)
        day = int(part.get("day", 1))
    # Two-digit years turn over at 30, as in the spreadsheets that write them.
    year = int(part["year"]) if "year" in part else 1930 + (int(part["short_year"]) - 30) % 100
    return _decimal_year(year, month, day)


def year_of(year: Number, month: Number, day: Number) -> Number:
    """Every month counts as 31 days. Polars would round a division in its own way."""
    return year + ((month - 1) * 31 + day - 1) * (1 / 372)


def date_of(year: float) -> str:
    """What `year_of` was given."""
    whole, steps = divmod(round(year * 372), 372)
    return f"{whole:04}-{steps // 31 + 1:02}-{steps % 31 + 1:02}"


def _number_as_date(number: float) -> float | None:
    if abs(number) <= LAST_YEAR:
        return number
    if SERIAL_DAYS[0] < number < SERIAL_DAYS[1]:
        day = date(1899, 12, 30) + timedelta(int(number))
        return _decimal_year(day.year, day.month, day.day)
    if 1e7 < number < LAST_YEAR * 1e4:  # 19820503
        return _decimal_year(int(number // 10_000), int(number // 100 % 100), int(number % 100))
    return None


def _decimal_year(year: int, month: int, day: int) -> float | None:
    is_leap = year % 4 == 0  # as in the Julian calendar, which old dates may be in
    if month > 12 or day > monthrange(2000 if is_leap else 2001, max(month, 1))[1]:
        return None
    return year_of(float(year), max(month, 1), max(day, 1))
