import gzip

import h5py
import pytest

from moalign.model.errors import InputError
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_graphs, read_sources
from moalign.model.readers.records import record_of
from moalign.model.readers.seeds import read_seeds

YAGO = "http://yago-knowledge.org/resource/"


def test_the_openea_layout_is_read_gzipped_or_not(write, values, edges):
    write("rel_triples_1.gz", gzip.compress(b'a\tnear\t"b\n'))
    write("rel_triples_2", "x\tnear\ty\r\n")
    folder = write(
        "attr_triples_1",
        'a\tborn\t"1947-07-01"^^<http://www.w3.org/2001/XMLSchema#date>\n'
        'c\tborn\t1929-##-##\nd\tborn\t1992.0000\nd\tname\t"Di\tLee"@en\nstray line\n',
    ).parent
    left, right = read_sources([folder, folder], ReadOptions())
    assert values(left) == {
        "a": {"born": 1947.5},
        '"b': {},
        "c": {"born": 1929},
        "d": {"born": 1992, "name": "Di Lee"},
    }
    assert edges(right) == {("x", "near", "y")}
    assert left.notes[0].endswith('skipped: 1 ("stray line")')


def test_a_dbp15k_iri_is_shown_but_is_no_fact(write):
    for number in "12":
        write(f"ent_ids_{number}", f"{number}\thttp://dbpedia.org/resource/AC/DC_(band)\n")
        folder = write(f"triples_{number}", f"{number}\t7\t9\n").parent
    inputs = read_graphs([folder])
    left = inputs.graphs[0]
    assert left.entities["label"][left.number("1")] == "AC/DC (band)"
    assert (left.facts.height, len(inputs.anchors)) == (0, 0)
    assert sorted(inputs.hashes) == [
        *("left/ent_ids_1", "left/triples_1", "right/ent_ids_2", "right/triples_2")
    ]


def test_the_mmkg_release_is_read_as_published(write, values, edges):
    left = write("FB15K/FB15K_EntityTriples.txt", "/m/1 /film/by /m/2 .\n").parent
    write("FB15K/FB15K_NumericalTriples.txt", "/m/1\t<http://x/height>\t1.77\n")
    write("FB15K/FB15K_ImageIndex.txt", "/m/1\tFBIMG00001\n/m/2\tFBIMG00002\n")
    with h5py.File(left / "FB15K_ImageData.h5", "w") as file:
        file["FBIMG00001"] = [[0.5, 2.0]]
    right = write("Y/YAGO15K_EntityTriples.txt", f"<{YAGO}A_Jr.> <{YAGO}in> <{YAGO}B> .\n").parent
    write("Y/YAGO15K_NumericalTriples.txt", "<A_Jr.>\t<wasBornOnDate>\t1989.0701\n")
    links = write("Y/YAGO15K_SameAsLink.txt", f"/m/1 <SameAs> <{YAGO}A_Jr.> .\n")
    one, two = read_sources([left, right], ReadOptions())
    assert edges(one) == {("/m/1", "/film/by", "/m/2")}
    assert values(two) == {YAGO + "A_Jr.": {"wasbornondate": 1989.5}, YAGO + "B": {}}
    assert record_of(one.graph, one.graph.number("/m/1")).picture_vector == (0.5, 2)
    assert "FBIMG00002" in one.notes[0]
    assert read_seeds(links, (one.graph, two.graph)).pairs.tolist() == [
        [one.graph.number("/m/1"), two.graph.number(YAGO + "A_Jr.")]
    ]


@pytest.mark.parametrize("gap", ["", " "])  # DB15K's lines, and YAGO15K's
def test_mmkg_s_literals_may_touch_their_predicate(write, read, values, gap):
    who, xsd = '<http://x/resource/Al_"B"_Cy>', "^^<http://www.w3.org/2001/XMLSchema#"
    folder = write("D/D_EntityTriples.txt", f"{who} <http://x/knows> {who} .\n").parent
    write(
        "D/D_NumericalTriples.txt",
        f'{who} <born>{gap}"1914-07-01"{xsd}date> .\n'
        f'{who} <diedOnDate>{gap}"1976.0401"{xsd}degrees> .\n'
        f'{who} <long>{gap}"-84.125"{xsd}float> .\n',
    )
    expected = {"born": 1914.5, "diedondate": 1976.25, "long": -84.125}
    assert values(read(folder)) == {who[1:-1]: expected}


def test_a_folder_without_two_graphs_is_explained(write, tmp_path):
    write("left/entities.csv", "id\n1\n")
    with pytest.raises(InputError, match="Give both"):
        read_graphs([tmp_path])
    write("right/a.csv", "id\n1\n"), write("right/b.csv", "id\n1\n")
    with pytest.raises(InputError, match=r'one table named entities.*"a.csv", "b.csv"'):
        read_graphs([tmp_path])


@pytest.mark.parametrize(
    ("paths", "links", "sizes"),
    [
        (["fb15k-yago15k"], "fb15k-yago15k/ent_links.gz", (14_951, 15_404, 11_199)),
        (["countries"], "countries/links.tsv", (599, 269, 240)),
        (
            ["abt-buy/as-published/abt.csv", "abt-buy/as-published/buy.csv"],
            "abt-buy/as-published/gt.csv",
            (1076, 1076, 1076),
        ),
    ],
)
def test_public_data_has_its_published_size(data_folder, paths, links, sizes):
    graphs = read_graphs([data_folder / path for path in paths]).graphs
    assert (*map(len, graphs), len(read_seeds(data_folder / links, graphs).pairs)) == sizes
