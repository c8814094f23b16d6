import bz2
import gzip
import io
import json
import lzma
import uuid
import zipfile
from datetime import date

import openpyxl
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from moalign.model.errors import InputError
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.profile import column_profiles
from moalign.model.readers.read import read_graphs

CLEAN = """id,name,born,area,zip
a1,"Müller, Zoë",1982-05-23,1234.5,00501
b2,Bob Stone,1990-01-01,83871,10115
c3,Cy Young,2001-07-01,0.25,80331
"""
EXPECTED = {
    "a1": {"name": "Müller, Zoë", "born": 1982.3925, "area": 1234.5, "zip": "00501"},
    "b2": {"name": "Bob Stone", "born": 1990, "area": 83871, "zip": "10115"},
    "c3": {"name": "Cy Young", "born": 2001.5, "area": 0.25, "zip": "80331"},
}
GERMAN_EXCEL = """ID;Name;Born;Area;Zip\r
a1;Müller, Zoë;23.05.1982;1.234,5;00501\r
b2;Bob Stone;01.01.1990;83.871;10115\r
c3;Cy Young;01.07.2001;0,25;80331\r
;;;;\r
"""
TABS = CLEAN.replace(",", "\t").replace('"Müller\t Zoë"', "Müller, Zoë")
RECORDS = [
    {"id": "a1", "name": "Müller, Zoë", "born": "1982-05-23", "area": 1234.5, "zip": "00501"},
    {"id": "b2", "name": "Bob Stone", "born": "1990-01-01", "area": 83871.0, "zip": "10115"},
    {"id": "c3", "name": "Cy Young", "born": "2001-07-01", "area": 0.25, "zip": "80331"},
]
COLUMNS = {key: [row[key] for row in RECORDS] for key in RECORDS[0]}


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, json.dumps(RECORDS) if name.endswith("json") else CLEAN)
    return file.getvalue()


SAVED = {
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.csv.xz": lzma.compress(CLEAN.encode()),
    "packed.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "packed.zip": zipped("export/people.json", "__MACOSX/export/._people.json"),
    "two-header-rows.csv": CLEAN.replace("born,area,zip", "Details,,\n,,born,area,zip"),
    "footnotes.csv": CLEAN + "\nSource: the register\n* provisional\n",
    "subtotals.csv": CLEAN.replace("c3,", "North total,,,85105.5,\nc3,") + "South total,,,0.25,\n",
    "clean.csv": CLEAN,
    "packed.CSV.gz": gzip.compress(CLEAN.encode()),
    "excel-utf8.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel-german.csv": GERMAN_EXCEL.encode("cp1252"),
    "excel-unicode.txt": TABS.encode("utf-16"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "pipes.csv": TABS.replace("\t", "|"),
    "sep-line.csv": "sep=;\r\n" + GERMAN_EXCEL,
    "title.csv": "People of note\nExported,2024-01-05\n\n" + CLEAN,
    "spaces.csv": CLEAN.replace(",", ", ").replace("\nb2", "\n\n  \nb2"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "totals.csv": CLEAN + "Total,,,85105.75,\n",
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "serial.csv": CLEAN.replace("1982-05-23", "30094").replace("1990-01-01", "32874"),
    "pandas.csv": "".join(
        f"{i}{line}"
        for i, line in zip((",", "0,", "1,", "2,"), CLEAN.splitlines(True), strict=True)
    ),
    "list.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"count": 3, "data": RECORDS}, indent=1),
    "keyed.json": json.dumps({row["id"]: row for row in RECORDS}),
    "joined.csv": CLEAN.replace("b2,", CLEAN.splitlines()[0] + "\nb2,"),
    "deep.json": json.dumps({"meta": {"page": 1}, "response": {"items": RECORDS}}),
    "node-link.json": json.dumps({"nodes": RECORDS, "links": [{"source": 1, "target": 2}] * 9}),
    "lists.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
    "split.json": json.dumps({"columns": [*COLUMNS], "data": [[*r.values()] for r in RECORDS]}),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, values, name):
    assert values(read(SAVED[name], name)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("company\nAcme, Inc.\nFoo, Ltd\n", {"Acme, Inc.", "Foo, Ltd"}),
        ("Acme Corp\nFoo Ltd\n", {"Acme Corp", "Foo Ltd"}),
        ("Our customers\n\ncompany\nAcme\nFoo\n", {"Acme", "Foo"}),
        ("customers\nid, name\n1, Acme\n2, Foo\n", {"1", "2"}),
        ("L1,Acme\nL2,Foo\n", {"L1", "L2"}),
        ("country,2019,2020\nFrance,1.5,2\nPeru,3,4\n", {"France", "Peru"}),
        ("id,label,start,end\n1,War,1914,1918\n2,Peace,1919,1939\n", {"1", "2"}),
        ("name,land\nShell,UK\nEni,Italy\nTotal,France\n", {"Shell", "Eni", "Total"}),
        ("name,sales\nShell,5\nEni,4\nTotal Gas,7\nBP,2\n", {"Shell", "Eni", "Total Gas", "BP"}),
        ("name,city\nAnn Lee,Rome\nBob Ray,Oslo\n\nCy Young\n", {"Ann Lee", "Bob Ray", "Cy Young"}),
        ("city,firm,phone\nParis,Acme,+33 1\nRome,Foo,+39 6\n", {"Acme", "Foo"}),
    ],
)
def test_no_row_is_lost_to_a_wrong_guess_at_the_layout(read, text, ids):
    assert set(read(text).graph.entities["id"]) == ids


def test_ids_that_a_spreadsheet_rounded_together_are_refused(read):
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        read("id,name\n1.23457E+12,A\n1.23457E+12,B\n")


def test_one_workbook_can_hold_entities_and_edges(read, edges, tmp_path):
    book = openpyxl.Workbook()
    sheets = {"Edges": [["source", "target"], [1, 2]], "People": [["id", "name"], [1, "A"]]}
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert edges(read(path, sheet="People", edges=(path, None))) == {("1", "related_to", "2")}


def test_parquet_keeps_its_types(read, values, tmp_path):
    table = pl.DataFrame(RECORDS).with_columns(pl.col("born").str.to_date())
    table.write_parquet(tmp_path / "t.parquet")
    assert values(read(tmp_path / "t.parquet")) == EXPECTED


def test_a_workbook_gives_what_its_cells_show(read, values, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("People")
    sheet.append(list(RECORDS[0]))
    for row in RECORDS:
        typed = {**row, "born": date.fromisoformat(row["born"]), "zip": int(row["zip"])}
        sheet.append(list(typed.values()))
    sheet["E2"].number_format = "00000"
    book.save(path := tmp_path / "t.xlsx")
    source = read(path)
    assert values(source) == EXPECTED
    assert 'sheets beside "People"' in source.notes[0]
    with pytest.raises(InputError, match='no sheet "Places", only "Sheet", "People"'):
        read(path, sheet="Places")


def test_nested_json_becomes_columns_with_several_values(read, values):
    record = {"id": 7, "name": "A", "home": {"town": "Oslo"}, "tags": [{"t": "x"}, {"t": "y"}]}
    assert values(read(json.dumps([record]), "t.json")) == {
        "7": {"name": "A", "home.town": "Oslo", "tags.t": ["x", "y"]}
    }


def test_a_value_may_hold_tabs_line_breaks_and_quotes(read, values):
    quoted = read('id\tname\n1\t"two\tcells\r\nand ""lines"""\n2\t5" disk\n', "t.tsv")
    assert values(quoted) == {"1": {"name": 'two cells and "lines"'}, "2": {"name": '5" disk'}}
    bare = read('id\tname\n1\t"Weird Al" Y\n2\t"open\n3\tplain\n', "t.tsv")
    assert [row["name"] for _, row in sorted(values(bare).items())] == [
        '"Weird Al" Y',
        '"open',
        "plain",
    ]


def test_a_very_long_first_row_hides_neither_the_separator_nor_the_rest(read, values):
    long = "word, " * 100_000
    found = values(read(f'id;note;name\n1;"{long}";Ann\n2;short;Bob\n'))
    assert found == {
        "1": {"note": long.strip(), "name": "Ann"},
        "2": {"note": "short", "name": "Bob"},
    }


def test_a_table_without_a_header_keeps_its_first_row(read, values):
    assert values(read("7,Ann Lee,1.5\n8,Bob Ray,2.5\n")) == {
        "7": {"#2": "Ann Lee", "#3": 1.5},
        "8": {"#2": "Bob Ray", "#3": 2.5},
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "id,name\n1,Ann\n2,Lee, Bob\n3,Cy\n", "line 3: this row has more cells"),
        ("t.csv", 'id,name\n1,"Ann, Lee\n2,Bob\n', "a quote here or above is not closed"),
        ("t.csv", "", "no rows of data"),
        ("t.csv", "id,name\n", "no rows of data"),
        ("t.csv", bytes(range(256)) * 9, "cannot be read"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("t.json", '[{"id": 1},\n{"id": ]', "line 2"),
        ("t.xlsx", CLEAN, "not a zip file"),
        ("t.parquet", CLEAN, "cannot be read"),
        ("t.xls", CLEAN, "cannot be read"),
        ("t.pdf", CLEAN, "Save it as xlsx or CSV"),
        ("t.zip", zipped("a.csv", "b.csv"), "holds 2 files"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause_named(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_an_encoding_can_be_named(read, values):
    source = read("id,name\n1,Łódź\n".encode("cp1250"), encoding="cp1250")
    assert values(source) == {"1": {"name": "Łódź"}}


def test_an_encoding_can_be_named_for_one_side(write):
    paths = [write(f"{page}.csv", b"id,name\n1,\xa3\xe8\n") for page in ("left", "right")]
    graphs = read_graphs(paths, ReadOptions(encoding=["cp1252", "right:cp1250"])).graphs
    assert [graph.entities["label"][0] for graph in graphs] == ["£è", "Łč"]
    with pytest.raises(InputError, match='"rihgt:cp1250" names none of left, right'):
        read_graphs(paths, ReadOptions(encoding="rihgt:cp1250"))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Stanisław Woźniak", "Grażyna Bąk", "Elżbieta Śliwa", "Paweł Król"]),
        ("cp1252", ["Hélène Lefèvre", "François Mérimée", "Noël Côté", "Irène Lemaître"]),
        ("cp1253", ["Γιώργος Παπαδόπουλος", "Μαρία Νικολάου", "Ελένη Γεωργίου"]),
    ],
)
def test_a_windows_code_page_is_recognised(read, encoding, names):
    assert set(read("\n".join(["name", *names]).encode(encoding)).graph.entities["id"]) == set(
        names
    )


@pytest.mark.parametrize("separator", "\t,;")
def test_two_stray_quotes_swallow_no_rows(read, values, separator):
    text = 'id|name|city\n1|"Ann|Rome\n2|Bob|Oslo\n3|Cy"|Bern\n4|"Di"|"Two\nlines"\n'
    found = values(read(text.replace("|", separator)))
    assert [found[id]["city"] for id in "1234"] == ["Rome", "Oslo", "Bern", "Two lines"]


def test_a_parquet_uuid_is_the_id(read, tmp_path):
    ids = [uuid.UUID(int=n << 70) for n in (1, 2)]
    table = pa.table({"id": pa.array([id.bytes for id in ids], pa.uuid()), "name": ["A", "B"]})
    parquet.write_table(table, tmp_path / "t.parquet")
    assert set(read(tmp_path / "t.parquet").graph.entities["id"]) == set(map(str, ids))


def test_a_day_that_no_month_has_stays_text_and_a_date_is_shown_as_one(read, values):
    days = ["29/02/2020", "17/07/1930", "13/01/2001", "14/01/2001", "31/02/2020", "2021-04-31"]
    source = read("id,born\n" + "".join(f"a{n},{day}\n" for n, day in enumerate(days)))
    assert [values(source)[f"a{n}"]["born"] for n in (0, 4, 5)] == [2020.1586, *days[4:]]
    source = read("id,born\na,17/07/1930\nb,1999-12-31\n")
    shown = column_profiles(source.graph, source.roles)[1].samples
    assert set(shown.split(" | ")) == {"17/07/1930 = 1930-07-17", "1999-12-31"}
