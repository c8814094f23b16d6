"""Workers on a Ray cluster. Every node needs this package; none needs the input files."""

import logging
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from moalign.model.compute.devices import choose_device
from moalign.model.compute.workers import Part, Result, Shared, ahead
from moalign.model.errors import InputError, argument

PATIENCE = 10  # seconds
RETRIES = 5  # of a part whose worker or node died


@dataclass(frozen=True)
class Cluster:
    count: int
    on_gpus: bool

    def name_of(self, device: str) -> str:
        """Ray shows a task only the GPU that it was given."""
        return device.partition(":")[0]

    def share(self, value: Shared) -> Callable[[], Shared]:
        import ray

        stored: Any = ray.put(value)
        return lambda: ray.get(stored)

    def map(
        self, work: Callable[[Shared, Part], Result], shared: Shared, parts: Iterable[Part]
    ) -> Iterator[Result]:
        import ray

        place = ray.remote(
            num_gpus=int(self.on_gpus),
            max_calls=0,  # or a GPU worker would restart, and load its model, for every part
            max_retries=RETRIES,
            scheduling_strategy="SPREAD",
        )
        remote: Any = place(work)
        stored = ray.put(shared)
        jobs = (remote.remote(stored, part) for part in parts)
        yield from map(ray.get, ahead(jobs, self.count))


@contextmanager
def connected(address: str, device: str) -> Iterator[Cluster]:
    """Joins the running cluster at `address`. With a CUDA `device`, each part takes a GPU."""
    device = choose_device(device)
    try:
        import ray
    except ImportError:
        raise InputError(f'{argument("ray")} needs the ray extra: pip install ".[ray]".') from None
    try:
        if address != "auto":  # Ray itself would retry for many minutes
            head = urlsplit(f"//{address}")
            if not (head.hostname and head.port):
                raise ValueError("write the head node as HOST:PORT, or auto")
            socket.create_connection((head.hostname, head.port), PATIENCE).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from None
    try:
        resource = "CPU" if device == "cpu" else "GPU"
        if not (count := int(ray.cluster_resources().get(resource, 0))):
            raise InputError(f"The Ray cluster at {address} has no {resource} to work on.")
        yield Cluster(count, device != "cpu")
    finally:
        ray.shutdown()
