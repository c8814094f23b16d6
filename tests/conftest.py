"""Fixtures that all tests share. Imports are late, so that a test pays only for what it uses."""

import os
import shutil
from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    """The longest file goes first, or one worker would be left alone with it at the end."""
    items.sort(key=lambda item: item.path.name != "test_accuracy.py")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """A contributor's own MOALIGN_* settings and cached vectors must not change a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MOALIGN_")]:
            if name != "MOALIGN_TEST_DATA":
                patch.delenv(name)
        patch.setenv("MOALIGN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets."""
    if not (folder := os.environ.get("MOALIGN_TEST_DATA")):
        pytest.skip("MOALIGN_TEST_DATA does not name a folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """A synthetic task, to be read only: left/, right/, seeds.tsv and test_links.tsv."""
    from moalign.model.evaluation.synthetic import generate, write

    folder = tmp_path_factory.mktemp("sample")
    write(generate(300), folder)
    return folder


@pytest.fixture(scope="session")
def gold_links(sample_folder):
    """The sample's true (left id, right id) pairs that are not seeds."""
    lines = (sample_folder / "test_links.tsv").read_text().splitlines()
    return [tuple(line.split("\t")) for line in lines]


@pytest.fixture(scope="session")
def quick_settings():
    """The defaults, without pretrained models."""
    from moalign.model.settings import Settings

    return Settings(text_model="none", picture_model="patches")


@pytest.fixture(scope="session")
def trained_bundle(tmp_path_factory, sample_folder, quick_settings):
    """The sample's bundle, to be read only."""
    from moalign.model.inference.saving import save
    from moalign.model.readers.read import read_graphs
    from moalign.model.readers.seeds import read_seeds
    from moalign.model.training.trainer import train

    inputs = read_graphs([sample_folder])
    graphs = inputs.graphs
    seeds = read_seeds(sample_folder / "seeds.tsv", graphs).pairs
    folder = tmp_path_factory.mktemp("trained")
    save(train(graphs, seeds, quick_settings, originals=inputs.originals, device="cpu"), folder)
    return folder


@pytest.fixture(scope="session")
def copy_bundle(tmp_path_factory, trained_bundle):
    """Makes a copy of the sample's bundle that may be changed, for fixtures of any scope."""
    return lambda: shutil.copytree(trained_bundle, tmp_path_factory.mktemp("copy") / "bundle")


@pytest.fixture
def bundle(copy_bundle):
    """A copy of the sample's bundle for one test."""
    return copy_bundle()
