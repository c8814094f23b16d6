"""All the evidence on candidate pairs, as named columns for the scorer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from model.arrays import Floats, Ints, firsts, top, totals
from model.dense import dense_dots, present
from model.features.facts import EXACT_BAGS, TEXT_BAGS
from model.features.profiles import Profiles
from model.features.projection import SAMPLE, Projection, agreeing_axes, invariant_axes
from model.graph.graph import Side
from model.matching.beliefs import Beliefs
from model.matching.neighbours import Expectations, Mirrors, Shared, neighbour_evidence
from model.matching.rules import Compared, Rules, value_evidence
from model.sparse import Sparse

KIND_WIDTH, KIND_RIDGE = 48, 0.15
LENS_RIDGE = 0.5
LAYOUT_WEIGHT = 0.5
UNCROWDED = ("kind", "encoder")
CROWD = 4  # an entity's best similarity may be its partner's; the next few are not


def _lens_inputs(profiles: Profiles, rows: Ints | slice = slice(None)) -> dict[str, Floats]:
    vectors = {name: values[rows] for name, values in profiles.vectors.items()}
    if "layout" in vectors:
        vectors["picture"] = np.c_[vectors["picture"], LAYOUT_WEIGHT * vectors.pop("layout")]
    return vectors


@dataclass(frozen=True)
class Knowledge:
    """What the links so far teach about the two graphs."""

    beliefs: Beliefs
    mirrors: Mirrors
    rules: Rules
    kinds: tuple[Projection, ...]  # by side: signatures onto one scale
    lenses: dict[str, Projection]  # vectors, without what varies between linked entities

    @classmethod
    def of(cls, profiles: Sequence[Profiles], beliefs: Beliefs) -> Self:
        links = beliefs.confident()
        links = links[:: len(links) // SAMPLE + 1]
        with ThreadPoolExecutor(1) as pool:
            mirrors = pool.submit(Mirrors.of, [side.edges for side in profiles], beliefs)
            rules = Rules.of([side.facts for side in profiles], links)
        left, right = (_lens_inputs(profiles[side], links[:, side]) for side in Side)
        lenses = {}
        for name in left:
            both = present(left[name]) & present(right[name])
            lenses[name] = invariant_axes(left[name][both], right[name][both], LENS_RIDGE)
        ours, theirs = (profiles[side].signature[links[:, side]] for side in Side)
        return cls(
            beliefs,
            mirrors.result(),
            rules,
            agreeing_axes(ours, theirs, KIND_WIDTH, KIND_RIDGE),
            lenses,
        )

    def view(self, side: Side, profiles: Profiles, before: "View | None" = None) -> "View":
        """The encoder's vectors and the crowds carry over from `before`."""
        vectors = {f"fitted_{k}": self.lenses[k](v) for k, v in _lens_inputs(profiles).items()}
        vectors["kind"] = self.kinds[side](profiles.signature)
        expected = Expectations.of(side, profiles.edges, self.mirrors, self.beliefs)
        if before:
            return View(profiles, expected, before.fitted | vectors, before.crowds)
        return View(profiles, expected, vectors)


@dataclass(frozen=True)
class View:
    """Profiles in the light of some Knowledge."""

    profiles: Profiles
    expected: Expectations
    fitted: dict[str, Floats]  # and `encoder`, once there is one
    crowds: dict[str, Floats] = field(default_factory=dict)  # how alike its nearest strangers are

    @property
    def vectors(self) -> dict[str, Floats]:
        return self.profiles.vectors | self.fitted

    def expecting(self, side: Side, knowledge: Knowledge) -> "View":
        """After only the beliefs have changed."""
        edges, mirrors = self.profiles.edges, knowledge.mirrors
        return replace(self, expected=Expectations.of(side, edges, mirrors, knowledge.beliefs))

    def with_encoder(self, vectors: Floats) -> "View":
        return replace(self, fitted=self.fitted | {"encoder": vectors})

    def crowds_among(self, entity: Ints, similarities: dict[str, Floats]) -> dict[str, Floats]:
        """Measure each entity's surroundings among its candidates."""
        crowds = {}
        for name, values in similarities.items():
            if name not in UNCROWDED:
                rows = top(entity, values, 1 + CROWD)
                nearest = values[rows].astype(np.float32)
                nearest[firsts(entity[rows])] = 0
                sums = totals(entity[rows], nearest, len(self.profiles))
                crowds[name] = (sums / CROWD).astype(np.float32)
        return crowds


def similarities(views: Sequence[View], left: Ints, right: Ints) -> dict[str, Floats]:
    """The cosine of each kind of text and vector that both graphs have."""
    bags = [view.profiles.bags for view in views]
    found = {k: bags[0][k].dots(bags[1][k], left, right) for k in TEXT_BAGS if k in bags[0]}
    theirs = views[1].vectors
    return found | {k: dense_dots(v, theirs[k], left, right) for k, v in views[0].vectors.items()}


def term_evidence(name: str, bags: Sequence[Sparse], pairs: tuple[Ints, Ints]) -> dict[str, Floats]:
    """How much of each entity's terms the other has, rare ones counting most."""
    met = bags[0].overlaps(bags[1], *pairs)
    sizes = [bags[side].sizes(pairs[side]) for side in Side]
    lacked = np.maximum(1 - met, 0) * (np.minimum(*sizes) > 0)
    return {
        f"{name}_shared": np.sqrt(met[0] * met[1]),
        f"{name}_left_lacked": lacked[0],
        f"{name}_right_lacked": lacked[1],
        f"{name}_both_lacked": lacked.min(axis=0),
    }


def leaning(feature: str) -> int:
    """1 if more of a feature can only speak for a pair, -1 if only against, 0 if it is context."""
    if feature.endswith("_size"):
        return 0
    against = ("lacked", "unmet", "unshared", "contradicted", "against", "worst")
    return -1 if feature.endswith(against) else 1


GROUPS = {
    "label_grams": "label",
    "label_runs": "label",
    "label_words": "label",
    "label_digits": "digits",
    "digits": "digits",
    "meaning": "meaning",
    "fitted_meaning": "meaning",
    "text_grams": "text",
    "text_runs": "text",
    "words": "text",
    "borrowed_words": "borrowed",
    "picture": "picture",
    "layout": "picture",
    "fitted_picture": "picture",
    "kind": "kind",
    "encoder": "encoder",
}
"""Which reason each similarity is told under."""


@dataclass(frozen=True)
class Weighing:
    """The evidence on some pairs: features by group, and the rows they were summed from."""

    features: dict[tuple[str, str], Floats]
    shared: Shared
    compared: Compared

    @classmethod
    def of(
        cls,
        knowledge: Knowledge,
        views: Sequence[View],
        pairs: tuple[Ints, Ints],
        alike: dict[str, Floats],
    ) -> Self:
        """`alike` holds the pairs' `similarities`."""
        edges = [view.profiles.edges for view in views]
        facts = [view.profiles.facts for view in views]
        shared = Shared.of(edges, knowledge.mirrors, knowledge.beliefs, *pairs)
        compared = knowledge.rules.compare(facts, *pairs)
        groups: dict[str, dict[str, Floats]] = {"size": {}}
        if min(knowledge.mirrors.counts.shape) > 2:  # both graphs have relations
            expected = [view.expected for view in views]
            groups["shared"], groups["lacked"] = neighbour_evidence(shared, edges, expected, pairs)
        for numeric in np.unique(knowledge.rules.numeric):
            evidence = value_evidence(knowledge.rules, compared, len(pairs[0]), numeric)
            groups["numbers" if numeric else "fields"] = evidence
        for name, cosine in alike.items():
            group = groups.setdefault(GROUPS[name], {})
            group[name] = cosine
            if name not in UNCROWDED:
                crowds = [views[side].crowds[name][pairs[side]] for side in Side]
                group[f"{name}_over_left"] = cosine - crowds[0] * (cosine != 0)
                group[f"{name}_over_right"] = cosine - crowds[1] * (cosine != 0)
        bags = [view.profiles.bags for view in views]
        for name in (name for name in EXACT_BAGS if name in bags[0]):
            evidence = term_evidence(name, [side[name] for side in bags], pairs)
            groups.setdefault(GROUPS[name], {}).update(evidence)
        for side in Side:
            for name, sizes in views[side].profiles.sizes.items():
                groups["size"][f"{side}_{name}_size"] = sizes[pairs[side]]
        features = {(g, name): v for g, group in groups.items() for name, v in group.items()}
        return cls(features, shared, compared)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for _, name in self.features)

    def matrix(self) -> Floats:
        """[pair, feature]"""
        return np.stack(list(self.features.values()), dtype=np.float32).T
