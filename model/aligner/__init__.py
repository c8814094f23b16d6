"""A trained version with the journal laid over it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from model.aligner.aligner import Aligner

__all__ = ["Aligner"]


def __getattr__(name: str) -> Any:
    """Aligner brings in torch, which its results and errors do without."""
    if name != "Aligner":
        raise AttributeError(name)
    from model.aligner.aligner import Aligner

    return Aligner
