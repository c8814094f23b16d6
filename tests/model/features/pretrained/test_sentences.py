"""A sentence-transformers model's own pooling, prompt and dense layer."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from moalign.model.features.pretrained.text import TextEmbedder

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", "red", "lamp"]
WEIGHT = torch.arange(32.0).reshape(4, 8).sin()


def save_model(folder, pooling, prompt=None, dense=False):
    """Gives the last states of the tokens of "red lamp", with any prompt."""
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertModel(BertConfig(vocab_size=len(WORDS) + 1, intermediate_size=8, **sizes)).eval()
    model.save_pretrained(folder)
    BertTokenizer(vocab={word: n for n, word in enumerate(WORDS)}).save_pretrained(folder)
    modules = {"Transformer": "", "Pooling": "1_Pooling"} | ({"Dense": "2_Dense"} if dense else {})
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (kind, path) in enumerate(modules.items())
        ],
        "1_Pooling/config.json": {"word_embedding_dimension": 8, "pooling_mode_mean_tokens": False}
        | pooling,
        "2_Dense/config.json": {
            "in_features": 8,
            "out_features": 4,
            "bias": False,
            "activation_function": "torch.nn.modules.activation.Tanh",
        },
        "config_sentence_transformers.json": {
            "prompts": {"query": "query "},
            "default_prompt_name": prompt,
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file({"linear.weight": WEIGHT}, folder / "2_Dense" / "model.safetensors")
    with torch.no_grad():
        return model(torch.tensor([[2, 4, 5, 6, 3] if prompt else [2, 5, 6, 3]]))[0][0]


MEAN = {"pooling_mode_mean_tokens": True}
CASES = {
    "cls": ({"pooling": {"pooling_mode_cls_token": True}}, lambda states: states[0]),
    "last": ({"pooling": {"pooling_mode_lasttoken": True}}, lambda states: states[-1]),
    "two": (
        {"pooling": MEAN | {"pooling_mode_max_tokens": True}},
        lambda states: torch.cat([states.amax(0), states.mean(0)]),
    ),
    "prompt": ({"pooling": MEAN, "prompt": "query"}, lambda states: states.mean(0)),
    "prompt left out": (
        {"pooling": MEAN | {"include_prompt": False}, "prompt": "query"},
        lambda states: states[2:].mean(0),
    ),
    "dense": ({"pooling": MEAN, "dense": True}, lambda states: (WEIGHT @ states.mean(0)).tanh()),
}


def cosine(embedder, expected):
    return embedder.embed(["red lamp"])[0] @ expected.numpy() / np.linalg.norm(expected.numpy())


@pytest.mark.parametrize("case", CASES)
def test_a_model_is_pooled_as_its_files_say(tmp_path, case):
    options, expected = CASES[case]
    states = save_model(tmp_path, **options)
    assert cosine(TextEmbedder.open(str(tmp_path), "cpu"), expected(states)) > 0.999


def test_a_bundle_whose_vectors_are_means_goes_on_getting_means(tmp_path):
    states = save_model(tmp_path, {"pooling_mode_cls_token": True})
    card = replace(TextEmbedder.open(str(tmp_path), "cpu").card, pooling="mean")
    assert cosine(TextEmbedder(card, "cpu"), states.mean(0)) > 0.999
