"""A version, and its predictor once that is needed. Reading links needs none."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from moalign.index.bundle import current_version, read_version
from moalign.model.compute.devices import choose_device
from moalign.model.errors import InputError
from moalign.model.graph.sides import Side
from moalign.model.inference.storage import version_in
from moalign.model.inference.version import Version
from moalign.model.readers.records import record_of

if TYPE_CHECKING:  # these import torch, which takes longer than most exports
    from moalign.model.inference.explainer import Explainer
    from moalign.model.inference.predictor import Predictor


class Model:
    """Thread-safe."""

    def __init__(self, version: Version, make: Callable[[], "Predictor"]) -> None:
        self.version, self._make = version, make
        self._predictor: Predictor | None = None
        self._making = threading.Lock()

    @classmethod
    def of(cls, predictor: "Predictor") -> Self:
        return cls(predictor.version, lambda: predictor)

    @classmethod
    def open(cls, bundle: Path, id: str | None = None, device: str = "auto") -> Self:
        """The bundle's current version, or the one named."""
        id, device = id or current_version(bundle), choose_device(device)
        contents, bundle = read_version(bundle, id), bundle.absolute()
        version = version_in(contents, id)

        def make() -> "Predictor":
            from moalign.model.inference.predictor import Predictor
            from moalign.model.inference.saving import learned_in
            from moalign.model.training.rebuilding import rebuilt

            learned = learned_in(contents) or rebuilt(bundle, version, device)
            return Predictor(version, learned, device)

        return cls(version, make)

    @property
    def predictor(self) -> "Predictor":
        with self._making:
            self._predictor = self._predictor or self._make()
        return self._predictor

    @cached_property
    def explain(self) -> "Explainer":
        from moalign.model.inference.explainer import Explainer

        return Explainer(self.predictor)

    def warm(self) -> None:
        """Load the models and compile the kernels, so that no request waits for them."""
        self.predictor.embedder.warm()
        ranking = self.version.ranking
        for side in Side:
            for entity in (ranking.left, ranking.right)[side][:1].tolist():
                record = replace(record_of(self.version.graphs[side], entity), pictures=())
                with suppress(InputError):  # it may have had nothing but pictures
                    (new,) = self.predictor.predict(side, [record])
                    self.explain(side, new, new.others[:1].tolist())
