"""Mistakes in what a user gave us."""

from index.errors import MoAlignError


class InputError(MoAlignError):
    """A file, setting or request that cannot be used. `field` names the part of a request."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
