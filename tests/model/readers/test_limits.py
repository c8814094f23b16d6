"""Each bomb is read in a process of its own, under a memory cap, and must be refused."""

import gzip
import io
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from moalign.model.errors import InputError

READ_UNDER_CAP = """
import resource, sys
from pathlib import Path
from moalign.model.errors import InputError
from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_sources

resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
for path in sys.argv[1:]:
    try:
        read_sources([Path(path)], ReadOptions())
    except InputError as error:
        print(error)
"""
DEEP = 100_000


def gzip_bomb(line):
    """Four GiB, as one gzip member after another."""
    return gzip.compress(line * (2**24 // len(line))) * 256


def zip_bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**27)
    return file.getvalue()


def parquet_bomb():
    table = pl.select(n=pl.repeat(True, 20_000_000))
    table.write_parquet(file := io.BytesIO(), row_group_size=table.height)
    return file.getvalue()


def entity_bomb():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return (
        f'<!DOCTYPE rdf:RDF [<!ENTITY e0 "lol">{entities}]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="urn:a"><rdf:value>&e10;</rdf:value></rdf:Description>'
        "</rdf:RDF>"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_bombs_are_refused_under_a_memory_cap(write):
    bombs = {
        "a.csv.gz": (gzip_bomb(b"1,a\n"), "unpacks to over 200 times"),
        "a.nt.gz": (gzip_bomb(b"<urn:a> <urn:b> <urn:c> .\n"), "unpacks to over 200 times"),
        "a.xlsx": (zip_bomb(), "unpacks to over 200 times"),
        "a.parquet": (parquet_bomb(), "unpacks to over 200 times"),
        "a.rdf": (entity_bomb(), "XML entities"),
        "wide.csv": ("," * 4000 + "\n" + "a,b\n" * 100_000, "cells, the limit"),
        "a.json": ("[" * DEEP + "]" * DEEP, "nested over 64"),
        "a.jsonld": ('{"urn:p":' * DEEP + "1" + "}" * DEEP, "nested over 64"),
        "a.ttl": ("<urn:a> " + "<urn:p> [" * DEEP + "]" * DEEP + ".", "nested over 64"),
        "b.ttl": (
            "<urn:a> <urn:p> " + "<<( <urn:a> <urn:p> " * DEEP + "1" + " )>>" * DEEP + ".",
            "nested over 64",
        ),
    }
    paths = [write(name, content) for name, (content, _) in bombs.items()]
    done = subprocess.run(
        [sys.executable, "-c", READ_UNDER_CAP, *paths], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for line, (_, cause) in zip(done.stdout.splitlines(), bombs.values(), strict=True):
        assert cause in line


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("t.csv", "id,name\n1,%s\n"),
        ("t.csv", 'id,name\n1,"%s"\n'),
        ("t.json", '[{"name": "%s"}]'),
        ("t.nt", '<urn:a> <urn:b> "%s" .'),
    ],
)
def test_a_value_may_be_a_mebibyte_and_no_more(read, name, template):
    assert read(template % ("x" * 2**20), name).graph.facts.height == 1
    for size in (2**20 + 2, 2**25):
        with pytest.raises(InputError, match="over 1 MiB"):
            read(template % ("x" * size), name)


def test_an_oversized_picture_is_left_out_unread(read, write):
    with write("big.png", b"").open("wb") as file:
        file.truncate(2**26 + 1)
    assert "pictures left out (over 64 MiB): 1" in read("id,image\n1,big.png\n").notes[0]
