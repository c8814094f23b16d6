"""What a user can tell the readers, where the files do not say it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, cast, get_args

import polars as pl

from moalign.model.errors import InputError, argument
from moalign.model.graph.graph import FieldKind, Kind
from moalign.model.graph.names import local_name
from moalign.model.graph.sides import Side

Role = Literal[
    "id",
    "label",
    "type",
    "text",
    "number",
    "date",
    "picture",
    "picture_vector",
    "text_vector",
    "skip",
    FieldKind,
]

READ_AS: Mapping[str, Kind] = {
    **{kind: kind for kind in get_args(Kind)},
    **dict.fromkeys(get_args(FieldKind), "text"),
    **dict.fromkeys(("person", "given_name", "family_name", "organisation"), "label"),
    **dict.fromkeys(("latitude", "longitude"), "number"),
    "birth_date": "date",
}
"""The roles that make a column an attribute, and how each is read."""

Download = Callable[[Sequence[str]], Sequence[Path | str]]
"""For each URL, a file that holds its content or the reason why there is none."""


@dataclass(frozen=True)
class ReadOptions:
    """None means that the reader works it out."""

    types: tuple[str, ...] = ()
    """Align only entities of these types; the others stay as neighbours."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    """By column or attribute name, which `left:`, `right:` or a source's name limits to that."""
    edges: tuple[Path | None, Path | None] = (None, None)
    """A file of edges for each side."""
    sheet: str | None = None
    encoding: str | Sequence[str] | None = None
    """One for all text files, or several of which some start as in `left:cp1250`."""
    decimal_comma: bool | None = None
    day_first: bool | None = None
    download: Download | None = None
    """Without it, pictures that are given as URLs are left out."""
    frames: Mapping[Path, pl.DataFrame] = field(default_factory=dict)
    """Tables in memory, by the name that stands in the place of a path."""

    def for_source(self, name: str) -> "ReadOptions":
        """With the roles and encoding that name this source as plain ones, which overrule."""
        start = f"{name.lower()}:"
        own = {k[len(start) :]: r for k, r in self.roles.items() if k.lower().startswith(start)}
        named = [each[len(start) :] for each in self.encodings if each.lower().startswith(start)]
        return replace(self, roles={**self.roles, **own}, encoding=[*named, *self.encodings])

    @property
    def encodings(self) -> Sequence[str]:
        return [self.encoding] if isinstance(self.encoding, str) else self.encoding or ()

    @property
    def encoding_of_source(self) -> str | None:
        return next((each for each in self.encodings if ":" not in each), None)

    def role(self, side: Side | None, name: str) -> Role | None:
        """The role given to a column or attribute, named in any letter case."""
        roles = {key.lower(): role for key, role in self.roles.items()}
        spellings = (name.lower(), local_name(name).lower())
        keys = [f"{side}:{spelling}" for spelling in spellings] + list(spellings)
        return next((roles[key] for key in keys if key in roles), None)


DEFAULTS = ReadOptions()


def roles_of(given: Mapping[str, str]) -> dict[str, Role]:
    """A user's roles by column, or an InputError that names the wrong one."""
    roles = {str(column).strip(): str(role).strip().lower() for column, role in given.items()}
    for column, role in roles.items():
        if role not in get_args(Role):
            known = ", ".join(get_args(Role))
            raise InputError(
                f'{argument("roles")}: "{column}" cannot be "{role}". Use one of {known}.'
            )
    return cast(dict[str, Role], roles)
