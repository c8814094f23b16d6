"""Embedding rates beside plain transformers, at the same model and input size.

python -m benchmarks.embedding ENTITIES.csv COLUMN PICTURES [--device cuda]
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch
from PIL import Image
from transformers import AutoTokenizer

from moalign.model.features.pretrained.hub import folder_of, load_transformer
from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.text import TextEmbedder
from moalign.model.features.pretrained.vision import IMAGENET, Rescale

PLAIN_BATCH = 32
ALONE = 50  # items that are also embedded one at a time, as the service does


def plain_text(card, device):
    """float32, in batches as they come, each padded to its longest text."""
    folder = folder_of(card.name, card.revision)
    model = load_transformer(folder, torch.float32).to(device)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def run(texts):
        batch = tokenizer(
            texts, padding=True, truncation=True, max_length=card.input_size, return_tensors="pt"
        ).to(device)
        mask = batch["attention_mask"][..., None]
        return ((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).cpu()

    return run


def plain_pictures(card, device):
    """float32, the [cls] state only, with no cropping, layout or thumbnail."""
    model = load_transformer(folder_of(card.name, card.revision), torch.float32).to(device)
    rescale, size = Rescale(IMAGENET, torch.float32).to(device), (card.input_size,) * 2

    def run(paths):
        pixels = np.stack([Image.open(path).convert("RGB").resize(size) for path in paths])
        pixels = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2) / 255
        return model(pixel_values=rescale(pixels)).last_hidden_state[:, 0].cpu()

    return run


def timed(job, *arguments):
    start = time.perf_counter()
    result = job(*arguments)
    return result, time.perf_counter() - start


@torch.inference_mode()
def report(kind, items, embedder, plain, vectors_of):
    embedder.warm()
    plain(items[:PLAIN_BATCH])
    batches = [items[start : start + PLAIN_BATCH] for start in range(0, len(items), PLAIN_BATCH)]
    _, baseline = timed(list, map(plain, batches))
    together, first = timed(embedder.embed, items)
    _, cached = timed(embedder.embed, items)
    singles = [timed(partial(embedder.embed, cache=False), [item]) for item in items[:ALONE]]
    alone = np.concatenate([vectors_of(result) for result, _ in singles])
    cosine = (alone * vectors_of(together)[:ALONE]).sum(1).min()
    count, median = len(items), np.median([seconds for _, seconds in singles])
    print(
        f"| {kind}, {embedder.card.precision} | {count} | {count / baseline:.0f} "
        f"| {count / first:.0f} | {baseline / first:.1f} | {count / cached:.0f} "
        f"| {1000 * median:.1f} | {cosine:.5f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entities", type=Path, help="a CSV file")
    parser.add_argument("column", help="its column of text")
    parser.add_argument("pictures", type=Path, help="a folder of pictures")
    parser.add_argument(
        "--text-model", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    parser.add_argument("--picture-model", default="facebook/dinov2-small")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--limit", type=int, default=2000, help="items of each kind")
    options = parser.parse_args()

    # Distinct texts only, so that none of the gain comes from repeats.
    column = pl.read_csv(options.entities, infer_schema=False)[options.column]
    texts = column.drop_nulls().unique(maintain_order=True).head(options.limit).to_list()
    paths = sorted(options.pictures.iterdir())[: options.limit]
    print(f"{options.device}, {torch.get_num_threads()} threads\n")
    print("| | Items | Plain /s | MoAlign /s | Times | Cached /s | Alone, ms | Least cosine |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as os.environ["MOALIGN_CACHE"]:
        text = TextEmbedder.open(options.text_model, options.device)
        report("Text", texts, text, plain_text(text.card, options.device), np.asarray)
        pictures = PictureEmbedder.open(options.picture_model, options.device)
        plain = plain_pictures(pictures.card, options.device)
        report("Pictures", paths, pictures, plain, lambda result: result.vectors)


if __name__ == "__main__":
    main()
