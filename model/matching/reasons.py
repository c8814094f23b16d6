"""A candidate's score taken apart into reasons, in the user's own terms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.arrays import Floats, Ints
from model.findings import Evidence, EvidenceKind
from model.graph.graph import Side
from model.matching.evidence import View, Weighing, leaning
from model.matching.matcher import Matcher
from model.matching.wording import Wording, listed

OBSERVED = ("shared", "lacked", "numbers", "fields", "digits")
"""Groups measured from "nothing was seen". Similarities are measured from a typical candidate's."""
MOST_ITEMS = 8
FAINTEST = 0.02

SIMILARITIES: dict[str, tuple[EvidenceKind, str, str]] = {
    "label": ("text", "label_grams", "The names are spelled {} alike"),
    "meaning": ("text", "meaning", "The names mean {} the same"),
    "text": ("text", "text_grams", "All their text is {} alike"),
    "borrowed": ("text", "borrowed_words", "The text of their neighbours is {} alike"),
    "picture": ("picture", "fitted_picture", "The pictures are {} alike"),
    "kind": ("type", "kind", "Their types, relations and attributes are {} alike"),
    "encoder": ("context", "encoder", "Their embeddings are {} alike"),
}


class Item(NamedTuple):
    """One thing seen, and its size beside the others of its group."""

    size: float
    description: str
    left: str | None
    right: str | None


def percent(cosine: float) -> str:
    return f"{max(cosine, 0):.0%}"


@dataclass(frozen=True)
class Reasons:
    """The reasons for some pairs. `words` tells of each side's entities as `views` numbers them."""

    matcher: Matcher
    views: Sequence[View]
    words: Sequence[Wording]
    pairs: tuple[Ints, Ints]

    def __call__(self) -> list[tuple[Evidence, ...]]:
        weighing = self.matcher.weigh(self.views, self.pairs)
        matrix, groups = weighing.matrix(), np.array([group for group, _ in weighing.features])
        scorer = self.matcher.scorer_for(self.views)
        observed = np.isin(groups, OBSERVED) | (np.array([*map(leaning, weighing.names)]) < 0)
        baseline = np.where(groups == "size", matrix, np.where(observed, 0, scorer.mean))
        parts = scorer.attribute(matrix, baseline)
        told = []
        for pair in range(len(matrix)):
            weights: dict[str, float] = defaultdict(float)
            for (group, _), part in zip(weighing.features, parts[pair].tolist(), strict=True):
                if group in ("numbers", "fields", "digits"):
                    group += "-" if part < 0 else "+"
                weights[group] += part
            found = [
                e for e in self._evidence(weighing, pair, weights) if abs(e.weight) >= FAINTEST
            ]
            told.append(tuple(sorted(found, key=lambda evidence: -abs(evidence.weight))))
        return told

    def _evidence(
        self, weighing: Weighing, pair: int, weights: dict[str, float]
    ) -> Iterator[Evidence]:
        if "lacked" in weights:
            shared = self._shared(weighing, pair)
            yield from _split("neighbour", weights["shared"], shared, "linked neighbours in common")
            lacked = self._lacked(weighing, pair)
            yield from _split("missing_neighbour", weights["lacked"], lacked, "unshared neighbours")
        for group, items in self._values(weighing, pair).items():
            kind: EvidenceKind = "value" if group.startswith("numbers") else "text"
            yield from _split(kind, weights[group], items, "values")
        if weights["digits+"] or weights["digits-"]:
            yield from self._digits(pair, weights["digits+"], weights["digits-"])
        for group, (kind, name, sentence) in SIMILARITIES.items():
            if (group, name) in weighing.features and self._both_have(name, pair):
                cosine = float(weighing.features[group, name][pair])
                shown = [self.words[s].shown(group, int(self.pairs[s][pair])) for s in Side]
                yield Evidence(kind, weights[group], sentence.format(percent(cosine)), *shown)

    def _digits(self, pair: int, gained: float, lost: float) -> Iterator[Evidence]:
        left, right = (self.words[side].digits(int(self.pairs[side][pair])) for side in Side)
        if shared := [number for number in left if number in right]:
            yield Evidence("text", gained, f"Both texts hold {listed(shared)}")
        only = [[n for n in one if n not in other] for one, other in ((left, right), (right, left))]
        yield Evidence("text", lost, "The numbers in their text differ", *map(listed, only))

    def _both_have(self, name: str, pair: int) -> bool:
        def has(view: View, entity: int) -> bool:
            bag = view.profiles.bags.get(name)
            return bool((view.vectors[name][entity] if bag is None else bag.row(entity)[1]).any())

        return all(has(self.views[side], self.pairs[side][pair]) for side in Side)

    def _edge(self, side: Side, role_row: int, group: int) -> str:
        edges = self.views[side].profiles.edges
        return self.words[side].edge(int(edges.role[role_row]), int(edges.neighbour[group]))

    def _shared(self, weighing: Weighing, pair: int) -> list[Item]:
        shared = weighing.shared
        rows = np.arange(*np.searchsorted(shared.pair, [pair, pair + 1]))
        sizes = shared.belief[rows] * (shared.worth[0][rows] + shared.worth[1][rows])

        def item(row: int, size: float) -> Item:
            left, right = (
                self._edge(s, shared.role_rows[s][row], shared.groups[s][row]) for s in Side
            )
            doubt = f" ({shared.belief[row]:.0%} sure)" if shared.belief[row] < 0.9 else ""
            return Item(size, f"Linked neighbours{doubt}: {left}, and {right}", left, right)

        return _largest(sizes, lambda n: item(rows[n], float(sizes[n])))

    def _lacked(self, weighing: Weighing, pair: int) -> list[Item]:
        shared, items = weighing.shared, []
        for side in Side:
            edges, expected = self.views[side].profiles.edges, self.views[side].expected
            entity = self.pairs[side][pair]
            groups = np.arange(edges.starts[entity], edges.starts[entity + 1])
            sizes = self.matcher.knowledge.beliefs.linked[side][edges.neighbour[groups]]
            sizes = sizes * expected.cost[groups]
            sizes[shared.groups[side][shared.pair == pair] - edges.starts[entity]] = 0

            def item(
                n: int, side: Side = side, groups: Ints = groups, sizes: Floats = sizes
            ) -> Item:
                edge = self._edge(side, self.views[side].expected.role_row[groups[n]], groups[n])
                sentence = f"Only the {side} entity has the linked neighbour {edge}"
                return Item(float(sizes[n]), sentence, *((None, edge) if side else (edge, None)))

            items += _largest(sizes, item, MOST_ITEMS // 2)
        return items

    def _values(self, weighing: Weighing, pair: int) -> dict[str, list[Item]]:
        compared, items = weighing.compared, defaultdict(list)
        for row in range(*np.searchsorted(compared.pair, [pair, pair + 1])):
            ratio = float(compared.log_ratio[row])
            left = self.words[0].fact(int(compared.left_fact[row]))
            right = self.words[1].fact(int(compared.right_fact[row]))
            group = (
                "numbers" if self.matcher.knowledge.rules.numeric[compared.rule[row]] else "fields"
            )
            near = "is close to" if group == "numbers" else "resembles"
            verb = near if compared.level[row] else "agrees with"
            sentence = f"{left} {verb if ratio > 0 else 'differs from'} {right}"
            items[group + ("+" if ratio > 0 else "-")].append(
                Item(abs(ratio), sentence, left, right)
            )
        return items


def _largest(sizes: Floats, item: Callable[[int], Item], most: int = MOST_ITEMS) -> list[Item]:
    """The largest few as items. The rest, which can be a hub's thousands, stay without words."""
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 0)]
    items = [item(n) for n in order[:most].tolist()]
    if len(order) > most:
        items.append(Item(float(sizes[order[most:]].sum()), str(len(order) - most), None, None))
    return items


def _split(
    kind: EvidenceKind, weight: float, items: Sequence[Item], rest: str
) -> Iterator[Evidence]:
    """Share a group's weight among its items, by size."""
    total = sum(item.size for item in items) or 1
    for size, description, left, right in items:
        told = description if left or right else f"Other {rest}: {description}"
        yield Evidence(kind, weight * size / total, told, left, right)
