"""Each part of the network can be switched off, and then it is really gone."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from moalign.model.encoder.loss import alignment_loss
from moalign.model.encoder.tokens import Batch, Triples


def with_triples(batch, key, change):
    parts = Triples(*map(change, vars(batch.triples[key]).values()))
    return replace(batch, triples=batch.triples | {key: parts})


@pytest.mark.parametrize(
    "changes",
    [
        {"types": False},
        {"hierarchy": False},
        {"self_attention": False},
        {"mask": False},
        {"modality_positions": False},
        {"structure_positions": False},
        {"attention_prefix": False},
        {"feed_forward_prefix": False},
        {"prefix_length": 2},
        {"order": "tvn"},
        {"heads": 1},
        {"layers": 2},
    ],
    ids=str,
)
def test_a_switch_changes_the_embeddings_of_the_same_weights(network, batch, changes):
    assert (network(**changes)(batch) - network()(batch)).abs().max() > 1e-3


def test_without_types_an_entitys_type_has_no_say(network, batch):
    other = replace(batch, type=-batch.type)
    assert_close(network(types=False)(other), network(types=False)(batch))
    assert not torch.allclose(network()(other), network()(batch))


def test_without_the_mask_a_neighbours_type_has_no_say(network, batch):
    retyped = replace(batch.triples["n"], type=torch.full((2, 3), 5))
    other = replace(batch, triples=batch.triples | {"n": retyped})
    assert_close(network(mask=False)(other), network(mask=False)(batch))
    assert not torch.allclose(network()(other), network()(batch))


def test_without_structure_positions_the_order_of_neighbours_has_no_say(network, batch):
    other = with_triples(batch, "n", lambda part: part.flip(1))
    unordered = network(structure_positions=False)
    assert_close(unordered(other), unordered(batch))
    assert not torch.allclose(network()(other), network()(batch), atol=1e-3)


def test_without_the_hierarchy_there_is_one_attention_and_no_order(network, batch):
    flat = network(hierarchy=False)
    assert len(flat.layers[0].stages) == 1
    assert_close(network(hierarchy=False, order="tvn")(batch), flat(batch))


def test_dropout_acts_only_in_training(network, batch):
    model = network(dropout=0.35)
    assert_close(model(batch), network(dropout=0)(batch))
    assert not torch.allclose(model.train()(batch), model.eval()(batch))


@pytest.mark.parametrize(("weight", "row"), [("alpha", 0), ("beta", 1)])
def test_a_weight_of_zero_removes_its_loss(small, weight, row):
    left = torch.randn(4, 2, 8, requires_grad=True)
    alignment_loss(left, torch.randn(4, 2, 8), torch.tensor(1.0), small(**{weight: 0})).backward()
    assert not left.grad[:, row].any()
    assert left.grad[:, 1 - row].all()


@pytest.mark.parametrize(
    "changes", [{}, {"hierarchy": False}, {"layers": 2, "whole_sequence": True, "role_width": 8}]
)
def test_an_embedding_owes_nothing_to_padding_or_to_the_rest_of_its_batch(network, batch, changes):
    def alone(key, size):
        return Triples(*(part[1:, :size] for part in vars(batch.triples[key]).values()))

    single = Batch(batch.type[1:], batch.label[1:], {"n": alone("n", 2), "t": alone("t", 1)})
    model = network(**changes)
    assert_close(model(single)[0], model(batch)[1])


@pytest.mark.parametrize("changes", [{}, {"layers": 2, "whole_sequence": True, "role_width": 8}])
def test_every_weight_gets_a_gradient(network, batch, changes):
    model = network(**changes).requires_grad_()
    (model(batch) * torch.randn(2, 2, 8)).sum().backward()
    idle = [
        n for n, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()
    ]
    assert idle == []
