"""Train the encoder on links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from model.arrays import Floats, Ints
from model.devices import mixed_precision
from model.encoder.encoder import Encoder, run, untrained
from model.encoder.grounding import Grounding
from model.encoder.inputs import Inputs
from model.encoder.loss import alignment_loss
from model.encoder.network import MoAlign
from model.graph.graph import Side
from model.parallel import both
from model.progress import Progress
from model.training.adam import Adam
from model.training.task import Task

FIRST_SHARPNESS = 2.7  # its logarithm; it is learned


def train_encoder(
    task: Task, grounding: Grounding, own: Sequence[Floats], links: Ints
) -> tuple[Encoder, list[Floats]]:
    """The encoder, and every entity's vector by side. `own` holds the entities' anchor codes."""
    settings, device = task.settings, task.device
    inputs = both(lambda s: Inputs(s, task.profiles[s], grounding, settings, device, own[s]))
    codes = [] if settings.anchors else [inputs[s].learn_codes(grounding.content[s]) for s in Side]
    with torch.random.fork_rng(devices=[] if device == "cpu" else [torch.device(device)]):
        torch.manual_seed(settings.seed)
        network = untrained(settings, grounding).to(device)
        _fit(network, codes, inputs, links, task.progress)
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    if codes:
        learned = tuple(table.detach().half().cpu().numpy() for table in codes)
        grounding = replace(grounding, content=learned)
    encoder = Encoder(settings, grounding, weights)
    vectors = []
    for side in Side:
        vectors.append(encoder.vectors(inputs[side]))
        task.progress("Encoding the graphs", side + 1, len(Side))
    return encoder, vectors


def _fit(
    network: MoAlign,
    codes: Sequence[Tensor],
    inputs: Sequence[Inputs],
    links: Ints,
    progress: Progress,
) -> None:
    settings, device = network.settings, inputs[0].device
    sharpness = torch.tensor(FIRST_SHARPNESS, device=device, requires_grad=True)
    adam = Adam([*network.parameters(), *codes, sharpness], settings.learning_rate, settings.steps)
    rng = np.random.default_rng(settings.seed)
    batches: list[Ints] = []
    for step in range(settings.steps):
        batches = batches or np.array_split(
            rng.permutation(links), -(-len(links) // settings.batch_size)
        )
        batch = batches.pop()
        with mixed_precision(device):
            left, right = (run(network, inputs[side], batch[:, side]) for side in Side)
        adam.step(alignment_loss(left, right, sharpness.exp(), settings))
        progress("Training the encoder", step + 1, settings.steps)
