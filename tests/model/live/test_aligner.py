from dataclasses import replace

import numpy as np
import pytest

from moalign.model.errors import InputError
from moalign.model.graph.record import Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.live.errors import NotFoundError
from moalign.model.live.replies import without_loops
from moalign.model.readers.read import read_graphs
from moalign.model.readers.records import record_of

LEFT, RIGHT = Side


def test_a_link_reads_the_same_from_both_ends(aligner, sure):
    left, right = sure[0]
    forth, back = aligner.align(left), aligner.align(right)
    assert (forth.graph, forth.match, forth.source) == ("left", right, "model")
    assert (back.graph, back.match) == ("right", left)
    assert forth.candidates[0].probability == back.candidates[0].probability > 0.5
    assert forth.candidates[0].linked_to is None


def test_evidence_is_given_only_on_request(aligner, sure):
    left, right = sure[0]
    assert aligner.align(left).candidates[0].evidence is None
    best = aligner.align(left, explain=True).candidates[0]
    assert sum(reason.weight for reason in best.evidence) > 0
    assert aligner.pair(left, right).probability == best.probability


def test_a_described_duplicate_is_offered_the_taken_partner(aligner, sure):
    left, right = sure[0]
    (encoding,) = aligner.encode(LEFT, [aligner.record(left)])
    assert (encoding.match, encoding.candidates[0].linked_to) == (right, left)


@pytest.mark.parametrize("side", Side)
def test_an_unlinked_entitys_own_data_gives_its_stored_vectors(aligner, side, sample_folder):
    (names, stored), ids = aligner.embeddings(side), aligner.unmatched(side)["id"]
    assert len(ids) > 20
    graph = read_graphs([sample_folder]).graphs[side]
    records = [without_loops(record_of(graph, graph.number(id)), id) for id in ids]
    for id, encoding in zip(ids, aligner.encode(side, records), strict=True):
        vectors = np.array([encoding.entity_embedding, encoding.context_embedding])
        assert (vectors * stored[names["id"].index_of(id)]).sum(axis=1).min() >= 0.999


def test_an_unusable_record_fails_alone(aligner, sure):
    good = aligner.record(sure[0][0])
    first, empty, broken, last = aligner.encode_each(
        LEFT, [good, Record(), replace(good, pictures=(b"?",)), good]
    )
    assert first.match == last.match == sure[0][1]
    assert isinstance(empty, InputError)
    assert broken.field == "image"


def test_an_entity_is_not_its_own_neighbour(aligner):
    aligner.add(LEFT, "L1", Record(neighbours=(Neighbour("L1"), Neighbour("L2"))))
    assert [edge.id for edge in aligner.entity("L1").neighbors] == ["L2"]


def test_an_added_neighbour_is_kept_for_the_next_training(aligner):
    aligner.add(LEFT, "first", Record(text="green gadget"))
    record = Record(neighbours=(Neighbour("first"),))
    second = aligner.add(LEFT, "second", record, explain=True)
    assert (second.candidates, aligner.record("second")) == ([], record)
    (encoding,) = aligner.encode(LEFT, [replace(record, text="red part")])
    for (ignored,) in second.ignored, encoding.ignored:
        assert (ignored.value, "added since training" in ignored.reason) == ("first", True)
    with pytest.raises(InputError, match="nobody"):
        aligner.add(LEFT, "third", Record(neighbours=(Neighbour("nobody"),)))


def test_an_id_in_both_graphs_needs_its_graph(aligner):
    aligner.add(RIGHT, "L1", Record(text="A namesake"))
    with pytest.raises(InputError, match="Both graphs") as caught:
        aligner.align("L1")
    assert caught.value.field == "graph"
    assert aligner.align("L1", RIGHT).label == "A namesake"


@pytest.mark.parametrize(
    ("typed", "meant"), [("l123", "L123"), ("L123 ", "L123"), ("R1x23", "R123")]
)
def test_an_unknown_id_suggests_near_ones(aligner, typed, meant):
    with pytest.raises(NotFoundError) as caught:
        aligner.align(typed)
    assert caught.value.suggestions[0] == meant


def test_an_id_of_the_other_graph_is_said_to_be_so(aligner):
    with pytest.raises(NotFoundError, match='"R1" is in the right graph, not the left'):
        aligner.align("R1", LEFT)


@pytest.mark.parametrize("typed", ["cote d'ivoire", "IVOIRE côte", "Cote d'Ivorie", "x/ci(1)"])
def test_search_forgives_case_accents_order_and_slips(aligner, typed):
    aligner.add(LEFT, "http://x/CI(1)", Record(text="Côte d'Ivoire"))
    assert aligner.search(typed)[0].id == "http://x/CI(1)"
    assert "http://x/CI(1)" not in [hit.id for hit in aligner.search(typed, RIGHT)]


def test_search_puts_an_exact_id_first_and_forgets_the_removed(aligner):
    assert [hit.id for hit in aligner.search("L12", limit=2)] == ["L12", "L120"]
    aligner.remove("L12")
    assert [hit.id for hit in aligner.search("L12", limit=2)] == ["L120", "L121"]
    assert aligner.search("  ") == aligner.search("\x1f") == []
