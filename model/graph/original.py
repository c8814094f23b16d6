"""A table of entities as the user gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from moalign.index.schema import no_rows


@dataclass(frozen=True)
class Original:
    """Empty for a graph that was not read from such a table."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """What each column was taken for."""
    rows: pl.DataFrame = field(default_factory=no_rows)
    """`id`, and the struct `row`, in the table's order."""
