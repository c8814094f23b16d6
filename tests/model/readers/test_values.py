from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moalign.model.graph.graph import Attribute
from moalign.model.readers.attributes import read_facts
from moalign.model.readers.values import read_date, read_quantity, read_value, spell, tidy

THIRD_OF_MAY_1982 = 1982 + 4 / 12 + 2 / 372


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("83,871 sq km", 83871, "sq km"),
        ("1.234,5", 1234.5, ""),
        ("1,234.5", 1234.5, ""),
        ("1 234,5", 1234.5, ""),
        ("1'234.50", 1234.5, ""),
        ("1.234.567", 1234567, ""),
        ("12,34,567", 1234567, ""),
        ("0,125", 0.125, ""),
        ("\u22123.5e2", -350, ""),
        ("$399.00", 399, ""),
        ("(1,200.50)", -1200.5, ""),
        ("12 %", 12, "%"),
        ("1.5 million km²", 1.5e6, "km2"),
        ("46,738 (2025 est.)", 46738, ""),
        ("\uff11\uff12", 12, ""),
    ],
)
def test_numbers_are_read_as_people_write_them(text, number, unit):
    assert read_quantity(text) == (number, unit)


@pytest.mark.parametrize("text", ["1.2.3", "192.168.0.1", "12 25 S, 123 20 E", "555-1234", "1e999"])
def test_what_only_looks_like_a_number_is_none(text):
    assert read_quantity(text) is None


def test_the_decimal_mark_settles_only_what_is_ambiguous():
    texts = ["1.234", "1,234", "1.25", "1,25"]
    assert [read_quantity(text)[0] for text in texts] == [1.234, 1234, 1.25, 1.25]
    assert [read_quantity(text, True)[0] for text in texts] == [1234, 1.234, 1.25, 1.25]


@pytest.mark.parametrize(
    "text",
    [
        *("1982-05-03", "1982/5/3", "1982-05-03T10:20:00Z", "3 May 1982", "3rd of May 1982"),
        *("May 3, 1982", "3. Mai 1982", "03-May-82", "5/3/1982", "5/3/82", "1982年5月3日"),
        *("30074", "19820503", "05-03-82", "19820503/19841231", "1982-05-03/1983-01-01"),
    ],
)
def test_one_day_in_every_spelling_is_one_number(text):
    assert read_value(text, Attribute("date")) == pytest.approx(THIRD_OF_MAY_1982, abs=1e-9)


def test_unknown_parts_of_a_date_count_as_the_first():
    texts = ["1929-##-##", "1929-07-##", "19##-##-##", "July 1929", "-0044-01-01"]
    assert [read_date(text) for text in texts] == [1929, 1929.5, 1900, 1929.5, -44]
    assert read_date("2020-13-01") is None


def test_a_span_of_years_counts_as_its_start():
    texts = ["1913/1915", "1913\u20131915", "1913/9999", "0000/9999", "1234-5678"]
    assert [read_date(text) for text in texts] == [1913, 1913, 1913, None, None]


def test_a_column_of_dates_gives_exactly_what_each_gives_alone():
    days = [str(date(1950, 1, 1) + timedelta(17 * n)) for n in range(1500)]
    facts = pl.DataFrame({"attribute": "born", "text": days})
    found = read_facts(facts, {"born": Attribute("date")})
    assert dict(found["text", "number"].rows()) == {day: read_date(day) for day in days}


@settings(derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False) | st.just(1.234), st.booleans())
def test_a_spelled_number_reads_back_under_either_decimal_mark(number, comma):
    assert read_value(spell(number), Attribute("number", decimal_comma=comma)) == number


@settings(derandomize=True, max_examples=300)
@given(st.text("0123456789#-/.,: eE²٣May年", max_size=14) | st.text(), st.booleans())
def test_no_text_breaks_the_parsers(text, as_date):
    number = read_value(tidy(text), Attribute("date" if as_date else "number"))
    assert number is None or abs(number) < float("inf")


def test_tidy_text_has_one_form():
    assert tidy(" Zoe\u0308\u00a0\t\x1b[32mLee\x00\r\n") == "Zoë Lee"
