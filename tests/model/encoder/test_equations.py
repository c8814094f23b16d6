"""Each equation of section 3, against numbers or plain loops that follow the paper's text."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import erf, softmax

from moalign.model.encoder.layers import TYPE_WIDTH, FeedForward, SelfAttention, Stage
from moalign.model.encoder.loss import alignment_loss, literal_loss, softmax_loss
from moalign.model.encoder.sequence import attention_mask, position_codes
from moalign.model.encoder.tokens import Batch, standardise
from moalign.model.settings import Settings

HEADS = 2


def close(tensor, expected):
    assert_allclose(tensor.detach().numpy(), expected, atol=2e-4, rtol=2e-4)


def linear(layer, x):
    return x @ layer.weight.numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def prefix(module, type):
    """The keys and values that one entity's type adds."""
    keys, values = module.prefix(torch.from_numpy(type)[None])
    return keys[0].numpy(), values[0].numpy()


def attention(queries, keys, values, allowed, heads):
    """Eq. 7 and 8 before W_o, a head at a time. Keys past `allowed` are the prefix."""
    m = np.zeros((len(queries), len(keys)))
    m[:, : allowed.shape[1]] = np.where(allowed, 0, -1e9)
    parts = zip(*(np.split(x, heads, axis=1) for x in (queries, keys, values)), strict=True)
    return np.hstack([softmax((q @ k.T + m) / math.sqrt(k.shape[1]), 1) @ v for q, k, v in parts])


def self_attention(module, tokens, mask, type, heads=1):
    queries, keys, values = np.split(linear(module.query_key_value, tokens), 3, axis=1)
    p_k, p_v = prefix(module, type)
    return linear(
        module.output, attention(queries, np.r_[keys, p_k], np.r_[values, p_v], mask, heads)
    )


def stage(module, rows, keys, values, type):
    """MH-Attn of Eq. 2-4, over real triples only."""
    p_k, p_v = prefix(module, type)
    keys, values = np.r_[linear(module.key, keys), p_k], np.r_[values @ module.value().numpy(), p_v]
    heads = attention(linear(module.query, rows / 4), keys, values, np.ones((2, 0), bool), HEADS)
    return heads @ module.output().numpy() * np.exp(3 * module.gain.numpy())


def feed_forward(module, rows, type):
    """Eq. 9: the prefix is joined to the two matrices."""
    phi_k, phi_v = prefix(module, type)
    hidden = rows @ np.c_[module.keys().numpy(), phi_k.T]
    return hidden * (1 + erf(hidden / math.sqrt(2))) / 2 @ np.r_[module.values().numpy(), phi_v]


def layer_norm(module, x):
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return x if module.weight is None else x * module.weight.numpy() + module.bias.numpy()


def test_eq_1_gives_a_picture_the_spread_of_word_vectors():
    # The mean is 5 and the standard deviation 2.
    picture = torch.tensor([[2.0, 4, 4, 4, 5, 5, 7, 9]])
    assert_allclose(standardise(picture), [[-0.03, -0.01, -0.01, -0.01, 0, 0, 0.02, 0.04]], 1e-5)
    assert not standardise(torch.ones(1, 4)).any()


def test_position_codes_are_those_of_section_3_1_2(batch):
    modality, structure = position_codes(batch)
    # e, [cls], type | 3 neighbours, 3 relations | a picture, its name | 2 values, 2 attributes
    assert modality.tolist() == [1, 1, 4, 1, 1, 1, 1, 1, 1, 3, 3, 2, 2, 2, 2]
    assert structure.tolist() == [1, 1, 1, 2, 4, 6, 3, 5, 7, 1, 1, 1, 1, 1, 1]


def test_each_token_gets_both_position_codes(network, batch):
    type = torch.randn(2, TYPE_WIDTH)
    coded, bare = network(), network(modality_positions=False, structure_positions=False)
    added = (coded.embed(batch, type) - bare.embed(batch, type))[0]
    for row, modality, structure in ((2, 4, 1), (4, 1, 4), (7, 1, 5), (9, 3, 1), (12, 2, 1)):
        close(added[row], coded.modality.weight[modality] + coded.structure.weight[structure])


def test_eq_5_joins_tokens_of_one_triple_or_one_type(batch):
    # Neighbours 1 and 3 share a type, and triples 1 and 2 a relation.
    expected = [
        "111 111 111 11 11 11",  # the entity
        "111 111 111 11 11 11",  # [cls]
        "111 111 111 11 11 11",  # its type
        "111 1.1 1.. .. .. ..",  # neighbours
        "111 .1. .1. .. .. ..",
        "111 1.1 ..1 .. .. ..",
        "111 1.. 11. .. .. ..",  # their relations
        "111 .1. 11. .. .. ..",
        "111 ..1 ..1 .. .. ..",
        "111 ... ... 11 .. ..",  # the picture
        "111 ... ... 11 .. ..",  # its attribute
        "111 ... ... .. 1. 1.",  # values
        "111 ... ... .. .1 .1",
        "111 ... ... .. 1. 1.",  # their attributes
        "111 ... ... .. .1 .1",
    ]
    mask = attention_mask(batch, modifiable=True)
    assert mask[0].tolist() == [[c == "1" for c in row.replace(" ", "")] for row in expected]


@pytest.mark.parametrize("modifiable", [True, False])
def test_no_token_attends_to_padding(batch, modifiable):
    seen = attention_mask(batch, modifiable)[1].any(0)
    assert (~seen).nonzero().flatten().tolist() == [5, 8, 9, 10, 12, 14]


def test_eq_7_and_8_in_numbers():
    """Scores of ln 3 and 0 against a prefix at 0 give the weights 3/5, 1/5 and 1/5."""
    module = Stage(Settings(width=2, role_width=1, heads=1)).requires_grad_(False)
    module.query.weight.zero_()
    module.key.weight.fill_(1)
    module.prefix.project.bias.copy_(4 * torch.tensor([0.0, 5, 5]))
    keys = torch.tensor([[[math.log(3)], [0], [99]]])
    values = torch.tensor([[[10.0, 0], [0, 10], [99, 99]]])
    real = torch.tensor([[True, True, False]])
    output = module(torch.zeros(1, 2, 2), keys, values, real, torch.zeros(1, TYPE_WIDTH))
    close(output, [[[7, 3], [7, 3]]])


@pytest.mark.parametrize(("width", "heads"), [(4, 1), (64, 2)])
def test_eq_7_and_8_in_self_attention(small, shaken, batch, width, heads):
    module = shaken(SelfAttention(small(role_width=width, prefix_length=2)))
    tokens, type = torch.randn(2, 15, width), torch.randn(2, TYPE_WIDTH)
    mask = attention_mask(batch, modifiable=True)
    output = module(tokens, mask, type)
    for n in range(2):
        given = tokens[n].numpy(), mask[n].numpy(), type[n].numpy()
        close(output[n], self_attention(module, *given, heads))


def test_eq_9_joins_the_type_to_both_matrices(small, shaken):
    module = shaken(FeedForward(small(prefix_length=3)))
    rows, type = torch.randn(1, 2, 8), torch.randn(1, TYPE_WIDTH)
    close(module(rows, type)[0], feed_forward(module, rows[0].numpy(), type[0].numpy()))


def test_an_untrained_feed_forward_network_passes_its_input_on(small):
    rows = torch.randn(3, 2, 8)
    close(FeedForward(small()).eval()(rows, torch.zeros(3, TYPE_WIDTH)), rows)


FULL_WIDTH = {"whole_sequence": True, "role_width": 8}
# Where each entity of `batch` has real values, and how far on their names stand.
PLACES = [
    {"n": ([3, 4, 5], 3), "v": ([9], 1), "t": ([11, 12], 2)},
    {"n": ([3, 4], 3), "t": ([11], 2)},
]


@pytest.mark.parametrize(
    "changes",
    [
        *({"order": order} for order in ("nvt", "ntv", "vnt", "vtn", "tnv", "tvn")),
        {"layers": 2},
        FULL_WIDTH,
        FULL_WIDTH | {"layers": 2},
    ],
    ids=str,
)
def test_eq_2_to_4_and_6_make_the_whole_network(network, batch, changes):
    model = network(**changes)
    whole, output = model.settings.whole_sequence, model(batch)
    types, masks = model.type_embedding(batch.type), attention_mask(batch, modifiable=True)
    for n, places in enumerate(PLACES):
        type, tokens = types[n].numpy(), model.embed(batch, types)[n].numpy()
        e = linear(model.rows, type).reshape(2, -1) / 4 + (model.label * batch.label[n]).numpy()
        e = e + tokens[:2] if whole else e
        for layer in model.layers:
            tokens = np.r_[e, tokens[2:]] if whole else tokens
            attended = self_attention(layer.self_attention, tokens, masks[n].numpy(), type)
            state = e + (attended[:2] if whole else linear(layer.lift, attended[:2]))
            before, tokens = tokens, tokens + attended
            for key in filter(places.get, model.settings.order):  # each output is the next query
                rows, offset = places[key]
                pairs = tokens[rows] + tokens[np.add(rows, offset)]
                values = pairs if whole else batch.triples[key].content[n, : len(rows)].numpy()
                state = state + stage(layer.stages[key], state, pairs, values, type)
            e = layer_norm(layer.norm, e + feed_forward(layer.feed_forward, state, type))  # Eq. 6
            if whole:
                fed = feed_forward(layer.feed_forward, tokens, type)
                tokens = layer_norm(layer.norm, before + fed)
        close(output[n], e / np.linalg.norm(e, axis=1, keepdims=True))


def test_an_entity_with_no_triples_is_encoded_from_its_type_and_label(network, batch):
    output = network()(Batch(batch.type, batch.label, {}))
    close(output.norm(dim=-1), np.ones((2, 2)))
    assert not torch.allclose(output[0], output[1])


LEFT = torch.tensor([[1.0, 0], [0, 1]])
RIGHT = torch.tensor([[0.6, 0.8], [0, 1]])  # the cosines are [[0.6, 0], [0.8, 1]]


def test_eq_10_and_11_with_cosine_distance():
    first, second = 0.4 - 1 - 0.2, 0 - 0.2 - 1
    assert literal_loss(LEFT, RIGHT).item() == pytest.approx((first + second) / 2)


def test_the_softmax_form_is_infonce_in_both_directions():
    margins = [0.6 - 0, 1 - 0.8, 0.6 - 0.8, 1 - 0]  # two rows, then two columns
    expected = sum(math.log(1 + math.exp(-10 * margin)) for margin in margins) / 4
    assert softmax_loss(LEFT, RIGHT, torch.tensor(10.0)).item() == pytest.approx(expected)


def test_eq_12_weighs_entity_and_context_by_5_and_2():
    left, right = torch.stack([LEFT, LEFT], 1), torch.stack([RIGHT, LEFT], 1)
    loss = alignment_loss(left, right, torch.tensor(1.0), Settings(loss="literal"))
    assert loss.item() == pytest.approx(5 * -1 + 2 * -2)
