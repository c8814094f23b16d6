"""A trained version with the journal laid over it."""

from model.aligner.aligner import Aligner

__all__ = ["Aligner"]
