"""Whole runs on a pretended CUDA device, which refuses what a real one would."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from moalign.model.compute.devices import turn_at
from moalign.model.evaluation.synthetic import generate, write
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.readers.read import read_graphs
from moalign.model.readers.seeds import read_seeds
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
INDEXING = {"__getitem__", "__setitem__"}  # a CUDA tensor takes indices from the host


def is_cuda(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "is_pretended", False)


def names_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class PretendCuda(TorchFunctionMode):
    """Tensors stay on the CPU, and their storage carries a mark."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__" and function.__self__ is Tensor.device and is_cuda(args[0]):
            return torch.device("cuda")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_cuda = any(map(is_cuda, tensors))
        if name in ("numpy", "__array__") and on_cuda:
            raise TypeError("can't convert a CUDA tensor to numpy")
        if name == "_parse_to" or (not isinstance(function, type(Tensor.to)) and name == "device"):
            return function(*args, **kwargs)
        if any(map(names_cuda, (*args, *kwargs.values()))):
            args = ["cpu" if names_cuda(each) else each for each in args]
            kwargs = {key: "cpu" if names_cuda(each) else each for key, each in kwargs.items()}
            result = function(*args, **kwargs)
            result, on_cuda = result.clone() if tensors and not on_cuda else result, True
        elif name == "cpu" or (name == "to" and "cpu" in map(str, args[1:2])):
            return function(*args, **kwargs).clone()
        else:
            on_host = [each for each in tensors if each.dim() and not is_cuda(each)]
            if name in INDEXING and is_cuda(args[0]):
                on_host = [each for each in on_host if each.is_floating_point()]
            if on_cuda and on_host and name not in MAY_MIX:
                raise RuntimeError(f"{name} was given tensors on two devices")
            result = function(*args, **kwargs)
        for each in tree_leaves(result) if on_cuda and name != "copy_" else ():
            if isinstance(each, Tensor):
                each.untyped_storage().is_pretended = True
        return result


@pytest.fixture
def pretend(monkeypatch):
    def submit(pool, work, *args, real=ThreadPoolExecutor.submit, **kwargs):
        def pretending():
            with PretendCuda():
                return work(*args, **kwargs)

        return real(pool, pretending)

    real_fork = torch.random.fork_rng
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: None)
    monkeypatch.setattr(torch.cuda, "device", lambda _: torch.no_grad())
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.random, "fork_rng", lambda devices: real_fork([]))
    monkeypatch.setattr("moalign.index.vectors.has_gpu", lambda _: False)
    with PretendCuda():
        yield


def test_the_pretence_refuses_mixed_devices_and_numpy(pretend):
    host = torch.ones(2)
    device = host.to("cuda")
    with pytest.raises(RuntimeError, match="two devices"):
        host + device * 2
    with pytest.raises(TypeError, match="numpy"):
        device[:1].numpy()
    assert (device * 2).cpu().numpy().tolist() == [2, 2]


@pytest.mark.parametrize("sides", [["left", "right"], ["left"]], ids=["link", "dedupe"])
def test_training_and_encoding_keep_each_tensor_on_its_device(pretend, tmp_path, sides):
    write(generate(200), tmp_path)
    graphs = (inputs := read_graphs([tmp_path / side for side in sides])).graphs
    seeds = inputs.anchors if inputs.pool else read_seeds(tmp_path / "seeds.tsv", graphs).pairs
    settings = Settings(text_model="none", picture_model="patches", width=32, steps=4, rounds=3)

    predictor = train(graphs, seeds, settings, pool=inputs.pool, device="cuda")

    assert predictor.version.summary.device == "cuda"
    assert (
        len(
            predictor.predict(Side.LEFT, [Record(text=graphs[0].entities["label"].drop_nulls()[0])])
        )
        == 1
    )


def test_threads_take_turns_at_a_gpu():
    entered = threading.Event()

    def enter():
        with turn_at("cuda"):
            entered.set()

    with ThreadPoolExecutor(1) as pool, turn_at("cuda"):
        pool.submit(enter)
        assert not entered.wait(0.1)
    assert entered.is_set()
