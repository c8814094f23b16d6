"""What an Aligner cannot find, or will not do."""

from collections.abc import Sequence

from moalign.model.errors import InputError
from moalign.model.live.results import Decision


class NotFoundError(InputError):
    """An id or a decision that does not exist. `suggestions` are ids that come close."""

    def __init__(self, message: str, field: str | None, suggestions: Sequence[str] = ()) -> None:
        if suggestions:
            message += " Did you mean " + ", ".join(f'"{id}"' for id in suggestions) + "?"
        super().__init__(message, field)
        self.suggestions = tuple(suggestions)


class ConflictError(InputError):
    """A write would override `decisions` that its sender has not seen."""

    def __init__(self, message: str, decisions: Sequence[Decision]) -> None:
        super().__init__(message, "seen")
        self.decisions = tuple(decisions)
