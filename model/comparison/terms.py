"""Bags that are compared term by term: what one entity has, and the other lacks."""

import numpy as np

from moalign.model.comparison.protocol import Feature, Pairs, Sign
from moalign.model.compute.arrays import Floats
from moalign.model.graph.sides import Side


def term_features(name: str, pairs: Pairs, is_relative: bool = False) -> dict[Feature, Floats]:
    """How much of each entity's terms the other has, rare ones counting most."""
    if name not in pairs.views[0].profiles.bags:
        return {}
    bags = [view.profiles.bags[name] for view in pairs.views]
    met = bags[0].overlaps(bags[1], *pairs.ends)
    sizes = [bags[side].sizes(pairs.ends[side]) for side in Side]
    lacked = np.maximum(1 - met, 0) * (np.minimum(*sizes) > 0)
    return {
        Feature(f"{name}_shared", Sign.FOR, is_relative): np.sqrt(met[0] * met[1]),
        Feature(f"{name}_left_lacked", Sign.AGAINST): lacked[0],
        Feature(f"{name}_right_lacked", Sign.AGAINST): lacked[1],
        Feature(f"{name}_both_lacked", Sign.AGAINST): lacked.min(axis=0),
    }
