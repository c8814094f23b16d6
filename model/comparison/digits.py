"""The numbers inside text, which tell `PDP-6020` from `PDP-5020`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from moalign.model.comparison.protocol import Compared, Comparison, Feature, Pairs, Sign
from moalign.model.comparison.wording import Wording, listed
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side


class Digits(Comparison):
    WITHIN_GRAPH = True

    def compare(self, pairs: Pairs) -> Compared:
        if "digits" not in pairs.views[0].profiles.bags:
            return Compared()

        def reasons(
            row: int, weights: Mapping[Feature, float], words: Sequence[Wording]
        ) -> Iterator[Evidence]:
            if not any(weights.values()):
                return
            left, right = (words[side].digits(int(pairs.ends[side][row])) for side in Side)
            if shared := [number for number in left if number in right]:
                gained = sum(weight for weight in weights.values() if weight > 0)
                yield Evidence("text", gained, f"Both texts hold {listed(shared)}")
            only = [n for n in left if n not in right], [n for n in right if n not in left]
            lost = sum(weight for weight in weights.values() if weight < 0)
            yield Evidence("text", lost, "The numbers in their text differ", *map(listed, only))

        bags = [view.profiles.bags["digits"] for view in pairs.views]
        met = bags[0].overlaps(bags[1], *pairs.ends)
        both_have = np.minimum(*(bags[side].sizes(pairs.ends[side]) for side in Side)) > 0
        features = {
            Feature("digits_shared", Sign.FOR): np.sqrt(met[0] * met[1]),
            Feature("digits_lacked", Sign.AGAINST): np.maximum(1 - met.max(axis=0), 0) * both_have,
        }
        return Compared(features, reasons)
