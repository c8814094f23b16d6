"""Time `moalign train` on one Ray node and on two, each confined to one core of this machine.

    python -m benchmarks.cluster [ENTITIES]

The `train` process shares the first node's core. It needs Linux.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.process import MOALIGN
from benchmarks.scale import write_graphs
from benchmarks.training import cost_of

LOOPBACK_ONLY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
STORE_BYTES = 2**31


@contextmanager
def local_nodes() -> Iterator[Callable[..., str]]:
    """Gives a function that adds a node with one core, and returns the cluster's address."""
    # Ray's API server asks cloud metadata addresses where it runs, even with statistics off.
    with (
        patch.dict(os.environ, LOOPBACK_ONLY),  # Ray reads these when it is imported
        patch("ray._private.node.Node.start_api_server"),
    ):
        from ray.cluster_utils import Cluster

        nodes = Cluster()

        def add(**resources: Any) -> str:
            nodes.add_node(
                num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, **resources
            )
            return str(nodes.address)

        try:
            yield add
        finally:
            nodes.shutdown()  # type: ignore[no-untyped-call]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("entities", type=int, nargs="?", default=100_000)
    entities, cores = parser.parse_args().entities, sorted(os.sched_getaffinity(0))
    print("| Nodes | Time | The train process's memory |\n|---|---|---|")
    with TemporaryDirectory() as name, local_nodes() as add:
        write_graphs(entities, folder := Path(name, "task"))
        for count, core in enumerate(cores[:2], 1):
            os.sched_setaffinity(0, {core})  # processes inherit it
            address = add(object_store_memory=STORE_BYTES)
            os.sched_setaffinity(0, cores[:1])
            options = ["--seeds", "seeds.tsv", "--out", f"bundle{count}", "--ray", address]
            print(f"| {count} | {cost_of([MOALIGN, 'train', '.', *options], folder)} |", flush=True)


if __name__ == "__main__":
    main()
