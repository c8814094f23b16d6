"""The options that tell `train` and `inspect` how to read their files."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moalign.model.errors import InputError

if TYPE_CHECKING:
    from moalign.model.readers.options import ReadOptions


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
        "text_vector or skip; or a kind of field, such as identifier, person or address. "
        "left:COLUMN or right:COLUMN sets it on one side. May be repeated.",
    ),
]
LeftEdges = Annotated[
    Path | None, _option("--left-edges", help="The left graph's edges: head, relation, tail.")
]
RightEdges = Annotated[Path | None, _option("--right-edges", help="The right graph's edges.")]
Sheet = Annotated[str | None, _option("--sheet", help="The sheet to read from a workbook.")]
Encoding = Annotated[
    list[str] | None,
    _option(
        "--encoding",
        metavar="NAME",
        help="That of the text files, as cp1250; or of one side, as left:cp1250. May be repeated.",
    ),
]
DecimalComma = Annotated[
    bool | None, _option("--decimal-comma/--decimal-point", help="How to read 1,234 and 1.234.")
]
DayFirst = Annotated[
    bool | None, _option("--day-first/--month-first", help="How to read 01/02/2024.")
]
Download = Annotated[
    bool, _option("--download-pictures", help="Fetch the pictures that are given as URLs.")
]


FLAGS = {
    "types": "--type",
    "roles": "--role COLUMN=ROLE",
    **{name: f"--{name}" for name in ("seeds", "device", "ray", "sheet", "encoding")},
    **{
        name: f"--{name.replace('_', '-')}"
        for name in ("decimal_comma", "day_first", "download_pictures")
    },
}
"""What messages call the arguments of `moalign.link` here."""


def reads_graphs(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `read_options`, in place of its parameter `options`."""
    shared = signature(read_options).parameters

    @wraps(command)
    def with_options(*arguments: Any, **named: Any) -> None:
        options = read_options(**{name: named.pop(name) for name in shared if name in named})
        command(*arguments, options=options, **named)

    own = [each for each in signature(command).parameters.values() if each.name != "options"]
    parameters = [*own, *shared.values()]
    vars(with_options)["__signature__"] = Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def read_options(
    types: Types = None,
    roles: Roles = None,
    left_edges: LeftEdges = None,
    right_edges: RightEdges = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal_comma: DecimalComma = None,
    day_first: DayFirst = None,
    download: Download = False,
) -> "ReadOptions":
    from moalign.model.readers.options import ReadOptions, roles_of

    if download:
        from moalign.app.cli.downloads import download_pictures

    chosen = {}
    for given in roles or ():
        column, _, role = given.rpartition("=")
        if not column.strip():
            raise InputError(f"--role {given}: write COLUMN=ROLE.")
        chosen[column] = role
    return ReadOptions(
        types=tuple(types or ()),
        roles=roles_of(chosen),
        edges=(left_edges, right_edges),
        sheet=sheet,
        encoding=encoding,
        decimal_comma=decimal_comma,
        day_first=day_first,
        download=download_pictures if download else None,
    )
