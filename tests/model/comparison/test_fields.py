from pathlib import Path

import numpy as np
import polars as pl
import pytest

from moalign.model.comparison import levels as at
from moalign.model.comparison.fields import Fields
from moalign.model.graph.sides import Side
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_graphs


@pytest.fixture
def weighed(fitted):
    """By kind of field: the level and match weight of each left row with the same right row."""

    def weigh(left, right, **roles):
        frames = {
            Path(str(side)): pl.DataFrame(columns).with_row_index("id")
            for side, columns in zip(Side, (left, right), strict=True)
        }
        graphs = read_graphs(list(frames), ReadOptions(frames=frames, roles=roles)).graphs
        profiles, comparer = fitted(graphs)
        ends = tuple(graph.numbers(map(str, range(len(graphs[0])))) for graph in graphs)
        fields = comparer[Fields]
        levels, _, weights, _ = fields.weighed([side.fields for side in profiles], ends)
        kinds = [field.kind for field in fields.schema.fields]
        return dict(zip(kinds, levels.T, strict=True)), dict(zip(kinds, weights.T, strict=True))

    return weigh


@pytest.mark.parametrize(
    ("role", "kind", "left", "right", "level"),
    [
        ("label", "name", "Rocky III", "ROCKY 3", at.EQUAL),
        ("label", "name", "Rocky II", "Rocky III", at.NUMBERED),
        ("label", "name", "Rocky", "Rocky 2", at.NUMBERED),
        ("label", "name", "PS-LX 350", "PSLX350", at.EQUAL),
        ("organisation", "name", "Siemens AG", "Siemens", at.EQUAL),
        ("organisation", "name", "IBM", "International Business Machines Corp.", at.VARIANT),
        ("person", "given_name", "William Gray", "Gray, Bill", at.VARIANT),
        ("person", "given_name", "Dr. Anna Gray", "A. Gray", at.VARIANT),
        ("person", "given_name", "Grigory Orlov", "Григорий Орлов", at.VARIANT),
        ("person", "given_name", "Karim Nasser", "كريم ناصر", at.VARIANT),
        ("person", "given_name", "Suleiman Gray", "Solayman Gray", at.VARIANT),
        ("person", "given_name", "Brian Gray", "Bruno Gray", at.FAR),
        ("person", "given_name", "Anna Gray", "Ruth Gray", at.FAR),
        ("person", "given_name", "Paul Gray Sr.", "Paul Gray Jr.", at.NUMBERED),
        ("address", "address", "12 Mill Road", "12 Mill Rd", at.VARIANT),
        ("address", "address", "Flat 7A, 12 Mill Road", "Flat 7C, 12 Mill Road", at.NUMBERED),
        ("phone", "phone", "+44 20 7946 0123", "(020) 7946-0123", at.EQUAL),
        ("code", "code", "AB-123456", "ab 123465", at.TYPO),
        ("sex", "sex", "F", "female", at.EQUAL),
        ("birth_date", "birth_date", "1980-03-11", "1980-11-03", at.TYPO),
        ("birth_date", "birth_date", "1980-03-11", "1930-03-11", at.TYPO),
        ("birth_date", "birth_date", "1980-03-11", "1980", at.SAME_YEAR),
        ("coordinates", "position", "48.8584, 2.2945", "POINT(2.2945 48.8584)", at.EQUAL),
    ],
)
def test_each_kind_of_field_is_compared_in_its_own_way(weighed, role, kind, left, right, level):
    levels, _ = weighed({"value": [left]}, {"value": [right]}, value=role)

    assert levels[kind].tolist() == [level]


def test_a_mistyped_birth_date_counts_for_a_pair_and_a_nearby_day_against(weighed):
    left, right = ["1980-03-11", "1971-06-29"], ["1930-03-11", "1971-07-02"]

    _, weights = weighed({"dob": left}, {"dob": right})

    assert weights["birth_date"][0] > 0 > weights["birth_date"][1]


def test_agreement_counts_by_the_rarity_of_the_value(weighed):
    surnames = ["Smith"] * 30 + [a + b + "ley" for a in "BCDFGHKLMN" for b in "aeiouy"]
    people = {"first_name": ["Ann"] * 90, "last_name": surnames}

    _, weights = weighed(people, people)

    assert weights["family_name"][0] == pytest.approx(np.log(3), abs=0.4)
    assert weights["family_name"][-1] > 4


def test_coordinates_in_one_column_meet_those_in_two(weighed):
    left = {"name": ["Tower"] * 2, "lat": [48.8584, 51.5], "lon": [2.2945, -0.12]}
    right = {"name": ["Tower"] * 2, "location": ["48.8585, 2.2946", "40.7, -74.0"]}

    _, weights = weighed(left, right)

    assert weights["position"][0] > 0 > weights["position"][1]
