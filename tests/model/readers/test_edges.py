import pytest

from moalign.model.errors import InputError

ENTITIES = "id,name\n007,Ann\nB,Bob\nC,Cy\nalone,Di\n"
EXPECTED = {("007", "knows", "B"), ("B", "works for", "C")}


@pytest.fixture
def with_edges(read, write):
    return lambda text: read(ENTITIES, edges=(write("edges.txt", text), None))


@pytest.mark.parametrize(
    "text",
    [
        "007\tknows\tB\nB\tworks for\tC\n",
        "head,relation,tail\n007,knows,B\nB,works for,C\n",
        "Target;Source;Type\r\nB;007;knows\r\n\r\nC;B;works for\r\n",
        "wer,was,wen\n007,knows,B\nB,works for,C\n",
        "Who knows whom\n\n007,knows,B\nB,works for,C\n",
        "007,B,knows\nB,C,works for\n",
        '007 knows B\nB "works for" C\n',
        "7.0,knows,b\nB,works\u00a0for,C\n",
    ],
)
def test_edges_read_the_same_however_they_were_saved(with_edges, edges, values, text):
    source = with_edges(text)
    assert edges(source) == EXPECTED
    assert values(source)["alone"] == {"name": "Di"}
    assert len(source.graph) == 4


def test_two_columns_are_edges_of_one_relation(with_edges, edges):
    assert edges(with_edges("B,C\n")) == {("B", "related_to", "C")}


def test_strangers_and_broken_edges_are_reported(with_edges, edges):
    source = with_edges("B,knows,X\nC,knows,\n")
    assert edges(source) == {("B", "knows", "X")}
    assert source.notes[0].endswith('lack an end, skipped: 1 ("C knows")')
    assert source.notes[1].endswith('added as entities: 1 ("X")')


def test_edges_of_another_graph_are_refused(with_edges):
    with pytest.raises(InputError, match='none of its ids, such as "p1"'):
        with_edges("p1,knows,p2\np2,knows,p3\n")


@pytest.mark.parametrize("header", ["", "subject\tpredicate\tobject\n"])
def test_a_file_of_triples_is_a_whole_graph(read, edges, values, header):
    source = read(
        header + "Q1\tborn\t1982-01-01\nQ1\tin\tQ2\nQ2\tname\tOslo\nQ2\tin\tQ3\n", "g.tsv"
    )
    assert edges(source) == {("Q1", "in", "Q2"), ("Q2", "in", "Q3")}
    assert values(source) == {"Q1": {"born": 1982}, "Q2": {"name": "Oslo"}, "Q3": {}}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,name,parent\na1,Ann,b2\nb2,Bob,a1\n", {"a1", "b2"}),
        ("firm,land,town\nAcme,NO,Oslo\nBolt,NO,Bergen\n", {"Acme", "Bolt"}),
        ('[{"id": "a", "start": 1, "end": 2}, {"id": "b", "start": 1, "end": 3}]', {"a", "b"}),
        ("name,from,to\nAnn,1990,1995\nBob,1995,1999\n", {"Ann", "Bob"}),
    ],
)
def test_a_table_of_three_columns_is_not_taken_for_triples(read, text, ids):
    graph = read(text, "t.json" if text[0] == "[" else "t.csv").graph
    assert (set(graph.entities["id"]), graph.edges.height) == (ids, 0)
