"""How much is known of each entity. That is no evidence, but it says what the evidence is worth."""

from moalign.model.comparison.protocol import Compared, Comparison, Feature, Pairs, Sign
from moalign.model.graph.sides import Side


class Sizes(Comparison):
    def compare(self, pairs: Pairs) -> Compared:
        features = {
            Feature(f"{side}_{name}_size", Sign.CONTEXT): sizes[pairs.ends[side]]
            for side in Side
            for name, sizes in pairs.views[side].profiles.sizes.items()
        }
        return Compared(features)
