import base64
import csv
import hashlib
import io

import polars as pl
import pytest

from moalign.model.errors import InputError
from moalign.model.readers.records import record_of


def test_columns_get_their_roles_from_names_and_contents(read, write):
    write("a.png", b"A")
    source = read(
        "Product ID,Title,Type,Maker name,Weight,Sold,Address,Zip,File\n"
        "00501,Lamp,Light; Desk,Acme,1.5 kg,3 May 1982,12 Main Street,10115,a.png\n"
        "00502,Bulb,light,Acme,0.1 kg,1929-##-##,7 High Road,80331,a.png\n"
    )
    assert list(source.roles.values()) == [
        *("id", "label", "type", "text", "number", "date", "text", "text", "picture")
    ]
    assert sorted(source.graph.entities.rows()) == [
        ("00501", "Lamp", True),
        ("00502", "Bulb", True),
    ]
    assert record_of(source.graph, source.graph.number("00501")).types == ("Desk", "Light")
    assert source.graph.types["type"].n_unique() == 2


def test_options_override_roles(read, values):
    roles = {"sku": "id", "ID": "skip", "left:blurb": "label", "size": "text"}
    source = read("id,sku,name,blurb,size\n1,k1,Ann,Tall one,12\n", roles=roles)
    assert values(source) == {"k1": {"name": "Ann", "blurb": "Tall one", "size": "12"}}
    assert source.graph.entities["label"][0] == "Tall one"
    with pytest.raises(InputError, match='no column "right:name"'):
        read("id,name\n1,Ann\n", roles={"right:name": "text"})


def test_without_a_name_column_the_most_name_like_is_the_label(read):
    source = read("id,country,firm,email\n1,Norway,Acme Ltd,a@x.no\n2,Norway,Bolt AS,b@x.no\n")
    assert source.graph.main_attribute == "firm"


def test_a_single_text_column_is_both_id_and_label(read, values):
    assert values(read("name\nDoe, Jane\nRoe, Rick\n")) == {
        "Doe, Jane": {"name": "Doe, Jane"},
        "Roe, Rick": {"name": "Roe, Rick"},
    }
    repeated = read("firm\nAcme\nBolt\nAcme\n")
    assert sorted(each["firm"] for each in values(repeated).values()) == ["Acme", "Acme", "Bolt"]
    assert "each row gets one from its cells" in repeated.notes[0]


def test_an_almost_empty_column_and_one_named_like_ours_are_plain_attributes(read, values):
    rows = "".join(f"e{n},same,0.5,,\n" for n in range(3000))
    found = values(read(f"id,left_id,probability,line,entity\n{rows}last,same,0.5,12.5,x\n"))
    assert found["e7"] == {"left_id": "same", "probability": 0.5}
    assert found["last"] == {"left_id": "same", "probability": 0.5, "line": 12.5, "entity": "x"}


def test_column_names_are_never_patterns(read, values):
    assert values(read("id,^a.*$,*,name,name\n1,x,y,Ann,Lee\n")) == {
        "1": {"^a.*$#": "x", "*#": "y", "name": "Ann", "name#5": "Lee"}
    }


def test_ids_are_opaque(read):
    ids = ["a,b", 'say "x"', "a/b c", "Zoë", "http://x/a#b#c", "007", "7", "NULL", "=1+1"]
    csv.writer(text := io.StringIO()).writerows([("id", "name"), *((id, "n") for id in ids)])
    assert sorted(read(text.getvalue()).graph.entities["id"]) == sorted(ids)


def test_repeated_and_missing_ids_are_reported(read, values):
    source = read("id,name\n1,Ann\n1,Annie\n,Nobody\n2,Bob\n")
    assert values(source) == {"1": {"name": ["Ann", "Annie"]}, "2": {"name": "Bob"}}
    assert source.notes[0].endswith('rows without an id, skipped: 1 ("Nobody")')
    assert source.notes[1].endswith('each read as one entity: 1 ("1")')


def test_gaps_are_no_values_and_odd_values_stay_text(read, values):
    source = read("id,name,size\n1,Null,1\n2,NA,2\n3,#N/A,NaN\n4,x,-\n5,y,large\n6,z,3\n")
    found = values(source)
    assert [found[id] for id in "1235"] == [
        {"name": "Null", "size": 1},
        {"name": "NA", "size": 2},
        {},
        {"name": "y", "size": "large"},
    ]
    assert source.notes[0].endswith('stay text: 1 ("large")')


def test_one_clear_value_settles_its_column_and_the_file(read, values):
    source = read("id;a;b;from;to\n1;1.500;2.000;01/02/2024;01/07/2024\n2;2,5;;25/02/2024;\n")
    assert values(source)["1"] == {"a": 1500, "b": 2000, "from": 2024.0833, "to": 2024.5}
    assert source.notes == ()


def test_what_stays_ambiguous_is_named_and_an_option_settles_it(read, values):
    text = "id;size;seen\n1;1.500;01/07/2024\n"
    assert "`day_first`" in read(text).notes[0]
    assert "`decimal_comma`" in read(text).notes[1]
    told = read(text, decimal_comma=True, day_first=True)
    assert (values(told), told.notes) == ({"1": {"size": 1500, "seen": 2024.5}}, ())


def test_pictures_are_found_beside_the_table_and_gaps_are_counted(read, write):
    write("data/img/a 1.png", b"A")
    write("data/img/b.JPG", b"B")
    inline = "data:image/png;base64," + base64.b64encode(b"C").decode()
    source = read(
        f'id,photo\n1,img/a 1.png; img\\b.JPG\n2,img/gone.png\n3,"{inline}"\n4,http://localhost/d\n',
        "data/t.csv",
    )
    held = {id: record_of(source.graph, source.graph.number(id)).pictures for id in "1234"}
    assert {id: sorted(found) for id, found in held.items()} == {
        "1": [b"A", b"B"],
        "2": [],
        "3": [b"C"],
        "4": [],
    }
    assert hashlib.sha256(b"A").hexdigest() in source.graph.pictures["digest"]
    assert "not fetched without `download_pictures`: 1" in source.notes[0]
    assert source.notes[1].endswith('(no such file): 1 ("img/gone.png")')


def test_a_folder_of_pictures_named_after_ids_needs_no_column(read, write):
    write("g/images/b.png", b"B")
    graph = read(write("g/entities.csv", "id,name\na,Ann\nb,Bob\n").parent).graph
    assert record_of(graph, graph.number("b")).pictures == (b"B",)


def test_vectors_may_be_given(read, tmp_path):
    columns = {"id": ["a", "b"], "text_vector": [[1.0, 2.0], None], "image": [b"A", None]}
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    graph = read(tmp_path / "t.parquet").graph
    record = record_of(graph, graph.number("a"))
    assert (record.text_vector, record.pictures) == ((1, 2), (b"A",))
    graph = read('id,image_embedding\na,"[0.5, -1e-1]"\n').graph
    assert record_of(graph, 0).picture_vector == pytest.approx((0.5, -0.1))
    with pytest.raises(InputError, match='vector of "c" does not hold 2 finite numbers'):
        read("id,vector\na,0.5 1\nb,0.5 2\nc,0.5 1 3\n")
