"""A trained encoder: profiles in, the vectors of the index out."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from moalign.model.compute.arrays import Floats, Ints
from moalign.model.compute.devices import turn_at
from moalign.model.compute.tensors import mixed_precision, tensor
from moalign.model.encoder.grounding import Grounding
from moalign.model.encoder.inputs import TYPE_FEATURES, Inputs
from moalign.model.encoder.layers import Square
from moalign.model.encoder.network import MoAlign
from moalign.model.features.profiles import Profiles
from moalign.model.graph.sides import Side
from moalign.model.settings import Settings

CPU_CHUNK, GPU_CHUNK = 192, 4096  # entities a pass: a CPU wants them in its cache
BULK = 256  # entities: for fewer, half precision costs more in conversions than it saves


def run(network: MoAlign, inputs: Inputs, entities: Ints) -> Tensor:
    """Entities of about one length go together, so that little of the work is padding."""
    order = np.argsort(inputs.lengths[entities], kind="stable")
    chunks = -(-len(order) // (CPU_CHUNK if inputs.device == "cpu" else GPU_CHUNK))
    parts = [network(inputs.batch(entities[rows])) for rows in np.array_split(order, chunks)]
    places = torch.from_numpy(np.argsort(order)).to(inputs.device, non_blocking=True)
    return torch.cat(parts).index_select(0, places)


def untrained(settings: Settings, grounding: Grounding) -> MoAlign:
    return MoAlign(settings, int(grounding.first_names[-1]), TYPE_FEATURES)


@dataclass(frozen=True)
class Encoder:
    settings: Settings
    grounding: Grounding
    weights: dict[str, Floats]
    _networks: dict[str, MoAlign] = field(default_factory=dict, init=False, repr=False)

    def __call__(
        self, side: Side, profiles: Profiles, device: str, own: Floats | None = None
    ) -> Floats:
        """`own` holds the codes of entities that are anchors. New ones never are."""
        with turn_at(device):
            return self.vectors(Inputs(side, profiles, self.grounding, self.settings, device, own))

    def vectors(self, inputs: Inputs) -> Floats:
        """Both embeddings side by side: a product is their cosines, weighted as in Eq. 12."""
        network, count = self._network(inputs.device), len(inputs.lengths)
        shares = np.array([self.settings.alpha, self.settings.beta], np.float32) + 1e-6
        with torch.inference_mode(), mixed_precision(inputs.device, count >= BULK):
            vectors = run(network, inputs, np.arange(count)).cpu().numpy()
        vectors *= np.sqrt(shares / shares.sum())[:, None]
        return vectors.reshape(count, -1)

    def _network(self, device: str) -> MoAlign:
        if device not in self._networks:
            network = untrained(self.settings, self.grounding)
            network.load_state_dict({name: tensor(w) for name, w in self.weights.items()})
            for module in network.modules():
                if isinstance(module, Square):
                    module.settle()
            self._networks[device] = network.to(device).eval()
        return self._networks[device]
