import multiprocessing
from dataclasses import replace

import pytest
from PIL import Image

from moalign.model.errors import InputError
from moalign.model.features.pretrained.cache import open_cache
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.pictures import PictureEmbedder

CARD = ModelCard("a/model", "1", "mean", 128, "float32", 4)


def computed(contents, card=CARD, on_disk=True):
    """Looks the contents up, and says which of them had to be computed."""
    asked = []

    def shout(missing):
        asked.extend(missing)
        return {content: content.upper() for content in missing}

    with open_cache(card, on_disk) as cache:
        assert cache.records(contents, shout) == [content.upper() for content in contents]
    return asked


def test_each_content_is_computed_once():
    assert computed([b"a", b"b", b"a"]) == [b"a", b"b"]
    assert computed([b"c", b"b"]) == [b"c"]


@pytest.mark.parametrize(
    "change", [{"revision": "2"}, {"precision": "bfloat16"}, {"input_size": 64}]
)
def test_another_card_shares_nothing(change):
    computed([b"a"])
    assert computed([b"a"], replace(CARD, **change)) == [b"a"]


def test_serving_writes_nothing(cache_folder):
    assert computed([b"a"], on_disk=False) == [b"a"]
    assert not cache_folder.exists()


def test_an_interrupted_run_keeps_its_finished_steps(saved):
    embedder = PictureEmbedder.open("patches", "cpu")
    pictures = [saved(Image.new("L", (2, 2), grey)) for grey in range(200)]

    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embedder.embed(pictures, interrupt)
    with open_cache(embedder.card, on_disk=True) as cache:
        kept = [bool(record) for record in cache.records(pictures, lambda missing: {})]
    assert kept == [True] * 128 + [False] * 72


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_fill_one_cache_together():
    contents = [b"text %d" % number for number in range(40)]

    def fill():
        for content in contents:
            computed([content])

    workers = [multiprocessing.get_context("fork").Process(target=fill) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    assert computed(contents) == []


def test_a_damaged_cache_is_named(cache_folder):
    computed([b"a"])
    (file,) = cache_folder.iterdir()
    file.write_bytes(b"no database" * 100)
    with pytest.raises(InputError, match=f"{file.name}.*Delete it"):
        computed([b"a"])


def test_a_folder_that_cannot_be_made_points_to_the_setting(cache_folder):
    cache_folder.touch()
    with pytest.raises(InputError, match="MOALIGN_CACHE"):
        computed([b"a"])
