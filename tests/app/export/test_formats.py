import csv
import io
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import openpyxl
import polars as pl
import pytest

from moalign.app.cli.output import FormatName
from moalign.app.export import FORMATS, format_for, write
from moalign.model.errors import InputError
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph
from moalign.model.readers.seeds import read_seeds

PAIRS = [
    ("http://example.org/a?x=1&y=2", "http://example.org/Zoë"),
    ('a, "b"/c d', "http://example.org/a#b#c"),
    ("007", "007"),
    ("=1+1", "tab\tand\nline"),
    ("-5", "urn:isbn:123"),
]
LABELS = ["=SUM(A1:A9)", "@cmd", "Zoë\x01", None, "-5"]
LINKS = pl.DataFrame(PAIRS, ["left_id", "right_id"], orient="row").with_columns(
    probability=pl.Series([1, 0.75, 0.1, 1e-5, 0.5], dtype=pl.Float32),
    left_label=pl.Series(LABELS),
    right_label=pl.lit("Right"),
    source=pl.Series(["seed", "model", "decision", None, "model"]),
)


def write_links(links, name):
    return write([links], "links", name).read()


def write_table(table, name):
    return write([table], "joined", name).read()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("count", [0, len(PAIRS)])
def test_every_export_reads_back_as_seeds(name, count, tmp_path):
    graphs = tuple(build_graph(Tables(LINKS.select(id=f"{side}_id")), side) for side in Side)
    path = tmp_path / f"links{FORMATS[name].suffix}"
    path.write_bytes(write_links(LINKS.head(count), name))
    assert format_for(path) == name
    found = read_seeds(path, graphs).pairs.tolist()
    assert found == sorted([graphs[0].number(a), graphs[1].number(b)] for a, b in PAIRS[:count])


@pytest.mark.parametrize(("name", "separator"), [("csv", ","), ("tsv", "\t")])
def test_text_that_starts_like_a_formula_is_defused(name, separator):
    text = write_links(LINKS, name).decode("utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text), delimiter=separator)
    assert header[:3] == ["left_id", "right_id", "probability"]
    assert [float(row[2]) for row in rows] == [1, 0.75, 0.1, 0.00001, 0.5]
    assert [row[3] for row in rows] == ["'=SUM(A1:A9)", "'@cmd", "Zoë\x01", "", "-5"]
    assert rows[3][0] == "'=1+1"


def test_an_id_is_changed_only_if_it_could_run():
    ids = ["@handle", "-Lx_9", "+4930", "=A1", "+cmd|' /C calc'!A0", "@SUM(A1)"]
    lines = write_table(pl.DataFrame({"left_id": ids}), "tsv").decode().splitlines()
    assert lines[1:] == ids[:3] + [f"'{id}" for id in ids[3:]]


def test_a_workbook_holds_text_as_text():
    sheet = openpyxl.load_workbook(io.BytesIO(write_links(LINKS, "xlsx"))).active
    cells = [(sheet[place].value, sheet[place].data_type) for place in ("D2", "A4", "C3")]
    assert cells == [("=SUM(A1:A9)", "s"), ("007", "s"), (0.75, "n")]


def test_an_id_that_is_no_iri_gets_one_for_its_side():
    assert write_links(LINKS[1:3], "nt").decode().splitlines() == [
        "<urn:moalign:left:a%2C%20%22b%22%2Fc%20d> <http://www.w3.org/2002/07/owl#sameAs> "
        "<urn:moalign:right:http%3A%2F%2Fexample.org%2Fa%23b%23c> .",
        "<urn:moalign:left:007> <http://www.w3.org/2002/07/owl#sameAs> <urn:moalign:right:007> .",
    ]


def test_an_alignment_carries_the_probabilities():
    measures = ElementTree.fromstring(write_links(LINKS, "oaei")).iterfind(".//{*}Cell/{*}measure")
    assert [float(measure.text) for measure in measures] == [1, 0.75, 0.1, 0.00001, 0.5]


def test_sssom_says_where_each_link_came_from():
    table = pl.read_csv(write_links(LINKS[:3], "sssom"), separator="\t", comment_prefix="#")
    assert table["mapping_justification"].to_list() == [
        "semapv:UnspecifiedMatching",
        "semapv:CompositeMatching",
        "semapv:ManualMappingCuration",
    ]
    assert table["subject_label"][0] == "'=SUM(A1:A9)"


def test_only_table_formats_hold_vectors():
    table = pl.DataFrame({"vector": pl.Series([[0.5, -1]], dtype=pl.Array(pl.Float32, 2))})
    assert write_table(table, "tsv") == b"vector\n[0.5,-1.0]\n"
    with pytest.raises(InputError, match="can only hold links"):
        write_table(table, "sssom")


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"xlsx"}))
def test_a_table_in_parts_makes_the_same_file(name):
    files = [write(LINKS.iter_slices(rows), "links", name).read() for rows in (2, LINKS.height)]
    if name == "parquet":
        files = [pl.read_parquet(file).rows() for file in files]
    assert files[0] == files[1]


def test_the_command_offers_every_format():
    assert get_args(FormatName) == tuple(FORMATS)
    assert format_for(Path("LINKS.CSV.gz")) == "csv"


def read_back(links, name, tmp_path, top=None):
    graphs = tuple(build_graph(Tables(links.select(id=f"{side}_id")), side) for side in Side)
    (path := tmp_path / f"links{FORMATS[name].suffix}").write_bytes(
        write([links], "links", name, top).read()
    )
    ids = [graph.entities["id"] for graph in graphs]
    return {(ids[0][a], ids[1][b]) for a, b in read_seeds(path, graphs).pairs.tolist()}


def with_ids(*pairs):
    left, right = zip(*pairs, strict=True)
    return LINKS.head(len(pairs)).with_columns(left_id=pl.Series(left), right_id=pl.Series(right))


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"nt"}))
def test_a_candidate_is_not_stated_as_a_link(name, tmp_path):
    links = LINKS.with_columns(accepted=pl.col("probability") > 0.5)
    assert read_back(links, name, tmp_path, top=2) == set(PAIRS[:2])


@pytest.mark.parametrize("name", FORMATS)
def test_awkward_ids_come_back_as_seeds(name, tmp_path):
    pairs = [
        ("=a", "MONDO:1"),
        ("=A", "left:2"),
        ("- b", "owl:c"),
        ("MONDO:2", "a_x000D_"),
        ("'x", "x;=3"),
    ]
    assert read_back(with_ids(*pairs), name, tmp_path) == set(pairs)


def test_sssom_keeps_curies_and_its_own_prefixes():
    links = with_ids(
        ("MONDO:0005148", "MONDO:0005015"),
        ("http://www.w3.org/2002/07/owl#Thing", "http://www.w3.org/2004/02/skos/core#Concept"),
    )
    table = pl.read_csv(write_links(links, "sssom"), separator="\t", comment_prefix="#")
    assert table.select("subject_id", "object_id").rows() == [
        ("MONDO:0005148", "MONDO:0005015"),
        ("owl:Thing", "skos:Concept"),
    ]


def test_a_cell_too_long_for_a_sheet_is_refused_and_not_cut():
    assert write_table(pl.DataFrame({"note": ["x" * 32_767]}), "xlsx")
    with pytest.raises(InputError, match='Row 2 of "note"'):
        write_table(pl.DataFrame({"note": ["x", "x" * 32_768]}), "xlsx")


@pytest.mark.parametrize("name", ["csv", "tsv"])
def test_no_other_separator_lays_a_formula_bare(name):
    text = write_table(pl.DataFrame({"=name": ["x;=3+3", "x,=3+3"]}), name).decode("utf-8-sig")
    assert text.splitlines() == ["'=name", '"x;=3+3"', '"x,=3+3"']
