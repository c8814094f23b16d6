import os
import socket
import subprocess
import sys

import pytest
import torch
from PIL import Image

from moalign.model.errors import InputError
from moalign.model.features.pretrained.pictures import PictureEmbedder


def save_model(folder, seed):
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(seed)
    config = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], image_size=32)
    ResNetModel(config).save_pretrained(folder)


IMPORTS = """from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.text import TextEmbedder
"""


def run_offline(script):
    """A fresh interpreter that may not use the hub."""
    command = [sys.executable, "-c", IMPORTS + script]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_a_fetched_model_loads_offline_in_silence_and_a_cached_run_never_loads_it(text_embedder):
    script = f"""
import sys
embedder = TextEmbedder.open({text_embedder.card.name!r}, "cpu")
print(embedder.embed(["lamp"]).sum(), embedder._network is not None, "transformers" in sys.modules)
"""
    first, second = run_offline(script), run_offline(script)
    total, loaded, imported = first.stdout.split()
    assert (loaded, imported, first.stderr) == ("True", "False", "")
    assert second.stdout.split() == [total, "False", "False"]


def test_a_model_that_cannot_be_had_gives_one_line(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r'^The model "no/such-model" cannot be used: [^\n]*\.$'):
        PictureEmbedder.open("no/such-model", "cpu")


def test_damaged_weights_give_a_clear_error(tmp_path):
    save_model(tmp_path, seed=0)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be used"):
        PictureEmbedder.open(str(tmp_path), "cpu")


def test_a_changed_folder_is_another_revision(tmp_path, saved):
    pictures = [saved(Image.new("RGB", (8, 8), "red"))]
    save_model(tmp_path, seed=0)
    before = PictureEmbedder.open(str(tmp_path), "cpu")
    old_vectors = before.embed(pictures).vectors
    save_model(tmp_path, seed=1)
    assert (PictureEmbedder.open(str(tmp_path), "cpu").embed(pictures).vectors != old_vectors).any()
    with pytest.raises(InputError, match="has changed since training"):
        PictureEmbedder(before.card, "cpu").warm()


def test_loading_leaves_the_random_state_alone(tmp_path):
    save_model(tmp_path, seed=0)
    state = torch.get_rng_state()
    PictureEmbedder.open(str(tmp_path), "cpu")
    assert torch.equal(torch.get_rng_state(), state)


def test_with_everything_cached_the_hub_is_not_asked(text_embedder, picture_embedder):
    text_embedder.warm(), picture_embedder.warm()
    script = f"""{IMPORTS}
TextEmbedder.open({text_embedder.card.name!r}, "cpu").warm()
PictureEmbedder.open({picture_embedder.card.name!r}, "cpu").warm()
"""
    with socket.create_server(("127.0.0.1", 0)) as hub:
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=120)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
