"""Each kind of hard pair, from the generator, on draws that the general scorer never saw."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.generated.tables import Recipe, generated_task
from benchmarks.shapes import Run
from benchmarks.tasks import Shape, disguised
from moalign.model.graph.sides import Side

PERSON = ("first_name", "last_name", "dob", "address", "city", "postcode")
SHAPE = Shape(150, 150, 0.75)

DIFFERENT = {
    "twins": Recipe("people", PERSON, ["twin"]),
    "twins by whole names": Recipe("people", PERSON, ["twin"], whole_names=tuple(Side)),
    "spouses": Recipe("people", PERSON, ["spouse"]),
    "father and son": Recipe("people", PERSON, ["junior"]),
    "namesakes": Recipe("people", PERSON, ["namesake"]),
    "one birthday": Recipe("people", PERSON, ["birthday"]),
    "flats in one house": Recipe("homes", relatives=["next door"]),
    "sequels": Recipe("works", relatives=["sequel"]),
    "model numbers": Recipe("products", relatives=["model"]),
    "firms a word apart": Recipe("firms", relatives=["one word"]),
    "replies to a paper": Recipe("papers", relatives=["reply"]),
    "branches of a chain": Recipe("places", relatives=["branch"], variants=["surveyed"], varied=1),
}
SAME = {
    "nicknames": Recipe("people", PERSON, variants=["nickname"], varied=0.5),
    "initials": Recipe("people", PERSON, variants=["initial"]),
    "names that changed places": Recipe("people", PERSON, variants=["swapped"]),
    "day for month": Recipe("people", PERSON, variants=["day for month"], varied=0.4),
    "placeholders": Recipe("people", (*PERSON, "phone"), variants=["placeholder"]),
    "a whole name against its parts": Recipe("people", PERSON, whole_names=[Side.RIGHT]),
    "roman numerals": Recipe("works", relatives=["sequel"], variants=["roman"], varied=1),
    "legal forms": Recipe("firms", variants=["no form", "other form"]),
    "acronyms": Recipe("firms", variants=["acronym"]),
}


def errors(run):
    return run.wrong + run.hidden - run.is_right.sum()


@pytest.mark.parametrize("kind", DIFFERENT | SAME)
def test_look_alikes_stay_apart_and_variants_are_linked(kind, small):
    run = Run.of(generated_task((DIFFERENT | SAME)[kind], SHAPE, seed=1), small)

    assert errors(run) <= 2
    assert np.all(run.probability[~run.is_right] < 0.9)


@pytest.mark.parametrize("family", ["people", "firms", "works", "products"])
def test_ten_rows_are_enough(family, small):
    run = Run.of(generated_task(Recipe(family), Shape(10, 10, 0.5), seed=1), small)

    assert errors(run) <= 1


def test_ten_firms_a_word_apart_are_not_linked_for_want_of_others(small):
    recipe = Recipe("firms", ["name"], ["one word"], ["other form"], related=1)

    assert errors(Run.of(generated_task(recipe, Shape(10, 10, 0.7), seed=1), small)) <= 1


@pytest.mark.parametrize("columns", [PERSON, PERSON[:3]], ids=len)
def test_two_lists_with_nobody_in_common_give_no_links(columns, small):
    task = generated_task(Recipe("people", columns, ["birthday"]), Shape(300, 300, 0), seed=1)

    assert Run.of(task, small).wrong == 0


def test_editions_of_other_years_are_not_linked_for_want_of_others(small):
    task = generated_task(
        Recipe("papers", ["title", "authors", "year"]), Shape(300, 300, 0.04), seed=1
    )

    def later(side, tables):
        is_moved = (pl.col("attribute") == "year") & (side is Side.RIGHT)
        moved = (pl.col("text").cast(pl.Int64, strict=False) + 2).cast(pl.String)
        text = pl.when(is_moved).then(moved).otherwise("text")
        return replace(tables, facts=tables.facts.with_columns(text=text))

    everyone = [np.ones(300, bool)] * 2
    run = Run.of(disguised(task, everyone, np.random.default_rng(1), change=later), small)

    assert len(run.probability) == 0
