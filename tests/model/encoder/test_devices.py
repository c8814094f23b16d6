"""The encoder away from the CPU."""

import numpy as np
import pytest
import torch

from moalign.model.compute.adam import Adam
from moalign.model.compute.tensors import mixed_precision
from moalign.model.encoder.encoder import run, untrained
from moalign.model.encoder.inputs import Inputs
from moalign.model.encoder.loss import alignment_loss
from moalign.model.graph.sides import Side
from moalign.model.training.encoding import train_encoder

SIZES = pytest.mark.parametrize(
    "changes",
    [{}, {"layers": 2, "whole_sequence": True, "role_width": 64}],
    ids=["default", "deep"],
)


def objective(task, grounding, own):
    """The network on the task's device, and a function that gives its loss on the seeds."""
    settings, device = task.settings, task.device
    inputs = [Inputs(s, task.profiles[s], grounding, settings, device, own[s]) for s in Side]
    torch.manual_seed(0)
    network, sharpness = untrained(settings, grounding).to(device), torch.tensor(15.0).to(device)

    def loss():
        left, right = (run(network, inputs[side], task.seeds[:, side]) for side in Side)
        return alignment_loss(left, right, sharpness, settings)

    return network, loss


@SIZES
def test_a_step_reads_no_value_from_the_device(grounded, changes):
    """Meta tensors have no values, so a copy to the host would raise."""
    network, loss = objective(*grounded("meta", **changes))
    gradients = torch.autograd.grad(loss(), list(network.parameters()))
    assert {gradient.device.type for gradient in gradients} == {"meta"}


@SIZES
def test_bfloat16_keeps_the_loss_and_its_gradient(grounded, changes):
    network, loss = objective(*grounded(dropout=0, **changes))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = loss()
    exact = loss()
    assert rounded.item() == pytest.approx(exact.item(), rel=0.03)
    assert torch.cosine_similarity(gradient(rounded, network), gradient(exact, network), 0) > 0.99


def gradient(loss, network):
    parts = torch.autograd.grad(loss, list(network.parameters()))
    return torch.cat([part.flatten() for part in parts]).cpu()


@pytest.mark.gpu
@SIZES
def test_cuda_gives_the_cpus_loss_and_gradient(grounded, changes):
    host, device = (objective(*grounded(name, dropout=0, **changes)) for name in ("cpu", "cuda"))
    expected, found = host[1](), device[1]()
    assert found.item() == pytest.approx(expected.item(), rel=1e-3)
    assert (
        torch.cosine_similarity(gradient(expected, host[0]), gradient(found, device[0]), 0) > 0.999
    )


@pytest.mark.gpu
def test_a_cuda_step_never_waits_for_the_device(grounded):
    network, loss = objective(*grounded("cuda"))
    adam, losses = Adam(list(network.parameters()), 0.01, 10), []
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(10):
            with mixed_precision("cuda"):
                losses.append(loss())
            adam.step(losses[-1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses[-1] < losses[0]


@pytest.mark.gpu
@SIZES
def test_cuda_trains_the_encoder_that_the_cpu_trains(grounded, changes):
    def vectors(device):
        task, grounding, own = grounded(device, dropout=0, **changes)
        return np.concatenate(train_encoder(task, grounding, own, task.seeds)[1])

    assert (vectors("cpu") * vectors("cuda")).sum(1).mean() > 0.98
