"""What the sequences of real profiles hold."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from moalign.model.encoder.inputs import MEANING, NUMBER, PICTURE, SPELLING, VALUE_TYPES, Inputs
from moalign.model.graph.sides import Side

EVERYONE = np.arange(300)


@pytest.fixture
def batch_of(grounded):
    def make(side=Side.LEFT, entities=EVERYONE, **changes):
        task, grounding, own = grounded(**changes)
        inputs = Inputs(side, task.profiles[side], grounding, task.settings, "cpu", own[side])
        return inputs.batch(entities)

    return make


def most_tokens(batch):
    """By kind of token, the most that one entity has."""
    counts = {}
    for triples in batch.triples.values():
        kinds = triples.type.clamp(max=VALUE_TYPES)
        for kind in kinds[triples.name > 0].unique().tolist():
            counts[kind] = int(((kinds == kind) & (triples.name > 0)).sum(1).max())
    return counts


@pytest.mark.parametrize(
    ("setting", "kinds"),
    [
        ("neighbours", {VALUE_TYPES}),
        ("values", {NUMBER}),
        ("texts", {SPELLING, MEANING}),
        ("pictures", {PICTURE}),
    ],
)
def test_a_count_caps_its_kind_of_token_and_zero_removes_it(batch_of, setting, kinds):
    full = most_tokens(batch_of())
    others = {kind: count for kind, count in full.items() if kind not in kinds}
    assert kinds <= full.keys()
    assert most_tokens(batch_of(**{setting: 1})) == others | dict.fromkeys(kinds, 1)
    assert most_tokens(batch_of(**{setting: 0})) == others


def test_without_texts_the_entitys_own_token_has_no_label(batch_of):
    assert batch_of().label.any()
    assert not batch_of(texts=0).label.any()


def test_without_types_all_neighbours_are_of_one_type(batch_of):
    def types(triples):
        return len(triples.type[triples.name > 0].unique())

    assert types(batch_of(types=False).triples["n"]) == 1 < types(batch_of().triples["n"])


def test_a_picture_enters_with_the_spread_of_the_other_tokens(batch_of):
    """Eq. 1, in units of λ."""
    pictures, values = (batch_of().triples[key] for key in "vt")
    content = pictures.content[pictures.name > 0]
    assert content.mean(1).abs().max() < 1e-3
    assert_close(content.std(1, correction=0), torch.ones(len(content)), atol=1e-3, rtol=0)
    assert values.content[values.name > 0].std().item() == pytest.approx(1, abs=0.1)


def test_linked_entities_share_a_code_only_with_anchors(grounded, sample):
    left, right = sample[1].T
    shared, apart = grounded()[1].content, grounded(anchors=False)[1].content
    assert (shared[0][left] == shared[1][right]).all()
    assert abs((apart[0][left] * apart[1][right]).sum(1).mean()) < 0.1


def test_a_linked_entity_never_sees_its_own_code_in_its_neighbours(grounded, sample):
    task, grounding, own = grounded()
    linked = sample[1][:, 0]

    def echo(codes):
        inputs = Inputs(Side.LEFT, task.profiles[0], grounding, task.settings, "cpu", codes)
        triples = inputs.batch(linked).triples["n"]
        cosines = triples.content @ torch.from_numpy(own[0][linked]).float()[..., None] / 8
        return cosines[triples.name > 0]

    assert echo(None).mean() > 0.1
    assert echo(own[0]).abs().max() < 0.002


def test_the_reference_order_of_neighbours_follows_the_seed(batch_of):
    first, again, other = (batch_of(seed=seed).triples["n"].name for seed in (0, 0, 1))
    assert first.equal(again)
    assert not first.equal(other)
    assert first.sort().values.equal(other.sort().values)
