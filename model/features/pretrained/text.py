"""Text through a transformers model: its tokens' last states, pooled, at unit length."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from moalign.model.compute.progress import Progress, silent
from moalign.model.features.pretrained.bert import Bert, is_plain_bert
from moalign.model.features.pretrained.cache import text_content
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.embedder import Embedder
from moalign.model.features.pretrained.hub import folder_of, load_transformer, pin
from moalign.model.features.pretrained.sentences import Recipe

MAX_TOKENS = 128  # what the default model was trained on; a description opens with its subject
TEXTS_A_STEP = 2048  # stored together: all that an interrupted run can lose
CPU_TOKENS_A_BATCH = 1024  # small enough for the activations to stay in the processor's cache
GPU_TOKENS_A_BATCH = 32768


class HubText(nn.Module):
    """Any model that transformers knows, with the methods of `Bert`."""

    def __init__(self, folder: Path, max_tokens: int, dtype: torch.dtype) -> None:
        super().__init__()
        from transformers import AutoTokenizer

        model = load_transformer(folder, dtype)
        if model.main_input_name != "input_ids":
            raise ValueError("it is not a text model")
        self.encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.max_tokens = min(max_tokens, self.tokenizer.model_max_length)

    def tokens(self, texts: list[str]) -> list[list[int]]:
        found = self.tokenizer(texts, truncation=True, max_length=self.max_tokens)["input_ids"]
        return [row or [0] for row in found]  # GPT-2 makes no token of an empty text

    def forward(self, tokens: Tensor) -> Tensor:
        last: Tensor = self.encoder(input_ids=tokens.to(self.encoder.device)).last_hidden_state
        return last


class TextNetwork(nn.Module):
    """An encoder, and the recipe that makes one vector of its states."""

    def __init__(self, folder: Path, recipe: Recipe, max_tokens: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.recipe, self.head, self.skipped = recipe, recipe.head(), 0
        self.encoder: Bert | HubText
        if recipe.pools_prompt and is_plain_bert(folder):
            self.encoder = Bert(folder, max_tokens, dtype)
        else:
            self.encoder = HubText(folder, max_tokens, dtype)
            if not recipe.pools_prompt:
                tokenizer = self.encoder.tokenizer
                tokens = tokenizer(recipe.prepared(""))["input_ids"]
                self.skipped = len(tokens) - (tokens[-1] in tokenizer.all_special_ids)

    def forward(self, texts: list[str]) -> Tensor:
        """[texts, width]. Only texts of equal length run together.

        Padding would waste work, and would make a vector's rounding depend on its batch.
        """
        tokens = self.encoder.tokens([*map(self.recipe.prepared, texts)])
        device = next(self.encoder.parameters()).device
        budget = CPU_TOKENS_A_BATCH if device.type == "cpu" else GPU_TOKENS_A_BATCH
        order = np.argsort([len(row) for row in tokens])
        pooled = [
            self.recipe.pooled(self.encoder(batch).float(), self.skipped)
            for length, rows in groupby((tokens[row] for row in order), len)
            for batch in torch.split(torch.tensor(list(rows)), budget // length)
        ]
        return nn.functional.normalize(self.head(torch.cat(pooled)))[np.argsort(order)]


class TextEmbedder(Embedder[TextNetwork]):
    """Any Hugging Face text model, by name or from a folder."""

    def embed(
        self, texts: Sequence[str], progress: Progress = silent, cache: bool = True
    ) -> NDArray[np.float32]:
        """[texts, width], unit length. Each distinct text is computed once."""
        contents = [*map(text_content, texts)]
        distinct = sorted(set(contents), key=lambda content: (len(content), content))
        vectors = np.empty((len(distinct), self.card.width), np.float32)
        with self._cache(cache) as store:
            for start in range(0, len(distinct), TEXTS_A_STEP):
                step = distinct[start : start + TEXTS_A_STEP]
                for row, record in enumerate(store.records(step, self._compute), start):
                    vectors[row] = np.frombuffer(record, np.float32)
                progress("Embedding text", start + len(step), len(distinct))
        rows = {content: row for row, content in enumerate(distinct)}
        return vectors[[rows[content] for content in contents]]

    def _compute(self, contents: list[bytes]) -> dict[bytes, bytes]:
        with self._running() as network:
            vectors = network([content.decode() for content in contents]).cpu().numpy()
        return dict(zip(contents, map(np.ndarray.tobytes, vectors), strict=True))

    @staticmethod
    def _describe(name: str, precision: str) -> ModelCard:
        name, revision = pin(name)
        pooling = Recipe.of(folder_of(name, revision)).name
        return ModelCard(name, revision, pooling, MAX_TOKENS, precision, width=0)

    def _load(self, dtype: torch.dtype) -> TextNetwork:
        folder = folder_of(self.card.name, self.card.revision)
        # A bundle's vectors may be plain means, whatever the model's own files say.
        recipe = Recipe() if self.card.pooling == Recipe().name else Recipe.of(folder)
        return TextNetwork(folder, recipe, self.card.input_size, dtype)

    def _probe(self) -> int:
        with self._running() as network:
            return int(network(["entity"]).shape[1])
