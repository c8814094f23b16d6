import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from moalign.model.errors import InputError
from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.vision import layout

TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


@pytest.fixture
def drawings(saved):
    """A red disc, the same disc smaller and off centre, and blue stripes."""
    pictures = [Image.new("RGB", (120, 120), "white") for _ in range(3)]
    ImageDraw.Draw(pictures[0]).ellipse((5, 5, 115, 115), "red")
    ImageDraw.Draw(pictures[1]).ellipse((10, 50, 70, 110), "red")
    for x in range(0, 120, 20):
        pictures[2].paste("blue", (x, 0, x + 10, 120))
    return [saved(picture) for picture in pictures]


@pytest.mark.parametrize(
    ("name", "width"), [("patches", 768), ("vgg16", 4096), ("facebook/dinov2-small", 384 + 9 * 96)]
)
def test_each_model_sees_through_size_and_place_in_any_batch(drawings, name, width):
    embedder = PictureEmbedder.open(name, "cpu")
    vectors = embedder.embed(drawings).vectors
    assert vectors.shape == (3, width)
    disc, small_disc, stripes = vectors
    assert np.linalg.norm(disc - small_disc) < 0.6 * np.linalg.norm(disc - stripes)
    alone = embedder.embed(drawings[:1], cache=False).vectors[0]
    assert np.linalg.norm(alone - disc) < 0.03 * np.linalg.norm(disc)


def test_patches_are_flattened_one_after_another(saved):
    picture = Image.new("RGB", (16, 16), "black")
    picture.paste((0, 255, 0), (4, 0, 8, 4))  # the second patch, in its second channel
    expected = np.full((16, 3, 16), -0.5)
    expected[1, 1] = 0.5
    vectors = PictureEmbedder.open("patches", "cpu").embed([saved(picture)]).vectors
    assert vectors[0].tolist() == expected.ravel().tolist()


def test_layout_holds_colours_and_the_direction_of_edges():
    pixels = torch.zeros(1, 3, 48, 48)
    pixels[..., 24:] = 1
    colours, edges = layout(pixels).view(7, 6, 6).split([3, 4])
    assert colours[0, 0].tolist() == [-0.5] * 3 + [0.5] * 3
    # In the two middle cells, one column of eight has a step of 1 across it, and none down it.
    assert edges[0, 0].tolist() == pytest.approx([0, 0, 8**-0.5, 8**-0.5, 0, 0])
    assert edges[2].max() < 1e-6


def test_unreadable_pictures_are_reported_and_the_rest_go_on(drawings, tmp_path):
    (tmp_path / "disc.png").write_bytes(drawings[0])
    given = [b"", drawings[0], b"text", tmp_path / "gone", drawings[0][:99], tmp_path / "disc.png"]
    result = PictureEmbedder.open("patches", "cpu").embed(given)
    causes = {row: reason.partition(":")[0] for row, reason in result.problems.items()}
    assert causes == {
        0: "it is empty",
        2: "it is not a picture in a known format",
        3: "it cannot be read",
        4: "it is damaged",
    }
    readable = [False, True, False, False, False, True]
    assert result.vectors.any(1).tolist() == result.layout.any(1).tolist() == readable
    assert [bool(small) for small in result.thumbnails] == readable
    assert (result.vectors[1] == result.vectors[5]).all()


@pytest.mark.parametrize("family", ["convolutional", "two towers"])
def test_other_kinds_of_model_load_from_a_folder(drawings, tmp_path, family):
    import transformers

    if family == "convolutional":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    else:
        vision = TINY | {"image_size": 32, "patch_size": 8}
        config = transformers.CLIPConfig(text_config=TINY, vision_config=vision)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "model")
    vectors = PictureEmbedder.open(str(tmp_path / "model"), "cpu").embed(drawings).vectors
    assert vectors.shape == (3, 16 + 9 * 96)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_text_model_is_refused(text_embedder):
    with pytest.raises(InputError, match="not a vision model"):
        PictureEmbedder.open(text_embedder.card.name, "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["patches", "vgg16", "facebook/dinov2-small"])
def test_cuda_agrees_with_the_cpu(drawings, name):
    on_cpu, on_cuda = (
        torch.tensor(PictureEmbedder.open(name, device).embed(drawings, cache=False).vectors)
        for device in ("cpu", "cuda")
    )
    assert torch.cosine_similarity(on_cpu, on_cuda).min() > 0.998
