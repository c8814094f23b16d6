import os
from pathlib import Path

import pytest

from moalign.model.errors import InputError
from moalign.model.readers.read import read_graphs
from moalign.model.readers.seeds import read_seeds


@pytest.fixture
def seeds(write):
    """Reads seeds between a small graph and one 200 times its size, and gives ids and notes."""
    left = write("l.csv", "id,name\na,A\nb,B\nc,C\n1,D\n")
    right = write("r.csv", "id,name\n" + "".join(f"{n:03},N\n" for n in range(800)))
    graphs = read_graphs([left, right]).graphs

    def seeds(text):
        found = read_seeds(write("seeds.csv", text), graphs)
        ids = [graph.entities["id"].gather(found.pairs[:, n]) for n, graph in enumerate(graphs)]
        return set(zip(*ids, strict=True)), [note.partition(": ")[2] for note in found.notes]

    return seeds


@pytest.mark.parametrize(
    "text",
    [
        "a\t001\nb\t002\n",
        "a 001\nb 002",
        "D1|D2\na|001\nb|002\n",
        "Checked links\n\nours;theirs\r\na;001\r\n;\r\nb;002\r\n",
        "right_id,probability,left_id\n001,1,a\n002,1,b\n",
        ",ours,theirs\n0,a,001\n1,b,002\n",
        "ltable_id,rtable_id,label\na,001,1\nb,002,1\nc,003,0\n",
        "source,left_id,right_id,accepted\nseed,a,001,true\n,a,002,false\nmodel,b,002,true\n",
        "left,right,match\na,001,yes\nb,002,yes\nc,003,\n",
        '"#curie_map:";;\r"#  l: ""urn:moalign:left:""";;\r'
        "Object ID;Predicate ID;Subject ID\r001;skos:exactMatch;l:a\r002;owl:sameAs;l:b\r",
        "A,1.0\nb,2E+00\n",
        "001,a\n002,b\n",
        "a,001\n002,b\n",
    ],
)
def test_seeds_read_the_same_however_they_were_saved(seeds, text):
    assert seeds(text)[0] == {("a", "001"), ("b", "002")}


def test_every_irregularity_is_reported_with_a_count_and_examples(seeds):
    pairs, notes = seeds("x,009\na,001\na,001\nb,002\nb,003\nc,999\n")
    assert pairs == {("a", "001"), ("b", "002"), ("b", "003")}
    assert notes == [
        'pairs skipped for an id that the left graph lacks: 1 ("x")',
        'pairs skipped for an id that the right graph lacks: 1 ("999")',
        'repeated pairs: 1 ("a = 001")',
        'conflicts: left ids with several partners, all kept: 1 ("b")',
    ]
    assert "columns are read swapped" in seeds("001,a\n002,b\n")[1][0]


@pytest.mark.parametrize("text", ["", "\n", "left_id,right_id\n", "ours,theirs\n"])
def test_an_empty_file_is_no_seeds(seeds, text):
    assert seeds(text) == (set(), ["it holds no pairs."])


@pytest.mark.parametrize(
    ("text", "cause"), [("x,y\nz,w\n", "none of its pairs"), ("a\nb\n", "needs two columns")]
)
def test_a_file_without_one_usable_pair_is_refused(seeds, text, cause):
    with pytest.raises(InputError, match=cause):
        seeds(text)


def test_equal_ids_on_both_sides_link_nothing_by_themselves(write):
    table = write("t.csv", "id,name\n0,A\n1,B\n")
    inputs = read_graphs([table, table])
    left, right = inputs.graphs
    assert len(inputs.anchors) == 0
    pairs = read_seeds(write("s.csv", "0,1\n"), inputs.graphs).pairs
    assert pairs.tolist() == [[left.number("0"), right.number("1")]]


def test_shared_ids_never_turn_a_file_round_on_weak_grounds(write):
    left = write("l.csv", "id,name\n" + "".join(f"{n},N\n" for n in range(1, 101)))
    right = write("r.csv", "id,name\n" + "".join(f"{n},N\n" for n in range(102)))
    graphs = read_graphs([left, right]).graphs

    def first(count, header=""):
        """The pair (0, 1) fits only if swapped, since the left has no 0."""
        path = write("s.csv", header + "".join(f"{n},{n + 1}\n" for n in range(count)))
        pairs = read_seeds(path, graphs).pairs.tolist()
        return min((int(graphs[0].entities[a, 0]), int(graphs[1].entities[b, 0])) for a, b in pairs)

    assert first(100) == first(10, "left_id,right_id\n") == (1, 2)
    with pytest.raises(InputError, match="unclear which column"):
        first(10)


def test_seeds_can_come_through_a_pipe(write):
    graphs = read_graphs([write("l.csv", "id\na\n"), write("r.csv", "id\nx\n")]).graphs
    out, into = os.pipe()
    os.write(into, b"a\tx\n")
    os.close(into)
    with os.fdopen(out):
        assert read_seeds(Path(f"/dev/fd/{out}"), graphs).pairs.tolist() == [[0, 0]]


def test_a_mapping_that_denies_a_link_is_no_seed(seeds):
    pairs, notes = seeds(
        "#curie_map:\n#  l: 'urn:moalign:left:'\n#  r: 'urn:moalign:right:'\n"
        "subject_id\tpredicate_id\tpredicate_modifier\tobject_id\n"
        "l:a\tskos:exactMatch\t\tr:001\nl:b\tskos:exactMatch\tNot\tr:002\n"
        "l:c\tskos:broadMatch\t\tr:003\n"
    )
    assert pairs == {("a", "001")}
    assert "skipped: 2" in notes[0]
