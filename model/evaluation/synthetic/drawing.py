"""Small emblems: a coloured shape with a mark on it, in each graph's own style."""

import io

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from moalign.model.compute.arrays import Ints
from moalign.model.graph.sides import Side

COLOURS = ("red", "orange", "gold", "green", "teal", "blue", "purple", "brown")
CORNERS = (3, 4, 5, 6, 8, 32)
SIZE = 64
OVERSAMPLING = 3  # drawn larger and reduced, for smooth edges
TINT = 22  # of 255: the spread of a colour from one drawing to the next


def draw(traits: Ints, side: Side, rng: np.random.Generator) -> bytes:
    """A PNG. The left graph's are flat on a clear ground, the right's outlined on white."""
    colour, shape, mark, mark_colour = traits[:4].tolist()
    size, outlined = SIZE * OVERSAMPLING, side is Side.RIGHT
    picture = Image.new("RGBA", (size, size), (255, 255, 255, 255 * outlined))
    x, y = (size * rng.uniform(0.46, 0.54, 2)).tolist()
    radius = size * rng.uniform(0.34, 0.44)
    for corners, fill, scale in (
        (CORNERS[shape], COLOURS[colour], 1.0),
        (CORNERS[-1 - mark], COLOURS[mark_colour], rng.uniform(0.3, 0.42)),
    ):
        tinted = (ImageColor.getrgb(fill) + rng.normal(0, TINT, 3)).clip(0, 255).astype(int)
        ImageDraw.Draw(picture).regular_polygon(
            (x, y, radius * scale),
            corners,
            rotation=rng.normal(0, 8),
            fill=tuple(tinted.tolist()),
            outline="black" if outlined else None,
            width=2 * OVERSAMPLING,
        )
    file = io.BytesIO()
    picture.reduce(OVERSAMPLING).save(file, "PNG")
    return file.getvalue()
