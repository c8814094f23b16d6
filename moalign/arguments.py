"""Checks that a Result and a Client both make."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from moalign.frames import Table, as_polars, library_of
from moalign.model.errors import InputError

Row = Mapping[str, Any] | str
"""A row of the user's table, as a dict or a pandas Series; or just a name."""


def check_choice(name: str, value: object, choices: Any) -> None:
    """`choices` is a Literal."""
    if value not in get_args(choices):
        allowed = " or ".join(map(repr, get_args(choices)))
        raise InputError(f"`{name}` must be {allowed}, not {value!r}.", name)


def check_count(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise InputError(f"`{name}` must be 1 or more, not {value!r}.", name)


def check_probability(value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(
            f"`min_probability` must be from 0 to 1, not {value!r}.", "min_probability"
        )


def rows_in(rows: Table | Iterable[Row]) -> list[Row]:
    if library_of(rows) != "polars" or hasattr(rows, "iter_rows"):
        return list(as_polars(rows, "rows").iter_rows(named=True))
    return list(rows)
