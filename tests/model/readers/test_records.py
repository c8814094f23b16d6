from dataclasses import replace

import pytest

from moalign.model.errors import InputError
from moalign.model.graph.record import Ignored, Neighbour, Record
from moalign.model.graph.sides import Side
from moalign.model.readers.records import edited, graph_of, record_of


@pytest.fixture
def source(read, write):
    write("a.png", b"A")
    return read(
        "id;name;type;size;photo;vector\na;Ann;Person;1.234,5;a.png;0.5 1\nb;Bob;Team;2;;\n",
        edges=(write("edges.csv", "a,in,b\n"), None),
    )


def test_an_entity_s_record_holds_all_that_is_known_of_it(source):
    graph = source.graph
    assert record_of(graph, graph.number("a")) == Record(
        neighbours=(Neighbour("b", "in", "out"),),
        attributes={"name": ("Ann",), "size": ("1.234,5",)},
        types=("Person",),
        pictures=(b"A",),
        picture_vector=(0.5, 1),
    )
    assert record_of(graph, graph.number("b")).neighbours == (Neighbour("a", "in", "in"),)


def test_records_make_the_tables_that_they_came_from(source):
    graph = source.graph
    again, ignored = graph_of([record_of(graph, 0), record_of(graph, 1)], graph)
    assert ignored == [[], []]
    for name in ("facts", "types", "picture_vectors"):
        assert getattr(again, name).equals(getattr(graph, name))
        assert getattr(again, name).schema == getattr(graph, name).schema
    assert again.pictures["digest"].equals(graph.pictures["digest"])


def test_a_new_record_is_read_as_the_graph_was(source):
    record = Record(
        text=" Cy ", attributes={"SIZE": ("2.000",), "age": ("3",)}, types=("team", "x")
    )
    graph, ignored = graph_of([record], source.graph)
    assert graph.facts.rows() == [(0, "name", "Cy", None), (0, "size", "2.000", 2000)]
    assert graph.types.rows() == [(0, "Team")]
    assert ignored[0] == [
        Ignored("attributes", "age", "this graph has no such attribute"),
        Ignored("type", "x", "this graph has no such type"),
    ]


@pytest.mark.parametrize("vector", [(), (1.0,), (1.0, float("nan"))])
def test_a_vector_that_does_not_fit_is_refused(source, vector):
    with pytest.raises(InputError, match="2 finite numbers") as caught:
        graph_of([Record(picture_vector=vector)], source.graph)
    assert caught.value.field == "image_vector"


def test_edits_add_and_remove_entities_with_their_edges(source, values, edges):
    new = Record((Neighbour("a", "likes", "in"), Neighbour("b")), "Cy", {"age": ("3",)})
    graph = edited(source.graph, Side.LEFT, {"c": new}, ["b"])
    after = replace(source, graph=graph)
    assert values(after) == {"a": {"name": "Ann", "size": 1234.5}, "c": {"name": "Cy", "age": 3}}
    assert edges(after) == {("a", "likes", "c")}
    assert record_of(graph, graph.number("a")).pictures == (b"A",)
    assert graph.entities["label"][graph.number("c")] == "Cy"
