"""Train the encoder on links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from moalign.index.disk import Pile, release_pages
from moalign.model.compute.adam import Adam
from moalign.model.compute.arrays import Floats, Ints, top
from moalign.model.compute.devices import release_memory
from moalign.model.compute.progress import Progress
from moalign.model.compute.tensors import halved, mixed_precision
from moalign.model.compute.workers import blocks
from moalign.model.encoder.encoder import Encoder, run, untrained
from moalign.model.encoder.grounding import Grounding
from moalign.model.encoder.inputs import Inputs
from moalign.model.encoder.loss import alignment_loss
from moalign.model.encoder.network import MoAlign
from moalign.model.features.profiles import Profiles
from moalign.model.graph.sides import Side, both
from moalign.model.training.decided import Decided
from moalign.model.training.task import Task

BLOCK = 1500  # entities whose tokens are held at a time
RELEASE_EVERY = 64  # blocks
FIRST_SHARPNESS = 2.7  # its logarithm: the usual temperature of InfoNCE, 0.07. It is learned


def train_encoder(
    task: Task,
    grounding: Grounding,
    own: Sequence[Floats],
    links: Ints,
    near: Decided | None = None,
) -> tuple[Encoder, list[Floats]]:
    """The encoder, and every entity's vector by side. `own` holds the entities' anchor codes.

    The matcher's `near` misses are the hard negatives.
    """
    settings, device = task.settings, task.device
    most = settings.steps * settings.batch_size  # no more links than these are ever drawn
    if len(links) > most:
        links = np.random.default_rng(settings.seed).permutation(links)[:most]

    def linked(side: Side) -> Inputs:
        profiles, codes = picked(task.profiles[side], links[:, side]), own[side][links[:, side]]
        release_pages()
        return Inputs(side, profiles, grounding, settings, device, codes)

    inputs = both(linked)
    release_memory()
    codes = [] if settings.anchors else [inputs[s].learn_codes(grounding.content[s]) for s in Side]
    with torch.random.fork_rng(devices=[] if device == "cpu" else [torch.device(device)]):
        torch.manual_seed(settings.seed)
        network = untrained(settings, grounding).to(device)
        rivals = None if near is None else _rivals(task, links, near)
        _fit(network, codes, inputs, rivals, task.progress)
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    if codes:
        learned = tuple(table.detach().half().cpu().numpy() for table in codes)
        grounding = replace(grounding, content=learned)
    encoder = Encoder(settings, grounding, weights)
    del inputs
    release_memory()
    encoded = [_encoded(task, encoder, side, own[side]) for side in task.nodes.sides]
    return encoder, [encoded[0], encoded[-1]]


def picked(profiles: Profiles, entities: Ints) -> Profiles:
    """What the encoder needs of some entities. They lie all over each array, so its pages go."""
    release_pages()
    some = _encoders_part(profiles).take(entities)
    release_pages()
    return some


def _encoders_part(profiles: Profiles) -> Profiles:
    bags = {name: bag for name, bag in profiles.bags.items() if name == "label_grams"}
    return replace(profiles, bags=bags, vectors={})


def _rivals(task: Task, links: Ints, near: Decided) -> Ints:
    """By link: the one whose right entity is its left entity's best other candidate, or itself."""
    rivals, ends = np.arange(len(links)), []
    for side in Side:
        numbers = np.full(task.sizes[side], -1)
        numbers[links[:, side]] = rivals
        ends.append(numbers[near.pairs[side]])
    own, other = ends
    rows: Ints = np.flatnonzero((own >= 0) & (other >= 0) & (own != other))
    rows = rows[top(own[rows], near.log_odds[rows], 1)]
    rivals[own[rows]] = other[rows]
    return rivals


def _encoded(task: Task, encoder: Encoder, side: Side, own: Floats) -> Floats:
    count, profiles = task.sizes[side], _encoders_part(task.profiles[side])
    spans, vectors = blocks(count, BLOCK, task.workers), Pile()
    parts = ((profiles.take(span), own[span] if task.settings.anchors else None) for span in spans)
    found = task.workers.map(_encode, (encoder, side, task.workers.name_of(task.device)), parts)
    for number, (span, block) in enumerate(zip(spans, found, strict=True), 1):
        vectors.add(block)
        if number % RELEASE_EVERY == 0:
            release_pages()
        task.progress(
            "Encoding" if task.is_pooled else f"Encoding the {side} graph", span.stop, count
        )
    return vectors.array()


def _encode(shared: tuple[Encoder, Side, str], part: tuple[Profiles, Floats | None]) -> Floats:
    (encoder, side, device), (profiles, own) = shared, part
    return halved(encoder(side, profiles, device, own))


def _fit(
    network: MoAlign,
    codes: Sequence[Tensor],
    inputs: Sequence[Inputs],
    rivals: Ints | None,
    progress: Progress,
) -> None:
    """Row i of the two `inputs` is a link. A batch holds its links' `rivals` too."""
    settings, device, links = network.settings, inputs[0].device, len(inputs[0].lengths)
    sharpness = torch.tensor(FIRST_SHARPNESS, device=device, requires_grad=True)
    adam = Adam([*network.parameters(), *codes, sharpness], settings.learning_rate, settings.steps)
    rng = np.random.default_rng(settings.seed)
    size = settings.batch_size if rivals is None else settings.batch_size // 2
    batches: list[Ints] = []
    for step in range(settings.steps if links else 0):
        batches = batches or np.array_split(rng.permutation(links), -(-links // size))
        batch = batches.pop()
        batch = batch if rivals is None else np.union1d(batch, rivals[batch])
        with mixed_precision(device):
            left, right = (run(network, inputs[side], batch) for side in Side)
        adam.step(alignment_loss(left, right, sharpness.exp(), settings))
        progress("Training the encoder", step + 1, settings.steps)
