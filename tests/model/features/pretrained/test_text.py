from dataclasses import replace

import numpy as np
import pytest
import torch

from moalign.model.errors import InputError
from moalign.model.features.pretrained.hub import folder_of
from moalign.model.features.pretrained.text import TextEmbedder

TEXTS = ["a small dog", "ein kleiner Hund", "tax law", "", "小狗", "a very long story " * 60]


def test_vectors_are_the_mean_of_the_models_token_states(text_embedder):
    from transformers import AutoModel, AutoTokenizer

    folder = folder_of(text_embedder.card.name, text_embedder.card.revision)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for text, vector in zip(TEXTS, text_embedder.embed(TEXTS), strict=True):
        with torch.no_grad():
            tokens = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
            mean = model(**tokens).last_hidden_state[0].mean(0).numpy()
        assert vector @ mean / np.linalg.norm(mean) == pytest.approx(1, abs=5e-4)


def test_a_text_alone_gets_its_vector_from_a_batch(text_embedder):
    batch = text_embedder.embed([*TEXTS, *(f"lamp {number}" for number in range(300)), TEXTS[0]])
    for text, vector in zip(TEXTS, batch, strict=False):
        assert text_embedder.embed([text], cache=False)[0] @ vector > 0.9995
    assert (batch[0] == batch[-1]).all()


def test_no_text_and_odd_text_are_embedded(text_embedder):
    assert text_embedder.embed([]).shape == (0, 384)
    odd = text_embedder.embed(["\ud800", "\0", "x" * 10_000_000])
    assert np.linalg.norm(odd, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_card_from_other_hardware_runs_in_full_precision(text_embedder):
    moved = TextEmbedder(replace(text_embedder.card, precision="float16"), "cpu")
    assert (moved.embed(TEXTS) * text_embedder.embed(TEXTS)).sum(1).min() > 0.9995


def test_a_vision_model_is_refused(picture_embedder):
    with pytest.raises(InputError, match="not a text model"):
        TextEmbedder.open(picture_embedder.card.name, "cpu")


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu(text_embedder):
    on_cuda = TextEmbedder.open(text_embedder.card.name, "cuda")
    assert on_cuda.card.precision in ("bfloat16", "float16")
    cosines = on_cuda.embed(TEXTS, cache=False) * text_embedder.embed(TEXTS, cache=False)
    assert cosines.sum(1).min() > 0.999
