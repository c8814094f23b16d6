"""The encoder, trained on the synthetic sample."""

from dataclasses import replace

import numpy as np
import pytest

from moalign.model.errors import InputError
from moalign.model.graph.sides import Side
from moalign.model.inference.saving import save
from moalign.model.live.model import Model
from moalign.model.readers.records import record_of
from moalign.model.settings import Settings
from moalign.model.training.encoding import train_encoder
from moalign.model.training.trainer import train

DEEP_AND_WIDE = {"layers": 2, "whole_sequence": True, "role_width": 64}
STRUCTURE_ONLY = {"values": 0, "texts": 0, "pictures": 0}


@pytest.fixture
def trained(grounded):
    def make(**changes):
        task, grounding, own = grounded(**changes)
        return task, *train_encoder(task, grounding, own, task.seeds)

    return make


def hits_at_1(vectors, links):
    scores = vectors[0][links[:, 0]] @ vectors[1][links[:, 1]].T
    return np.mean(scores.argmax(1) == np.arange(len(links)))


@pytest.mark.parametrize("changes", [{}, DEEP_AND_WIDE], ids=["default", "deep and wide"])
def test_training_learns_to_pass_over_pictures_that_mislead(grounded, sample, changes):
    def hits(**more):
        task, grounding, own = grounded(**changes, **more)
        left, right = task.profiles
        pictures = right.items["picture"]
        swapped = replace(pictures, vectors=np.roll(pictures.vectors, 1, axis=0))
        task = replace(
            task, profiles=(left, replace(right, items=right.items | {"picture": swapped}))
        )
        return hits_at_1(train_encoder(task, grounding, own, task.seeds)[1], sample[2])

    before, after = hits(steps=1, learning_rate=1e-9), hits(steps=25)
    assert after > max(0.5, before + 0.1)


def test_the_literal_loss_brings_links_together_and_pushes_others_apart(trained, sample):
    def gap(vectors):
        scores = vectors[0][sample[1][:, 0]] @ vectors[1][sample[1][:, 1]].T
        return scores.diagonal().mean() - scores.mean()

    assert gap(trained(loss="literal")[2]) > gap(trained(steps=1, learning_rate=1e-9)[2]) + 0.1


def test_the_same_seed_gives_the_same_vectors(trained):
    first, again, other = (trained(steps=3, seed=seed)[2] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=0.01)


def test_a_product_of_index_vectors_weighs_the_cosines_as_the_loss_does(trained):
    lengths = (trained(steps=1)[2][0].reshape(300, 2, -1) ** 2).sum(-1)
    assert np.allclose(lengths, [5 / 7, 2 / 7], atol=1e-3)


def test_without_anchors_the_codes_are_learned_and_kept(trained, grounded):
    task, encoder, vectors = trained(anchors=False, **STRUCTURE_ONLY)
    first = grounded(anchors=False)[1].content
    for side in Side:
        assert np.abs(encoder.grounding.content[side] - first[side]).max() > 0.02
        again = encoder(side, task.profiles[side], "cpu")
        assert (again * vectors[side]).sum(1).min() > 0.999


@pytest.fixture(scope="module", params=["default", "paper"])
def predictor(request, sample, tmp_path_factory):
    """Trained without the matcher, saved and loaded."""
    changes = {
        "matcher": "false",
        "steps": "12",
        "layers": "2" if request.param == "paper" else "1",
    }
    folder = tmp_path_factory.mktemp("vectors")
    save(train(*sample[:2], Settings.of(request.param, changes), device="cpu"), folder)
    return Model.open(folder, device="cpu").predictor


def test_without_the_matcher_the_vectors_alone_rank(predictor, sample):
    hidden = sample[2]
    left, right = (predictor.vectors(side)[hidden[:, side]].astype(float) for side in Side)
    scores = left @ right.T
    ranks = predictor.ranks(hidden, np.isin(np.arange(300), hidden[:, 1]))
    assert ranks.tolist() == (scores >= scores.diagonal()[:, None]).sum(1).tolist()
    assert np.mean(ranks == 1) > 0.6
    assert predictor.version.summary.validation.pairs == 12


@pytest.mark.parametrize("side", Side)
def test_an_entitys_own_data_gives_its_stored_vector(predictor, sample, side):
    entities = sample[2][:40, side].tolist()
    placed = predictor.predict(
        side, [record_of(predictor.version.graphs[side], n) for n in entities]
    )
    cosines = [p.vector @ predictor.vectors(side)[n] for p, n in zip(placed, entities, strict=True)]
    assert min(cosines) > 0.999


def test_an_entity_that_no_graph_holds_is_encoded_from_what_is_known_of_it(predictor, sample):
    """Half of the neighbours make a sequence that training never met."""
    left, right = sample[2].T
    records = [record_of(predictor.version.graphs[0], n) for n in left.tolist()]
    placed = predictor.predict(
        Side.LEFT, [replace(r, neighbours=r.neighbours[::2]) for r in records]
    )
    assert (
        np.mean([partner in p.others[:10] for p, partner in zip(placed, right, strict=True)]) > 0.7
    )


def test_without_the_matcher_seeds_are_required(sample):
    with pytest.raises(InputError, match="Give `seeds`"):
        train(sample[0], sample[1][:0], Settings(matcher=False), device="cpu")


def test_two_seeds_are_enough_to_finish(sample):
    predictor = train(sample[0], sample[1][:2], Settings(matcher=False, steps=2), device="cpu")
    assert predictor.version.summary.validation is None
    assert np.isfinite(predictor.version.ranking.probability).all()
