"""What a caller leaves out is no evidence, and every name of an entity counts."""

import shutil
from statistics import fmean

import polars as pl
import pytest

import moalign

NONSENSE = [
    "asdf qwer",
    "Zxqvtr",
    "The Republic of Blorptania",
    "12345",
    "blue cheese sandwich",
    "Elbkvrkg",
]


@pytest.fixture(scope="module")
def folder(data_folder):
    return data_folder / "countries"


@pytest.fixture(scope="module")
def countries(folder):
    return moalign.link(folder / "left", folder / "right")


@pytest.fixture(scope="module")
def links(folder):
    return dict(line.split("\t") for line in (folder / "links.tsv").read_text().splitlines())


def named(folder, side, column):
    table = pl.read_csv(folder / side / "entities.csv", infer_schema=False, null_values="none")
    return dict(table.select("id", column).drop_nulls().rows())


def test_a_label_finds_the_entity_that_has_it(countries, folder):
    labels = named(folder, "right", "name")

    found = countries.encode_many(labels.values(), "left")

    assert [labels.get(each.match) for each in found] == list(labels.values())


def test_a_label_of_the_callers_own_graph_finds_its_partner(countries, folder, links):
    labels = named(folder, "left", "name")

    found = countries.encode_many((labels[id] for id in links), "left")

    assert [each.match for each in found] == list(links.values())


@pytest.mark.parametrize(("side", "column"), [("left", "official_name"), ("right", "long_form")])
def test_official_names_that_rank_first_are_matched(countries, folder, links, side, column):
    partners = links if side == "left" else {b: a for a, b in links.items()}
    names = {id: name for id, name in named(folder, side, column).items() if id in partners}

    found = dict(zip(names, countries.encode_many(names.values(), side), strict=True))

    first = [id for id, each in found.items() if each.candidates[0].id == partners[id]]
    assert len(first) >= 0.85 * len(names)
    assert fmean(found[id].match == partners[id] for id in first) >= 0.85


@pytest.mark.parametrize("side", ["left", "right"])
def test_nonsense_is_matched_with_nothing(countries, side):
    assert not any(each.match for each in countries.encode_many(NONSENSE, side))


def test_what_is_named_after_an_entity_is_no_sure_match(countries):
    found = countries.encode_many(["New Mexico", "Air France", "Turkey sandwich"])

    assert max(each.candidates[0].probability for each in found) < 0.75


def test_any_flag_alone_is_explained_by_pictures(countries, folder):
    flags = [{"image": folder / "left" / file} for file in named(folder, "left", "image").values()]

    found = countries.encode_many(flags[:40], top_k=2, explain=True)

    assert {each.candidates[0].evidence[0].kind for each in found} == {"picture"}


def test_entities_that_share_a_picture_come_out_near_a_tie(sample_folder, tmp_path):
    folder = shutil.copytree(sample_folder, tmp_path / "task")
    quick = {"text_model": "none", "picture_model": "patches", "width": 32}
    table = pl.read_csv(folder / "right/entities.csv", infer_schema=False)
    first, second = table.drop_nulls("image").head(2).rows(named=True)
    shutil.copy(folder / "right" / first["image"], folder / "right" / second["image"])
    result = moalign.link(folder / "left", folder / "right", folder / "seeds.tsv", settings=quick)

    found = result.encode({"image": folder / "right" / first["image"]}, top_k=2, explain=True)

    assert {candidate.id for candidate in found.candidates} == {first["id"], second["id"]}
    assert found.candidates[1].probability > found.candidates[0].probability / 3
    kinds = {reason.kind for candidate in found.candidates for reason in candidate.evidence}
    assert "missing_neighbour" not in kinds
