from collections import defaultdict

import pytest

from moalign.model.graph.sides import Side
from moalign.model.live.errors import NotFoundError


@pytest.fixture(params=["as trained", "after changes"])
def truth(request, aligner, gold_links, sure):
    if request.param == "after changes":
        aligner.add(Side.RIGHT, "copy", aligner.record(sure[0][1]))
        aligner.add(Side.LEFT, sure[1][0], aligner.record(sure[2][0]))
        aligner.remove(aligner.unmatched(Side.RIGHT)["id"][0])
    return [pair for pair in gold_links if all(map(aligner.has, pair))]


def test_ranks_are_places_in_the_exported_ranking(aligner, truth):
    ranked, tested = defaultdict(list), {right for _, right in truth}
    for left, right in aligner.links(top=1000).select("left_id", "right_id").rows():
        ranked[left].append(right)
    evaluation = aligner.evaluate(truth)
    for pair in evaluation.pairs:
        ids = ranked[pair.left]
        assert ids[:5] == [candidate.id for candidate in aligner.align(pair.left).candidates]
        if pair.right in ids:
            assert pair.rank == ids.index(pair.right) + 1
            assert pair.paper_rank == [id for id in ids if id in tested].index(pair.right) + 1
        else:
            assert pair.rank > len(ids)
    assert evaluation.hits_at_1 == sum(ranked[a][:1] == [b] for a, b in truth) / len(truth)
    assert evaluation.paper.mrr >= evaluation.mrr > 0.5


def test_precision_and_recall_are_those_of_the_exported_links(aligner, truth):
    links = set(aligner.links().filter(source="model").select("left_id", "right_id").rows())
    evaluation, found = aligner.evaluate(truth), len(links & set(truth))
    assert (evaluation.precision, evaluation.recall) == (found / len(links), found / len(truth))


def test_one_left_entity_gives_every_right_entity_its_own_rank(aligner, truth):
    rights = aligner.embeddings(Side.RIGHT)[0]["id"]
    for left in truth[0][0], aligner.links(top=1)["left_id"][-1]:
        ranks = [pair.rank for pair in aligner.evaluate([(left, id) for id in rights]).pairs]
        assert sorted(ranks) == list(range(1, len(rights) + 1))


def test_a_sample_is_not_blamed_for_links_that_it_cannot_judge(aligner, sure):
    (a, _), (_, b) = sure[2:4]
    evaluation = aligner.evaluate([*sure[:2], (a, b), sure[0]])
    assert (evaluation.count, len(evaluation.pairs)) == (3, 4)
    assert (evaluation.sample.precision, evaluation.sample.recall) == (2 / 4, 2 / 3)


def test_seeds_and_decisions_are_scored_apart(aligner, sure, seed):
    aligner.decide("L1", "R1", "same")
    evaluation = aligner.evaluate([seed, ("L1", "R1"), sure[0]])
    assert [pair.seen_in_training for pair in evaluation.pairs] == [True, True, False]
    assert (evaluation.count, evaluation.seen_in_training.count) == (1, 2)
    assert aligner.evaluate([seed]).hits_at_1 is None


def test_an_unknown_id_is_named_by_its_place(aligner, seed):
    with pytest.raises(NotFoundError) as caught:
        aligner.evaluate([seed, ("L1", "nobody")])
    assert caught.value.field == "pairs.1.1"
