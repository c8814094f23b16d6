"""Links must not hang on the random seed, on unrelated rows, or on which table comes first."""

import polars as pl
import pytest

import moalign
from benchmarks.generated.tables import Recipe, tables
from benchmarks.tasks import Shape

NOISY = Recipe(
    "people",
    ("first_name", "last_name", "dob", "city", "member_no"),
    relatives=["twin", "namesake"],
    variants=["nickname", "initial"],
    related=0.1,
    mistyped=0.2,
    missing=0.2,
)


def links(left, right, roles=None, **settings):
    quick = {"text_model": "none", "width": 32}
    result = moalign.link(left, right, roles=roles, settings=quick | settings)
    return set(result.links().select("left_id", "right_id").rows())


@pytest.fixture(scope="module")
def frames():
    return tables(NOISY, Shape(500, 500, 0.6), seed=1)[0]


@pytest.fixture(scope="module")
def first(frames):
    return links(*frames)


def changed(one, other):
    return len(one ^ other) / len(one | other)


def test_another_random_seed_gives_the_same_links(frames, first):
    assert changed(first, links(*frames, seed=7)) <= 0.01


def test_the_tables_may_come_in_either_order(frames, first):
    assert changed(first, {(a, b) for b, a in links(*frames[::-1])}) <= 0.01


def test_other_rows_leave_the_untouched_ones_alone(frames, first):
    others = tables(NOISY, Shape(20, 20, 0.6), seed=2)[0]
    kept = [frame.tail(480) for frame in frames]
    new = [frame.with_columns(id="new " + pl.col("id")) for frame in others]

    def untouched(found):
        return {(a, b) for a, b in found if a in kept[0]["id"] and b in kept[1]["id"]}

    after = links(*map(pl.concat, zip(kept, new, strict=True)))
    assert changed(untouched(first), untouched(after)) <= 0.01


def test_a_different_identifier_is_decisive(frames, first):
    numbers = [dict(frame.select("id", "member_no").rows()) for frame in frames]

    def differ(found):
        return {(a, b) for a, b in found if len({numbers[0][a], numbers[1][b]} - {""}) == 2}

    strict = links(*frames, roles={"member_no": "identifier"})
    assert len(differ(first)) > 10  # slips, which the other fields outweigh
    assert not differ(strict)
    assert changed(first - differ(first), strict) <= 0.03
