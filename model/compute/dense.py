"""Rows of vectors in half precision, which numpy is slow at and numba lacks."""

import numpy as np

from moalign.model.compute.arrays import Bools, Floats, Ints, helper, kernel, narrow
from moalign.model.compute.sparse import Sparse


def present(vectors: Floats) -> Bools:
    """Which rows are not zero. A zero row stands for an entity without such a vector."""
    found: Bools = np.bitwise_or.reduce(_bits(vectors), axis=1) << 1 != 0  # without the sign
    return found


def dense_dots(left: Floats, right: Floats, mine: Ints, theirs: Ints) -> Floats:
    """The product of `left[mine[i]]` with `right[theirs[i]]`, without gathering the rows."""
    return _dots(_bits(left), _bits(right), *narrow(mine, theirs))


def weighted_sums(weights: Sparse, vectors: Floats) -> Floats:
    """`weights @ vectors`, in single precision."""
    return _sums(weights.starts, weights.columns, weights.weights, _bits(vectors))


def _bits(vectors: Floats) -> Ints:
    return vectors.astype(np.float16, copy=False).view(np.uint16)


@helper
def _widened(half: int) -> np.float32:
    """Moves the bits to their places in a float32. Anything under 2^-14 counts as zero."""
    size, sign = np.uint32(half & 0x7FFF), np.uint32(half & 0x8000)
    bits = np.uint32(sign << 16 | (size << 13) + (112 << 23)) if size >= 0x400 else np.uint32(0)
    return np.uint32(bits).view(np.float32)


@kernel
def _sums(starts: Ints, columns: Ints, weights: Floats, vectors: Ints) -> Floats:
    sums = np.zeros((len(starts) - 1, vectors.shape[1]), np.float32)
    for row in range(len(sums)):
        total = sums[row]
        for entry in range(starts[row], starts[row + 1]):
            vector, weight = vectors[columns[entry]], weights[entry]
            for i in range(len(total)):
                total[i] += weight * _widened(vector[i])
    return sums


@kernel
def _dots(left: Ints, right: Ints, mine: Ints, theirs: Ints) -> Floats:
    products, x = np.zeros(len(mine), np.float32), np.zeros(left.shape[1], np.float32)
    for pair in range(len(mine)):
        if pair == 0 or mine[pair - 1] != mine[pair]:
            row = left[mine[pair]]
            for i in range(len(x)):
                x[i] = _widened(row[i])
        y, total = right[theirs[pair]], np.float32(0)
        for i in range(len(x)):
            total += x[i] * _widened(y[i])
        products[pair] = total
    return products
