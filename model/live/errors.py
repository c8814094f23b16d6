"""What an Aligner cannot find."""

from collections.abc import Sequence

from moalign.model.errors import InputError


class NotFoundError(InputError):
    """An id or a decision that does not exist. `suggestions` are ids that come close."""

    def __init__(self, message: str, field: str | None, suggestions: Sequence[str] = ()) -> None:
        if suggestions:
            message += " Did you mean " + ", ".join(f'"{id}"' for id in suggestions) + "?"
        super().__init__(message, field)
        self.suggestions = tuple(suggestions)
