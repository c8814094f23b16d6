"""From profiles to the encoder's tokens: which ones an entity keeps, and what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from moalign.model.compute.arrays import Floats, Ints, best_first, owners, spans, top, totals, unit
from moalign.model.compute.sparse import Sparse
from moalign.model.compute.tensors import tensor
from moalign.model.encoder.grounding import Grounding
from moalign.model.encoder.tokens import LAMBDA, TRAITS, Batch, Triples, standardise
from moalign.model.features.profiles import Profiles
from moalign.model.features.signature import KIND_WIDTH
from moalign.model.graph.sides import Side
from moalign.model.settings import Settings

TYPE_FEATURES = KIND_WIDTH
NUMBER, SPELLING, MEANING, PICTURE, LAYOUT = range(5)  # the types of values
VALUE_TYPES = 5
FAN_DAMPING = 0.3  # the power by which a neighbour that many share tells less
UNLINKED_WORTH = 0.15  # of a neighbour without a link, whose code is only an echo of others'
TRAIT_SCALE = 3  # brings logarithms of counts to about 1, and gives a type's trait as much weight
SCRAMBLER = 2654435761  # Knuth's multiplier: an order of the neighbours that means nothing


@dataclass(frozen=True)
class _Tokens:
    """A row for each token of one modality."""

    entity: Ints
    row: Ints  # of the modality's table of content
    name: Ints
    traits: Floats
    type: Ints


@dataclass(frozen=True)
class _Slots:
    """One modality, padded to [entity, slot] and kept on the device."""

    table: Tensor
    row: Tensor
    name: Tensor
    traits: Tensor
    type: Tensor
    counts: Ints

    @classmethod
    def of(cls, tokens: _Tokens, order: Floats, table: Floats, count: int, device: str) -> Self:
        rows, slot = best_first(tokens.entity, order)

        def padded(values: Ints | Floats, dtype: type) -> Tensor:
            grid = np.zeros((count, slot.max() + 1, *values.shape[1:]), dtype)
            grid[tokens.entity[rows], slot] = values[rows]
            return torch.from_numpy(grid).to(device)

        return cls(
            torch.from_numpy(np.require(table, np.float16, ["W"])).to(device),
            padded(tokens.row, np.int32),
            padded(tokens.name, np.int32),
            padded(tokens.traits, np.float16),
            padded(tokens.type, np.int32),
            np.bincount(tokens.entity, minlength=count),
        )


class Inputs:
    """The token sequences of some profiles."""

    def __init__(
        self,
        side: Side,
        profiles: Profiles,
        grounding: Grounding,
        settings: Settings,
        device: str,
        own: Floats | None = None,
    ) -> None:
        count, width = len(profiles), settings.width
        self.device, self.scale = device, width**0.5
        self.own = None if own is None else torch.tensor(own, device=device)
        kind = grounding.kinds[side](profiles.signature)
        self.type = tensor(_fit(kind, TYPE_FEATURES) * TYPE_FEATURES**0.5).to(device)
        label = np.zeros((count, width), np.float32)
        if settings.texts and "label_grams" in profiles.bags:
            label = _sketch(profiles.bags["label_grams"], np.arange(count), width)
        self.label = tensor(label).half().to(device)
        modalities = {
            "n": _neighbours(side, profiles, grounding, settings, own is None or settings.anchors),
            "v": _joined(_pictures(side, profiles, grounding, settings)),
            "t": _joined(_values(side, profiles, grounding, settings)),
        }
        self.slots = {
            key: _Slots.of(*found, count, device)
            for key, found in modalities.items()
            if found and len(found[0].entity)
        }
        self.lengths: Ints = np.zeros(count, int)
        for slots in self.slots.values():
            self.lengths += slots.counts

    def learn_codes(self, codes: Floats) -> Tensor:
        """Without anchors: make every entity's code a weight, as in an embedding table."""
        table = tensor(codes).to(self.device).requires_grad_()
        self.own = None
        if "n" in self.slots:
            self.slots["n"] = replace(self.slots["n"], table=table)
        return table

    def batch(self, entities: Ints) -> Batch:
        """Padded only as far as these entities need."""
        rows = torch.from_numpy(entities).to(self.device, non_blocking=True)
        triples = {}
        for key, slots in self.slots.items():
            if size := int(slots.counts[entities].max()):
                row, name, traits, type = (
                    grid[rows, :size] for grid in (slots.row, slots.name, slots.traits, slots.type)
                )
                content = torch.nn.functional.embedding(row, slots.table).float()
                if key == "n" and self.own is not None:
                    # Smoothing echoes a linked entity's own code back through its neighbours.
                    # Projecting it out leaves what an unlinked entity would see.
                    own = self.own[rows].float()[:, None]
                    content.addcmul_((content @ own.mT).float(), own, value=-1)
                triples[key] = Triples(content.mul_(self.scale), name, traits.float(), type)
        return Batch(self.type[rows], self.label[rows].float() * self.scale, triples)


Found = tuple[_Tokens, Floats, Floats]  # tokens, their order in the sequence, and the table


def _neighbours(
    side: Side, profiles: Profiles, grounding: Grounding, settings: Settings, few: bool
) -> Found:
    """The most telling neighbours: linked, rare, and in a role that the other graph mirrors."""
    edges = profiles.edges
    mirrored = grounding.mirrored[side][edges.role]
    telling = np.sqrt(mirrored) / edges.fan**FAN_DAMPING
    role_row = edges.strongest(telling)
    linked = grounding.linked[side][edges.neighbour]
    kept = top(edges.entity, telling[role_row] * (linked + UNLINKED_WORTH), settings.neighbours)
    neighbour, role_row = edges.neighbour[kept], role_row[kept]
    rarity, degree = (
        np.log(edges.fan[role_row]) / TRAIT_SCALE,
        np.log(np.diff(edges.starts)[edges.entity[kept]]) / TRAIT_SCALE,
    )
    traits = np.stack(
        [linked[kept], rarity, np.log(mirrored[role_row]) / TRAIT_SCALE, degree], axis=1
    )
    table, row = grounding.content[side], neighbour
    if few:  # else its rows are about to be learned
        used, row = np.unique(neighbour, return_inverse=True)
        table = table[used]
    name = grounding.first_names[side] + edges.role[role_row]
    tokens = _Tokens(
        edges.entity[kept], row, name, traits, VALUE_TYPES + grounding.types[side][neighbour]
    )
    reference_order = (neighbour.astype(np.int64) + settings.seed) * SCRAMBLER % 2**24
    return tokens, reference_order.astype(np.float32), table


Part = tuple[Ints, Ints, int, Floats]  # entity, name, type of value, content


def _values(side: Side, profiles: Profiles, grounding: Grounding, settings: Settings) -> list[Part]:
    """Numbers on a shared scale, the spelling of text, and what a text model makes of it."""
    facts, first, scales = profiles.facts, grounding.first_names[2 + side], grounding.scales
    entity, is_text = owners(facts.starts), np.isnan(facts.number)
    rank = scales.rank[side][facts.attribute]
    rows: Ints = np.flatnonzero((rank >= 0) & ~is_text)
    rows = rows[top(entity[rows], -rank[rows].astype(np.float32), settings.values)]
    numbers = scales.content(side, facts.attribute[rows], facts.number[rows])
    parts = [(entity[rows], first + facts.attribute[rows], NUMBER, numbers)]

    priority = grounding.priority[side]
    rows = np.flatnonzero(is_text)
    rows = rows[top(entity[rows], priority[facts.attribute[rows]], settings.texts)]
    spelling = _sketch(facts.grams, rows, settings.width)
    parts.append((entity[rows], first + facts.attribute[rows], SPELLING, spelling))

    if items := profiles.items.get("meaning"):
        attribute = np.append(grounding.places[side], 0)[items.attribute]
        rows = top(items.entity, priority[attribute], settings.texts)
        meaning = unit(_fit(items.vectors[rows], settings.width))
        parts.append((items.entity[rows], first + attribute[rows], MEANING, meaning))
    return parts


def _pictures(
    side: Side, profiles: Profiles, grounding: Grounding, settings: Settings
) -> list[Part]:
    parts = []
    for key, type in (("picture", PICTURE), ("layout", LAYOUT)):
        if settings.pictures and (items := profiles.items.get(key)):
            rows = top(items.entity, np.zeros(len(items.entity)), settings.pictures)
            vectors = standardise(tensor(_fit(items.vectors[rows], settings.width))).numpy()
            name = np.full(len(rows), grounding.first_names[2 + side])
            parts.append((items.entity[rows], name, type, vectors / LAMBDA / settings.width**0.5))
    return parts


def _joined(parts: Sequence[Part]) -> Found | None:
    if not parts:
        return None
    entity, name = (np.concatenate([part[field] for part in parts]) for field in (0, 1))
    type = np.concatenate([np.full(len(part[0]), part[2]) for part in parts])
    table = np.concatenate([part[3] for part in parts], dtype=np.float16)
    traits = TRAIT_SCALE * np.eye(TRAITS)[type % TRAITS]
    return _Tokens(entity, np.arange(len(entity)), name, traits, type), np.zeros(len(entity)), table


def _fit(vectors: Floats, width: int) -> Floats:
    """The leading `width` columns, padded with zeros."""
    fitted = np.zeros((len(vectors), width), np.float32)
    fitted[:, : vectors.shape[1]] = vectors[:, :width]
    return fitted


def _sketch(bag: Sparse, rows: Ints, width: int) -> Floats:
    """Sparse rows folded to `width` with random signs, which keeps their cosines."""
    row, entry = spans(bag.starts[rows], bag.starts[rows + 1])
    bucket = bag.columns[entry]
    signed = bag.weights[entry] * (1 - 2 * (bucket // width % 2))
    folded = totals(row * width + bucket % width, signed, len(rows) * width)
    return unit(folded.reshape(len(rows), width))
