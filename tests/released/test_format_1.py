"""What commit 31b8401 stored opens whole. `write_format_1.py` made the archive."""

import hashlib
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal

import moalign
from moalign.app.service.factory import create_app
from moalign.index import bundle as bundles
from moalign.model.training import rebuilding

ADDED = "newer"  # it exists only in the journal, so today's code scores it


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def exported(released, name):
    return pl.read_csv(released / f"{name}.tsv", separator="\t")


def digests(released):
    files = (path for path in (released / "bundle").rglob("*") if path.is_file())
    kept = (path for path in files if "rebuilt" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in kept}


def assert_same_links(result, released):
    links, before = result.links(), exported(released, "links")
    assert_frame_equal(
        *(table.select("left_id", "right_id", "source") for table in (links, before)),
        check_row_order=False,
    )
    trained = (table.filter(pl.col("left_id") != ADDED) for table in (links, before))
    assert_frame_equal(*trained, check_row_order=False, check_dtypes=False, abs_tol=1e-6)


def test_links_candidates_and_unmatched_entities_are_the_same_and_no_file_changes(released):
    before = digests(released)

    result = moalign.open(released / "bundle")

    assert_same_links(result, released)
    assert_frame_equal(result.unmatched(), exported(released, "unmatched"))
    candidates = (result.links(top=3), exported(released, "candidates"))
    trained = (table.filter(pl.col("left_id") != ADDED) for table in candidates)
    assert_frame_equal(*trained, check_row_order=False, check_dtypes=False, abs_tol=1e-6)
    assert result.joined().height == result.links().height + result.unmatched().height
    assert digests(released) == before


def test_the_service_explains_encodes_and_shows_pictures_and_decisions(released):
    left, right = exported(released, "links").filter(source="decision").row(0)[:2]
    with TestClient(create_app(released / "bundle"), "http://127.0.0.1") as client:
        decisions = client.get("/decisions").json()["results"]
        aligned = client.post("/align", json={"id": left, "explain": True}).json()
        entity = client.get("/entities", params={"id": left}).json()
        described = {key: entity[key] for key in ("attributes", "type")}
        encoded = client.post("/encode", json=described).json()
        ids = pl.read_csv(released / "inputs/left/entities.csv").drop_nulls("image")["id"]
        replies = (client.get("/entities", params={"id": id}) for id in ids)
        pictures = [reply.json()["images"] for reply in replies if reply.is_success]

    assert sorted(each["verdict"] for each in decisions) == ["different"] * 2 + ["same"] * 2
    assert aligned["match"] == right
    assert sum(reason["weight"] for reason in aligned["candidates"][0]["evidence"]) > 2
    assert encoded["candidates"][0]["id"] == right
    assert pictures == [1] * (len(ids) - 2)  # two were removed


def test_it_is_rebuilt_once_and_an_interrupted_rebuilding_loses_nothing(released, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    before = digests(released)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(bundles, "_point_to", killed)
        moalign.open(released / "bundle")
    assert digests(released) == before

    assert_same_links(moalign.open(released / "bundle"), released)
    monkeypatch.setattr(rebuilding, "_relearned", pytest.fail)
    assert_same_links(moalign.open(released / "bundle"), released)


def test_a_bundle_that_cannot_be_written_opens_too(released):
    (released / "bundle/rebuilt").touch()  # in the folder's way: this stops even root

    assert_same_links(moalign.open(released / "bundle"), released)


def test_retraining_keeps_the_journal_and_the_old_version(released):
    bundle, inputs = released / "bundle", released / "inputs"
    old = bundles.current_version(bundle)
    decided = exported(released, "links").filter(source="decision").select("left_id", "right_id")
    settings = {"text_model": "none", "picture_model": "patches", "width": 32}

    result = moalign.link(
        inputs / "left", inputs / "right", inputs / "seeds.tsv", settings=settings, out=bundle
    )

    assert set(result.links().filter(source="decision")[:, :2].rows()) == set(decided.rows())
    assert result.align(ADDED).label == moalign.open(bundle).align(ADDED).label
    shutil.copytree(bundle, released / "back")
    (released / "back/CURRENT").write_text(old)
    assert_same_links(moalign.open(released / "back"), released)
