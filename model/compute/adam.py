"""Adam on a short schedule, for the encoder and the scorer alike."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

WARM_UP = 4  # steps, until the averages below mean something
BETAS = (0.85, 0.96)  # runs are tens of steps, so the averages must be short


class Adam:
    """The rate rises for WARM_UP steps, and falls to zero by the last.

    It calls torch's functional form: the Optimizer class imports the compiler, which takes longer
    than a small run's whole training.
    """

    def __init__(self, weights: Sequence[Tensor], rate: float, steps: int) -> None:
        self.weights, self.rate, self.steps, self.done = list(weights), rate, steps, 0
        self.means = [torch.zeros_like(weight) for weight in weights]
        self.squares = [torch.zeros_like(weight) for weight in weights]
        self.counts = [weight.new_zeros(()) for weight in weights]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        rate = self.rate * min(1, (self.done + 1) / WARM_UP) * (1 - self.done / self.steps)
        self.done += 1
        with torch.no_grad():
            adam(
                self.weights,
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.counts,
                fused=True,
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
