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
    return write(links, "links", name)


def write_table(table, name):
    return write(table, "joined", name)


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


def test_the_command_offers_every_format():
    assert get_args(FormatName) == tuple(FORMATS)
    assert format_for(Path("LINKS.CSV.gz")) == "csv"
