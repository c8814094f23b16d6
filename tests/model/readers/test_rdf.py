import gzip

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from moalign.model.errors import InputError
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_graphs
from moalign.model.readers.records import record_of

E = "http://example.org/"
PREFIXES = f"@prefix : <{E}> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"
WORKS = """
:w1 a :Work ; :label "Die Zauberflöte"@de, "The Magic Flute"@en ; :year "1791"^^xsd:gYear ;
    :opus [ a :Note ; :number 620 ; :source [ :by :koechel ] ] ; :acts ("one" "two") ; :by :p1 .
:p1 a :Person ; :label "Mozart" ; :height 1.630 .
"""


@pytest.mark.parametrize("suffix", ["ttl", "nt", "nt.gz", "rdf", "jsonld", "json"])
def test_every_syntax_gives_the_same_graph(read, values, edges, suffix):
    syntax = RdfFormat.from_extension(suffix.removesuffix(".gz"))
    data = serialize(parse(PREFIXES + WORKS, RdfFormat.TURTLE), format=syntax)
    source = read(gzip.compress(data) if suffix.endswith("gz") else data, f"g.{suffix}")
    assert values(source) == {
        E + "w1": {
            E + "label": ["Die Zauberflöte", "The Magic Flute"],
            E + "year": 1791,
            "opus > number": 620,
            "acts": ["one", "two"],
            "by > label": "Mozart",
            "by > height": 1.63,
        },
        E + "p1": {E + "label": "Mozart", E + "height": 1.63},
        E + "koechel": {},
    }
    assert edges(source) == {
        (E + "w1", E + "by", E + "p1"),
        (E + "w1", "opus > source > by", E + "koechel"),
    }
    graph, work = source.graph, source.graph.number(E + "w1")
    assert graph.entities["label"][work] == "The Magic Flute"
    assert record_of(graph, work).types == (E + "Work",)
    assert graph.attributes[E + "year"].kind == "date"
    assert [name for name, how in graph.attributes.items() if how.borrowed] == [
        "by > height",
        "by > label",
    ]
    assert source.notes == ()


def test_nothing_is_borrowed_from_a_hub(read):
    members = "".join(f":m{n} :in :hub .\n" for n in range(9))
    graph = read(PREFIXES + members + ':hub :label "Everyone" .', "g.ttl").graph
    assert graph.facts.height == 1


def test_blank_nodes_that_nobody_owns_are_entities(read, values):
    text = PREFIXES + '[ :label "root" ] . _:a :next _:b . _:b :next _:a .'
    assert values(read(text, "g.ttl")) == {"_:1": {E + "label": "root"}, "_:2": {}, "_:3": {}}


def test_shared_iris_are_anchors_and_a_type_limits_the_alignment(write):
    same = "<http://www.w3.org/2002/07/owl#sameAs>"
    left = write("l.ttl", PREFIXES + f":w1 a :Work ; :by :p1 ; {same} :w2 . :p1 a :Person .")
    right = write("r.ttl", PREFIXES + ":w2 a :Work ; :by :p1 .")
    inputs = read_graphs([left, right], ReadOptions(types=("work",)))
    assert inputs.anchors.tolist() == [[graph.number(E + "p1") for graph in inputs.graphs]]
    chosen = [graph.entities.filter("alignable")["id"].to_list() for graph in inputs.graphs]
    assert chosen == [[E + "w1"], [E + "w2"]]
    with pytest.raises(InputError, match=r'no entity of type "Person".*example.org/Work'):
        read_graphs([left, right], ReadOptions(types=("Person",)))


def test_the_schema_org_context_is_known_and_no_other_is_fetched(read, values):
    text = '{"@context": "https://schema.org", "@id": "urn:x:1", "name": "Ann"}'
    assert values(read(text, "g.jsonld")) == {"urn:x:1": {"http://schema.org/name": "Ann"}}
    with pytest.raises(InputError, match="fetches nothing"):
        read(text.replace("https://schema.org", "context.json"), "g.jsonld")


def test_a_syntax_error_names_its_line(read):
    with pytest.raises(InputError, match="line 3"):
        read(PREFIXES + ":a :b :c .\n:a :b .", "g.ttl")


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_rdf_xml_is_read_in_the_encoding_that_it_declares(read, encoding):
    text = f"""<?xml version="1.0" encoding="{encoding}"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
         xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
<rdf:Description rdf:about="urn:a"><rdfs:label>Zoë</rdfs:label></rdf:Description></rdf:RDF>"""
    assert read(text.encode(encoding), "t.rdf").graph.entities["label"].to_list() == ["Zoë"]
