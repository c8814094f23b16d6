"""How long jobs report to whoever started them."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units done and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """The Progress that shows nothing."""
