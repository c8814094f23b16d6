"""All that a user gives to one training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moalign.model.errors import InputError
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import Inputs, read_graphs
from moalign.model.readers.seeds import Seeds, read_seeds


@dataclass(frozen=True)
class Job:
    inputs: Inputs
    seeds: Seeds

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.inputs.notes, *self.seeds.notes


def check_paths(graphs: Sequence[Path], seeds: Path | None, options: ReadOptions) -> None:
    """A typing error should not cost the wait for the other files."""
    for path in filter(None, (*graphs, seeds, *options.edges)):
        if path not in options.frames and not path.exists():
            raise InputError(f"{path} does not exist.")


def read_job(graphs: Sequence[Path], seeds: Path | None, options: ReadOptions) -> Job:
    inputs = read_graphs(graphs, options)
    if seeds is None:
        return Job(inputs, Seeds(np.empty((0, 2), np.int64), (), {}))
    return Job(inputs, read_seeds(seeds, inputs.graphs, options, inputs.originals))
