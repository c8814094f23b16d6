"""A real Ray cluster of two nodes on this machine."""

import os
import signal
import socket
from dataclasses import dataclass, field

import pytest

from benchmarks.cluster import local_nodes
from benchmarks.tasks import Task, mark
from moalign.model.compute.ray_cluster import Cluster, connected
from moalign.model.errors import InputError
from moalign.model.readers.read import read_graphs
from moalign.model.readers.seeds import read_seeds
from moalign.model.settings import Settings
from moalign.model.training.trainer import train


@pytest.fixture
def start_nodes():
    with local_nodes() as add:

        def start(count, **resources):
            return [add(object_store_memory=200 * 2**20, **resources) for _ in range(count)].pop()

        yield start


@dataclass
class Watched:
    """Notes who did what. The first worker to score candidates is killed at its work."""

    cluster: Cluster
    marker: str
    done: set = field(default_factory=set)
    count = 2

    def name_of(self, device):
        return self.cluster.name_of(device)

    def share(self, value):
        return self.cluster.share(value)

    def map(self, work, shared, parts):
        marker = self.marker

        def watched(shared, part):
            import ray

            if work.__name__ == "_score" and not os.path.exists(marker):  # noqa: PTH110
                os.mknod(marker)
                os.kill(os.getpid(), signal.SIGKILL)
            return ray.get_runtime_context().get_node_id(), work(shared, part)

        for node, result in self.cluster.map(watched, shared, parts):
            self.done.add((work.__name__, node))
            yield result


def test_a_cluster_reaches_the_local_result_though_a_worker_is_killed(
    start_nodes, sample_folder, tmp_path
):
    graphs = read_graphs([sample_folder]).graphs
    files = (sample_folder / name for name in ("seeds.tsv", "test_links.tsv"))
    task = Task(graphs, *(read_seeds(path, graphs).pairs for path in files))
    settings = Settings(picture_model="patches", width=32, steps=4, rounds=3, parts=2)

    with connected(start_nodes(2), "cpu") as cluster:
        watched = Watched(cluster, str(tmp_path / "killed"))
        spread = train(graphs, task.seeds, settings, device="cpu", cluster=watched)
    local = train(graphs, task.seeds, settings, device="cpu")

    assert (tmp_path / "killed").exists()
    assert {work for work, _ in watched.done} >= {
        "_texts",
        "_pictures",
        "_by_keys",
        "_by_vectors",
        "_encode",
        "_score",
    }
    assert len({node for _, node in watched.done}) == 2
    assert spread.version.pictures[0].equals(local.version.pictures[0])
    assert mark(spread, task).links.f1 == pytest.approx(mark(local, task).links.f1, abs=0.003)


def test_an_address_where_nothing_listens_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        for address in (closed, "no port"):
            with pytest.raises(InputError, match="Ray"), connected(address, "cpu"):
                pass


def test_a_gpu_worker_lasts_for_all_its_parts_and_sees_one_device(start_nodes):
    def seen(device, _):
        return os.getpid(), device, len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))

    with connected(start_nodes(1, num_gpus=2), "cpu"):  # Ray only counts them
        cluster = Cluster(1, on_gpus=True)
        found = [next(cluster.map(seen, cluster.name_of("cuda:1"), [0])) for _ in range(5)]
    assert {each[1:] for each in found} == {("cuda", 1)}
    assert len({each[0] for each in found}) <= 2
