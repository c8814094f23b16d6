import numpy as np
import pytest

import moalign
from benchmarks.generated.tables import Recipe, tables
from benchmarks.tasks import Shape
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.live.model import Model


@pytest.fixture(scope="module")
def model(trained_bundle):
    return Model.open(trained_bundle, device="cpu")


@pytest.fixture(scope="module")
def weighed(model):
    ranking, matcher = model.version.ranking, model.predictor.matcher
    return matcher.comparer.compare(matcher.views, (ranking.left[::7], ranking.right[::7])).matrix()


def scores_of(model, matrix, completeness=1):
    return model.predictor.matcher.scorer.blended(matrix, np.full(len(matrix), completeness), "cpu")


def test_the_stored_scores_are_those_that_explanations_take_apart(model, weighed):
    scorer, scores = model.predictor.matcher.scorer, scores_of(model, weighed)
    baseline = np.broadcast_to(weighed.mean(0), weighed.shape)
    parts = scorer.attribute(weighed, baseline, np.ones(len(weighed), np.float32))

    assert np.median(abs(scores - model.version.ranking.log_odds[::7])) < 0.02
    np.testing.assert_allclose(parts.sum(1), scores - scores_of(model, baseline), atol=0.1)


@pytest.mark.parametrize("completeness", [1, 0], ids=["whole entities", "fragments"])
def test_more_evidence_never_counts_the_wrong_way(model, weighed, completeness):
    network = model.predictor.matcher.scorer.network
    for column, name in enumerate(network.features[:-1]):
        more = weighed + np.float32(0.5) * (np.arange(weighed.shape[1]) == column)
        gain = scores_of(model, more, completeness) - scores_of(model, weighed, completeness)

        assert (network.signs[column] * gain).min() > -1e-3, name


def test_reasons_name_what_the_two_entities_really_have(model, gold_links):
    left, right = model.version.graphs
    signs = {}
    for a, b in gold_links[:30]:
        a, b = left.number(a), right.number(b)
        (reasons,) = model.explain(Side.LEFT, a, [b])
        texts = left.facts.filter(entity=a)["text"]
        ends = {*left.edges.filter(head=a)["tail"], *left.edges.filter(tail=a)["head"]}
        names = [label or id for id, label, _ in left.entities[sorted(ends)].iter_rows()]
        for reason in reasons:
            signs.setdefault(reason.kind, set()).add(np.sign(reason.weight))
            if reason.kind == "value":
                assert reason.left.endswith(tuple(texts))
            if reason.kind == "neighbour" and reason.left:
                assert reason.left.endswith(tuple(names))

    assert signs["neighbour"] == {1}
    assert signs["missing_neighbour"] == {-1}
    assert signs.keys() >= {"value", "text", "picture"}


def test_a_name_alone_finds_its_partner(model, gold_links):
    left, right = (dict(g.entities.select("id", "label").iter_rows()) for g in model.version.graphs)
    pairs = [(a, b) for a, b in gold_links if left[a] and left[a] == right[b]]

    placed = model.predictor.predict(Side.LEFT, [Record(text=left[a]) for a, _ in pairs])

    partners = model.version.graphs[1].numbers(b for _, b in pairs)
    assert len(pairs) >= 10
    assert np.mean([p.others[0] for p in placed] == partners) >= 0.7


def test_the_reasons_of_two_people_are_true_of_them():
    recipe = Recipe("people", ("first_name", "last_name", "dob", "city"), ["namesake"])
    frames, _ = tables(recipe, Shape(80, 80, 0.7), seed=1)
    result = moalign.link(*frames, settings={"text_model": "none", "width": 32})
    left, right = (frame.rows_by_key("id", unique=True) for frame in frames)

    said = set()
    for entity in result.align_many(left, "left", top_k=2, explain=True):
        assert entity.label == " ".join(left[entity.id][:2])
        for candidate in (each for each in entity.candidates if each.label == entity.label):
            weights = {reason.description: reason.weight for reason in candidate.evidence}
            dates = [f"dob: {row[2]}" for row in (left[entity.id], right[candidate.id])]
            assert weights["The names are the same"] > 0
            assert weights.get(" agrees with ".join(dates), 1) > 0
            assert weights.get(" differs from ".join(dates), -2) < -1
            said |= {word for text in weights for word in text.split() if text.startswith("dob")}
    assert said >= {"agrees", "differs"}
