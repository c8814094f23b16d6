"""What the text and picture embedders share: a card, a cache, and a network loaded late."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Generic, Self, TypeVar

import torch

from moalign.model.compute.tensors import fastest_precision
from moalign.model.features.pretrained.cache import Cache, open_cache
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.hub import blaming

Network = TypeVar("Network", bound=torch.nn.Module)


class Embedder(ABC, Generic[Network]):
    """Safe to share between threads, which take turns at the network."""

    _turn: threading.Lock
    _last: dict[tuple[ModelCard, str], Network]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._turn, cls._last = threading.Lock(), {}

    def __init__(self, card: ModelCard, device: str) -> None:
        self.card = card
        self.device = device
        # Hardware without the card's half precision computes the value that it approximates.
        native = card.precision == fastest_precision(device)
        self._precision = card.precision if native else "float32"
        self._network: Network | None = None

    @classmethod
    def open(cls, name: str, device: str) -> Self:
        """The named model at its present revision, in the device's fastest precision."""
        with blaming(name):
            embedder = cls(cls._describe(name, fastest_precision(device)), device)
            with embedder._cache(on_disk=True) as store:
                width = store.width(embedder._probe)
        embedder.card = replace(embedder.card, width=width)
        return embedder

    def warm(self) -> None:
        """Loads and runs the network now, so that the first request is as quick as the rest."""
        with blaming(self.card.name):
            self._probe()

    @staticmethod
    @abstractmethod
    def _describe(name: str, precision: str) -> ModelCard:
        """The card, but for its width."""

    @abstractmethod
    def _load(self, dtype: torch.dtype) -> Network: ...

    @abstractmethod
    def _probe(self) -> int:
        """Embeds one fixed item, which proves that the model suits, and gives the width."""

    def _cache(self, on_disk: bool) -> AbstractContextManager[Cache]:
        return open_cache(replace(self.card, precision=self._precision), on_disk)

    @contextmanager
    def _running(self) -> Iterator[Network]:
        with self._turn:
            if self._network is None:
                self._network = self._loaded()
            with torch.inference_mode():
                yield self._network

    def _loaded(self) -> Network:
        """The last one is kept, for the next run or a service's next version."""
        key = replace(self.card, width=0), self.device
        if key not in self._last:
            self._last.clear()
            # Loading draws random numbers. A cached run, which never loads, must not differ.
            with blaming(self.card.name), torch.random.fork_rng(devices=[]):
                network = self._load(getattr(torch, self._precision))
            self._last[key] = network.to(self.device).eval()
        return self._last[key]
