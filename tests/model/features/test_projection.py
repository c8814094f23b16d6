import numpy as np

from moalign.model.compute.arrays import unit
from moalign.model.features.projection import shared_axes


def test_few_wide_vectors_with_dead_columns_keep_their_geometry():
    """As VGG16 gives them: its ReLU leaves most columns at zero."""
    rng = np.random.default_rng(0)
    rows = unit(rng.random((20, 1024), np.float32) * (rng.random(1024) < 0.2))

    projection, _ = shared_axes(rows, rows, width=64)

    found, centred = projection(rows), unit(rows - projection.mean)
    np.testing.assert_allclose(found @ found.T, centred @ centred.T, atol=1e-3)
