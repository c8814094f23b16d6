"""Linear maps fitted in closed form: to fewer dimensions, or onto what two graphs agree on."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
import torch
from torch.nn import functional

from moalign.index.disk import stacked
from moalign.model.compute.arrays import Floats, slices, unit
from moalign.model.compute.tensors import product, tensor

SAMPLE = 20_000  # rows that are plenty for a covariance
BLOCK = 4096  # rows projected at a time
POWER_STEPS = 3  # only the span of the leading axes matters, and it settles quickly
JITTER = 1e-10  # few rows leave many variances at zero, and then the solver does not converge
PRIOR_ROWS = 10  # imagined zero vectors in a mean


@dataclass(frozen=True)
class Projection:
    """Centre, multiply, and scale to length 1. A zero row means "absent", and stays zero."""

    mean: Floats
    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """In half precision."""
        mean, matrix = tensor(self.mean), tensor(self.matrix)

        def projected(span: slice) -> Floats:
            rows = tensor(vectors[span])
            scaled = functional.normalize((rows - mean) @ matrix)
            return (scaled * rows.any(1, keepdim=True)).half().numpy()

        return stacked(map(projected, slices(len(vectors), BLOCK)))


def _spectrum(rows: Floats) -> tuple[Floats, Floats]:
    """Variances and axes, largest first."""
    covariance = tensor(product(rows.T, rows) / max(len(rows), 1)).double()
    values, axes = torch.linalg.eigh(covariance + JITTER * torch.eye(len(covariance)))
    return values.flip(0).clamp(min=0).float().numpy(), axes.flip(1).float().numpy()


def shared_axes(left: Floats, right: Floats, width: int) -> tuple[Projection, Projection]:
    """Principal axes of two sets of vectors in one space, each vector scaled to length 1.

    Each side is centred on its own mean, which removes its style or language. Sets too small for
    a mean of their own are barely moved.
    """
    samples = [unit(rows[:: len(rows) // SAMPLE + 1]) for rows in (left, right)]
    means = [rows.sum(axis=0) / (len(rows) + PRIOR_ROWS) for rows in samples]
    centred = np.concatenate([rows - m for rows, m in zip(samples, means, strict=True)])
    # VGG16 leaves many columns at zero, which would only cost time.
    used, columns = centred.any(axis=0), centred.shape[1]
    axes = _spectrum(centred[:, used])[1][:, :width]
    matrix = np.zeros((columns, min(width, columns)), np.float32)
    matrix[used, : axes.shape[1]] = axes
    return Projection(means[0], matrix), Projection(means[1], matrix)


def sparse_axes(rows: scipy.sparse.csr_array, width: int, seed: int) -> Floats:
    """The leading right singular vectors, by subspace iteration; zero columns past the rank."""
    rows = rows[:: rows.shape[0] // SAMPLE + 1]
    basis = np.random.default_rng(seed).standard_normal((rows.shape[1], width), np.float32)
    for _ in range(POWER_STEPS):
        basis = torch.linalg.qr(tensor(rows.T @ (rows @ basis)))[0].contiguous().numpy()
    basis = product(basis, _spectrum(rows @ basis)[1])
    return np.pad(basis, ((0, 0), (0, width - basis.shape[1])))


def _whitener(rows: Floats, ridge: float) -> Floats:
    values, axes = _spectrum(rows)
    white: Floats = axes / np.sqrt(values + ridge * values.mean() + 1e-9)
    return white


def invariant_axes(left: Floats, right: Floats, ridge: float) -> Projection:
    """Play down the directions in which the two members of linked pairs differ."""
    width, left = left.shape[1], left.astype(np.float32)
    trust = len(left) / (len(left) + width / 2)
    return Projection(
        np.zeros(width, np.float32), _whitener(left - right, ridge / max(trust, 1e-3))
    )


def agreeing_axes(
    left: Floats, right: Floats, width: int, ridge: float
) -> tuple[Projection, Projection]:
    """Canonical correlation of linked pairs' vectors, each axis weighted by how well it agrees."""
    means = [rows.sum(axis=0, dtype=np.float32) / (len(rows) + 1) for rows in (left, right)]
    left, right = left - means[0], right - means[1]
    white = _whitener(left, ridge), _whitener(right, ridge)
    cross = product(product(left, white[0]).T, product(right, white[1])) / max(len(left), 1)
    u, agreement, v = (part.numpy() for part in torch.linalg.svd(tensor(cross), False))
    weight = agreement[:width] ** 2
    return (
        Projection(means[0], product(white[0], u[:, :width]) * weight),
        Projection(means[1], product(white[1], v[:width].T) * weight),
    )
