"""Mistakes in what a user gave us."""

from collections.abc import Mapping
from contextvars import ContextVar
from types import MappingProxyType

from moalign.index.errors import MoAlignError


class InputError(MoAlignError):
    """A file, setting or request that cannot be used. `field` names the part of a request."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


ARGUMENTS: ContextVar[Mapping[str, str]] = ContextVar("arguments", default=MappingProxyType({}))
"""What the interface in use calls each argument of `moalign.link`, where that differs."""


def argument(name: str) -> str:
    """An argument as a message should name it."""
    return ARGUMENTS.get().get(name, f"`{name}`")
