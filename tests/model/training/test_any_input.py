"""No table, however small, wide or empty, ends in a traceback or a number that is none."""

import json
import warnings
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st

import moalign

WORDS = ["amber", "birch", "cedar", "delta", "ember", "flint", "grove", "7", "12", "III"]
COLUMNS = {
    "constant": lambda rng, rows: ["same"] * rows,
    "zero": lambda rng, rows: ["0"] * rows,
    "empty": lambda rng, rows: [None] * rows,
    "words": lambda rng, rows: [" ".join(words) for words in rng.choice(WORDS, (rows, 3))],
    "number": lambda rng, rows: [str(number) for number in rng.lognormal(0, 9, rows)],
    "date": lambda rng, rows: [str(day) for day in rng.integers(0, 9000, rows).astype("M8[D]")],
    "sparse": lambda rng, rows: ["once"] + [None] * (rows - 1),
}
NAMES = ("name", "dob", "phone", "lat", "lon", "first_name", "code")


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    shared=st.integers(0, 40),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=8),
    names=st.permutations(NAMES),
    seeds=st.integers(0, 3),
)
@example((1, 1), 1, ["words"], NAMES, 0)
@example((1, 1), 1, ["words"], NAMES, 1)
@example((10, 10), 5, ["constant", "zero"], NAMES, 0)
@example((2, 3), 0, ["empty"], NAMES, 0)
@example((30, 30), 15, list(COLUMNS) * 43, NAMES, 0)
def test_any_two_tables_give_a_result(sizes, shared, kinds, names, seeds):
    rng, shared = np.random.default_rng(0), min(shared, *sizes)
    headers = [*names, *(f"column {number}" for number in range(len(kinds)))]
    rows = sum(sizes) - shared
    table = pl.DataFrame(
        {"id": [f"e{number}" for number in range(rows)]}
        | {header: COLUMNS[kind](rng, rows) for header, kind in zip(headers, kinds, strict=False)}
    ).cast(pl.String)
    left, right = table.head(sizes[0]), table.tail(sizes[1])
    known = [(id, id) for id in right["id"][: min(seeds, shared)]]
    quick = {"text_model": "none", "width": 32, "rounds": 3}

    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        result = moalign.link(left, right, known or None, settings=quick)
        answers = [result.align(left["id"][0], "left", explain=True)]
        with suppress(moalign.InputError):  # a row may hold nothing but its id
            answers.append(result.encode(left.row(0, named=True), explain=True))

    assert result.links(top=5)["probability"].is_between(0, 1).all()
    json.dumps([asdict(result.summary), *map(asdict, answers)], allow_nan=False)
