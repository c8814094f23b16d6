"""The options that tell `train` and `inspect` how to read their files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from model.errors import InputError

if TYPE_CHECKING:
    from model.graph.options import ReadOptions


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, show_default=False, **settings)


Types = Annotated[
    list[str] | None,
    _option("--type", metavar="TYPE", help="Align only entities of this type. May be repeated."),
]
Roles = Annotated[
    list[str] | None,
    _option(
        "--role",
        metavar="COLUMN=ROLE",
        help="Set a column's role: id, label, type, text, number, date, picture, picture_vector, "
        "text_vector or skip. left:COLUMN or right:COLUMN sets it on one side. May be repeated.",
    ),
]
LeftEdges = Annotated[
    Path | None, _option("--left-edges", help="The left graph's edges: head, relation, tail.")
]
RightEdges = Annotated[Path | None, _option("--right-edges", help="The right graph's edges.")]
Sheet = Annotated[str | None, _option("--sheet", help="The sheet to read from a workbook.")]
Encoding = Annotated[str | None, _option("--encoding", help="That of the text files, as cp1250.")]
DecimalComma = Annotated[
    bool | None, _option("--decimal-comma/--decimal-point", help="How to read 1,234 and 1.234.")
]
DayFirst = Annotated[
    bool | None, _option("--day-first/--month-first", help="How to read 01/02/2024.")
]
Download = Annotated[
    bool, _option("--download-pictures", help="Fetch the pictures that are given as URLs.")
]


def read_options(
    types: list[str] | None = None,
    roles: list[str] | None = None,
    left_edges: Path | None = None,
    right_edges: Path | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal_comma: bool | None = None,
    day_first: bool | None = None,
    download: bool = False,
) -> "ReadOptions":
    from model.graph.options import ReadOptions, Role

    if download:
        from app.cli.downloads import download_pictures

    chosen = {}
    for given in roles or ():
        column, _, role = (part.strip() for part in given.rpartition("="))
        if not column or role.lower() not in get_args(Role):
            known = ", ".join(get_args(Role))
            raise InputError(f"--role {given}: write COLUMN=ROLE, with one of {known}.")
        chosen[column] = cast(Role, role.lower())
    return ReadOptions(
        types=tuple(types or ()),
        roles=chosen,
        edges=(left_edges, right_edges),
        sheet=sheet,
        encoding=encoding,
        decimal_comma=decimal_comma,
        day_first=day_first,
        download=download_pictures if download else None,
    )
