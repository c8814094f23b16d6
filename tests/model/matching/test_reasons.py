import numpy as np
import pytest

from model.graph.graph import Side
from model.graph.record import Record
from model.matching.evidence import leaning
from model.version import Version


@pytest.fixture(scope="module")
def version(trained_bundle):
    return Version.load(trained_bundle, device="cpu")


@pytest.fixture(scope="module")
def weighed(version):
    pairs = version.ranking.left[::7], version.ranking.right[::7]
    return version.matcher.weigh(version.matcher.views, pairs).matrix()


def test_the_stored_scores_are_those_that_explanations_take_apart(version, weighed):
    scorer = version.matcher.scorer
    scores = scorer(weighed).mean(1)
    parts = scorer.attribute(weighed, np.broadcast_to(scorer.mean, weighed.shape))

    assert np.median(abs(scores - version.ranking.log_odds[::7])) < 0.02
    np.testing.assert_allclose(parts.sum(1), scores - scorer(scorer.mean[None]).mean(), atol=0.1)


@pytest.mark.parametrize("which", ["scorer", "newcomer_scorer"])
def test_more_evidence_never_counts_the_wrong_way(version, weighed, which):
    scorer = getattr(version.matcher, which)
    for column, name in enumerate(scorer.features):
        more = weighed + np.float32(0.5) * (np.arange(weighed.shape[1]) == column)

        assert (leaning(name) * (scorer(more) - scorer(weighed))).min() > -1e-3, name


def test_reasons_name_what_the_two_entities_really_have(version, gold_links):
    left, right = version.graphs
    signs = {}
    for a, b in gold_links[:30]:
        a, b = left.number(a), right.number(b)
        (reasons,) = version.explain(Side.LEFT, a, [b])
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


def test_a_name_alone_finds_its_partner(version, gold_links):
    left, right = (dict(g.entities.select("id", "label").iter_rows()) for g in version.graphs)
    pairs = [(a, b) for a, b in gold_links if left[a] and left[a] == right[b]]

    placed = version.place(Side.LEFT, [Record(text=left[a]) for a, _ in pairs])

    partners = version.graphs[1].numbers(b for _, b in pairs)
    assert len(pairs) >= 10
    assert np.mean([p.others[0] for p in placed] == partners) >= 0.7
