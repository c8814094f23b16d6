import io

import pytest
from PIL import Image

from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.text import TextEmbedder


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOALIGN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def text_embedder():
    return TextEmbedder.open("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "cpu")


@pytest.fixture(scope="session")
def picture_embedder():
    return PictureEmbedder.open("facebook/dinov2-small", "cpu")


@pytest.fixture(scope="session")
def saved():
    """The bytes of a picture's file."""

    def save(picture: Image.Image, format="PNG", **options):
        file = io.BytesIO()
        picture.save(file, format, **options)
        return file.getvalue()

    return save
