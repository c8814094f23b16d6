from pathlib import Path

import polars as pl
import pytest

from moalign.model.readers.field_kinds import field_kinds
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.people import split_name
from moalign.model.readers.read import read_graphs


def kinds_of(columns, **roles):
    frames = dict.fromkeys(map(Path, ("left", "right")), pl.DataFrame(columns).with_row_index("id"))
    return field_kinds(read_graphs(list(frames), ReadOptions(frames=frames, roles=roles)).graphs[0])


@pytest.mark.parametrize(
    ("column", "values", "kind"),
    [
        ("name", ["Mary Gray", "John Reed", "Anna Holt"], "person"),
        ("name", ["Gray Foods Ltd", "Reed Mills GmbH", "Holt Paper"], "organisation"),
        ("name", ["Blue Planet", "Deep Water", "Night Train"], None),
        ("firstName", ["Mary", "John", "Anna"], "given_name"),
        ("surname", ["Gray", "Reed", "Holt"], "family_name"),
        ("date_of_birth", ["1980-03-11", "1971-06-29", "1990-01-02"], "birth_date"),
        ("tel", ["020 7946 0123", "020 7946 0456", "020 7946 0789"], "phone"),
        ("x", ["12 Mill Road", "3 High Street", "7 Elm Lane"], "address"),
        ("x", ["a@example.org", "b@example.org", "c@example.org"], "email"),
        ("x", ["M", "F", "F"], "sex"),
        ("x", ["48.85, 2.29", "51.50, -0.12", "40.71, -74.00"], "coordinates"),
        ("doi", ["10.1000/a.123", "10.1000/b.456", "10.1000/c.789"], "code"),
        ("price", ["10000.50", "20000.25", "30000.75"], None),
    ],
)
def test_a_kind_is_inferred_from_the_name_and_the_values(column, values, kind):
    assert kinds_of({column: values})[column] == kind


def test_a_role_overrides_the_inferred_kind():
    columns = {"name": ["Mary Gray", "John Reed"], "ref": ["17", "23"]}

    kinds = kinds_of(columns, name="organisation", ref="identifier")

    assert kinds == {"name": "organisation", "ref": "identifier"}


@pytest.mark.parametrize("name", ["Mary Gray", "Gray, Mary", "Dr. Mary Gray"])
def test_a_whole_name_splits_into_its_parts(name):
    assert [part.lower() for part in split_name(name)] == ["mary", "gray"]
