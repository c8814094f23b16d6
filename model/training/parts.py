"""Each graph in parts, so that comparing a pair needs one part of each and never a whole graph.

A left part meets every right one in turn. All that an entity needs of other parts is its
neighbours' links, which the beliefs carry from round to round. So the parts change no score.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moalign.index.disk import on_disk, release_pages
from moalign.model.comparison.protocol import View
from moalign.model.compute.arrays import Ints, slices
from moalign.model.compute.workers import Workers
from moalign.model.features.profiles import Profiles
from moalign.model.settings import Settings

PART_BYTES = 2**29  # of one graph's features


@dataclass(frozen=True)
class Part:
    entities: slice
    view: Callable[[], View]  # for a worker to call. Its entities are numbered afresh

    def holds(self, entities: Ints) -> Ints:
        """The places of those that are its own."""
        return np.flatnonzero((self.entities.start <= entities) & (entities < self.entities.stop))


def parts_needed(profiles: Sequence[Profiles], settings: Settings) -> int:
    def size(own: Profiles) -> int:
        bags = sum(2 * bag.columns.nbytes for bag in (own.facts.grams, *own.bags.values()))
        whitened = sum(2 * vectors.nbytes for vectors in own.vectors.values())
        return bags + whitened + len(own) * 2 * settings.width * np.float16().nbytes

    return settings.parts or max(map(size, profiles)) // PART_BYTES + 1


def parts_of(view: View, count: int, workers: Workers) -> list[Part]:
    entities = len(view.profiles)
    parts = []
    for span in slices(entities, -(-entities // count)):
        parts.append(Part(span, workers.share(on_disk(view.take(span)))))
        release_pages()
    return parts


def meetings(
    parts: Sequence[Sequence[Part]], pairs: tuple[Ints, Ints], rows: Ints
) -> Iterator[tuple[tuple[Part, Part], Ints]]:
    """Each two parts that some of the `rows` of the pairs lie between, and those rows."""
    if not len(rows):
        yield (parts[0][0], parts[1][0]), rows
    for left in parts[0]:
        own = rows[left.holds(pairs[0][rows])]
        others = pairs[1][own]
        for right in parts[1]:
            if len(between := own[right.holds(others)]):
                yield (left, right), between
                release_pages()
