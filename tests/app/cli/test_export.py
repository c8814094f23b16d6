import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from moalign.app.cli.export import export
from moalign.model.errors import InputError


@pytest.fixture
def exported(trained_bundle, tmp_path):
    def exported(**options):
        export(trained_bundle, tmp_path / "out.parquet", **options)
        return pl.read_parquet(tmp_path / "out.parquet")

    return exported


@pytest.mark.parametrize("floor", [None, 1])
def test_every_entity_is_either_linked_or_unmatched(exported, sample_folder, floor):
    links, rest = exported(min_probability=floor), exported(min_probability=floor, unmatched=True)
    assert links["probability"].min() >= (floor or 0)
    for side in ("left", "right"):
        ids = pl.read_csv(sample_folder / side / "entities.csv", infer_schema=False)["id"]
        assert sorted([*links[f"{side}_id"], *rest.filter(graph=side)["id"]]) == sorted(ids)


def test_links_are_exported_without_torch(trained_bundle):
    command = [sys.executable, "-X", "importtime", "-m", "moalign", "export", trained_bundle]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("left_id") and " polars\n" in done.stderr
    assert " torch\n" not in done.stderr


def test_embeddings_in_parts_are_the_same(exported, monkeypatch):
    whole = exported(embeddings=True)
    monkeypatch.setattr("moalign.app.export.contents.VECTORS_A_PART", 70)
    assert exported(embeddings=True).equals(whole)
    assert whole.equals(whole.sort("graph", "id"))


def test_embeddings_have_unit_length(exported):
    table = exported(embeddings=True)
    assert set(table["graph"]) == {"left", "right"}
    for name in ("entity_embedding", "context_embedding"):
        assert np.linalg.norm(table[name].to_numpy(), axis=1) == pytest.approx(1, abs=0.01)


def test_candidates_are_never_written_as_same_as(tmp_path):
    with pytest.raises(InputError, match="as a fact"):
        export(tmp_path, format="nt", top=3)
