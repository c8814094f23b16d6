"""The numbers inside text, which tell `PDP-6020` from `PDP-5020`."""

from collections.abc import Iterator, Mapping, Sequence

from moalign.model.comparison.protocol import Compared, Comparison, Feature, Pairs
from moalign.model.comparison.terms import term_features
from moalign.model.comparison.wording import Wording, listed
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side


class Digits(Comparison):
    def compare(self, pairs: Pairs) -> Compared:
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

        features = term_features("label_digits", pairs) | term_features("digits", pairs)
        return Compared(features, reasons)
