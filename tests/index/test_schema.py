from dataclasses import replace

import polars as pl
import pytest

import moalign
from moalign.index.bundle import read_version
from moalign.index.schema import departures
from moalign.model.inference import saving


def test_a_renamed_field_or_a_changed_type_departs_from_the_format(trained_bundle):
    good = read_version(trained_bundle)
    summary = {
        name.replace("links", "found"): value for name, value in good.manifest["summary"].items()
    }
    edges = good.tables["left.edges"].cast({"head": pl.Int64})
    arrays = {name: array for name, array in good.arrays.items() if name != "seeds"}
    bad = replace(
        good,
        manifest={**good.manifest, "summary": summary},
        tables={**good.tables, "left.edges": edges},
        arrays=arrays,
    )

    assert list(departures(good)) == []
    assert [line.split()[0] for line in departures(bad)] == [
        "manifest.summary",
        "seeds",
        "left.edges",
    ]


def test_other_code_derives_its_own_part_and_keeps_the_links(bundle, monkeypatch, gold_links):
    before = moalign.open(bundle).links(top=5)
    monkeypatch.setattr(saving, "revision", lambda: "another")

    result = moalign.open(bundle)

    assert result.links(top=5).equals(before)
    assert not (bundle / "rebuilt").exists()  # reading links needs no model
    left, right = next(pair for pair in gold_links if result.align(pair[0]).match == pair[1])
    reasons = result.align(left, explain=True).candidates[0].evidence
    assert sum(reason.weight for reason in reasons) > 2
    assert result.evaluate([(left, right)]).hits_at_1 == pytest.approx(1)
    assert len(list((bundle / "rebuilt").iterdir())) == 1
