import io
import sys
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

import moalign
from moalign.frames import as_polars
from moalign.model.evaluation.synthetic import write


def test_tables_in_memory_link_as_their_files_do(sample, quick, tmp_path):
    write(sample, tmp_path)
    left, right = sample.entities
    edges = {"left_edges": sample.edges[0], "right_edges": sample.edges[1].to_arrow()}

    files = moalign.link(
        tmp_path / "left", str(tmp_path / "right"), tmp_path / "seeds.tsv", settings=quick
    )
    tables = moalign.link(left.to_arrow(), right.lazy(), sample.seeds, settings=quick, **edges)

    assert isinstance(files.links(), pl.DataFrame)
    assert isinstance(tables.links(), pa.Table)
    assert pl.DataFrame(tables.links(top=3)).equals(files.links(top=3))
    assert tables.evaluate(sample.test_links).f1 > 0.85


def test_joined_holds_every_row_once_with_its_own_columns_and_types(linked, frames):
    joined, links = linked.joined(), linked.links()

    for side, frame in zip(("left", "right"), frames, strict=True):
        given = frame.drop(columns="image").add_prefix(f"{side}_")
        own = joined[given.columns].dropna(subset=f"{side}_id").sort_values(f"{side}_id")
        pd.testing.assert_frame_equal(own.reset_index(drop=True), given, check_dtype=False)
    assert joined["left_id"][:120].tolist() == frames[0]["id"].tolist()
    assert joined["left_mass_kg"].dtype == float
    pairs = joined.dropna(subset="probability")[["left_id", "right_id", "probability"]]
    assert sorted(pairs.values.tolist()) == sorted(links.iloc[:, :3].values.tolist())
    assert len(joined) == len(links) + len(linked.unmatched())
    assert len(links.merge(frames[0], left_on="left_id", right_on="id")) == len(links)
    assert linked.joined(min_probability=1)["probability"].min() == 1


def test_a_plain_row_is_encoded_with_its_picture_and_without_its_id(linked, frames):
    links = linked.links().query("source == 'seed'")
    rows = frames[0].set_index("id", drop=False).loc[links["left_id"]]

    many = linked.encode_many(rows.reset_index(drop=True))
    one = linked.encode(rows.dropna(subset="image").iloc[0], explain=True)

    found = [each.candidates[0].id for each in many] == links["right_id"].astype(str)
    assert found.mean() > 0.8
    assert not any(each.ignored for each in many)
    assert "picture" in {reason.kind for reason in one.candidates[0].evidence}


def test_decisions_are_saved_and_outlive_retraining(sample, quick, tmp_path):
    result = moalign.link(*sample.entities, settings=quick)
    first, second = result.links().head(2)[:, :2].rows()

    result.decide(*first, "different")
    result.save(tmp_path / "bundle")
    result.decide(*second, "same")

    for again in (
        moalign.open(tmp_path / "bundle"),
        moalign.link(*sample.entities, settings=quick, out=tmp_path / "bundle"),
    ):
        assert again.align(first[0]).match != first[1]
        assert again.align(second[0]).source == "decision"
    moalign.open(tmp_path / "bundle").save(tmp_path / "copy")
    assert moalign.open(tmp_path / "copy").links().equals(moalign.open(tmp_path / "bundle").links())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"left": [1, 2]}, "`left` must be a pandas"),
        ({"seeds": [1, 2]}, "`seeds` must be a table"),
        ({"seeds": [("x", "y")]}, "`seeds`: none of its pairs"),
        ({"roles": {"nme": "label"}}, '`roles`: there is no column "nme"'),
        ({"roles": {"name": "nmae"}}, '`roles`: "name" cannot be "nmae"'),
        ({"types": "Unicorn"}, "give both in `types`"),
        ({"device": "cuda:99"}, "Set `device` to cpu"),
        (
            {"right": pd.DataFrame([[1, 2]], columns=["a", "a"])},
            '`right` has two columns called "a"',
        ),
    ],
)
def test_errors_name_python_arguments(sample, quick, arguments, message):
    given = {"left": sample.entities[0], "right": sample.entities[1], "settings": quick}

    with pytest.raises(moalign.InputError, match=message) as caught:
        moalign.link(**given | arguments)

    assert "--" not in str(caught.value)


def test_pandas_indexes_mixed_columns_and_pictures_become_plain_columns():
    picture = Image.new("RGB", (4, 4), "red")
    table = pd.DataFrame(
        {"code": [7, "x", None], "photo": [picture, None, picture]}, index=[*"abc"]
    )

    converted = as_polars(table, "left")

    assert converted["id", "code"].rows() == [("a", "7"), ("b", "x"), ("c", None)]
    assert Image.open(io.BytesIO(converted["photo"][2])).getpixel((0, 0)) == (255, 0, 0)
    assert as_polars(table.reset_index(drop=True)[1:], "left").columns == ["code", "photo"]


def test_a_notebook_sees_progress_and_a_summary_in_which_text_stays_text(
    sample, quick, monkeypatch
):
    from IPython.core.interactiveshell import InteractiveShell

    shell, shown = InteractiveShell.instance(), []
    monkeypatch.setattr(shell, "kernel", SimpleNamespace(), raising=False)
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **_: shown.append(data))
    left = sample.entities[0].with_columns(pl.lit(None, pl.String).alias("<b>empty"))

    result = moalign.link(left, sample.entities[1], settings=quick)

    html = shell.display_formatter.format(result)[0]["text/html"]
    sys.modules["IPython"].InteractiveShell.clear_instance()
    assert any("<progress" in each.get("text/html", "") for each in shown)
    assert "120 left, 120 right" in html
    assert "&lt;b&gt;empty" in html
