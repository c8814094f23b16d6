"""One source, or three and more, as a single graph that is aligned with itself."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

QUALIFIED = "{source}:{id}"
"""An entity's id in a pool whose sources have ids in common."""


@dataclass(frozen=True)
class Pool:
    sources: tuple[str, ...]
    members: pl.DataFrame
    """`id` in the pool, `source`, and `own_id` in that source."""

    def origin(self, id: str) -> tuple[str | None, str]:
        """The source and the id there. An added entity has a source if its id names one."""
        if id in self._origins:
            return self._origins[id]
        if len(self.sources) == 1:
            return self.sources[0], id
        source, _, own = id.partition(":")
        return (source, own) if source in self.sources and own else (None, id)

    def origins(self, ids: pl.Series) -> pl.DataFrame:
        """`source` and `own_id`, for each of `ids`."""
        schema = self.members.drop("id").schema
        return pl.DataFrame([*map(self.origin, ids)], schema=schema, orient="row")

    def spellings(self, id: str) -> list[str]:
        """What else the id may stand for: itself with its source, or without."""
        source, _, own = id.partition(":")
        if self._origins.get(own) == (source, own):
            return [own]
        return [QUALIFIED.format(source=source, id=id) for source in self.sources]

    @cached_property
    def _origins(self) -> dict[str, tuple[str, str]]:
        return {id: (source, own) for id, source, own in self.members.iter_rows()}
