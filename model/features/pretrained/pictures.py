"""Pictures to vectors, layouts and thumbnails. One that cannot be read is reported, not fatal."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from moalign.model.compute.progress import Progress, silent
from moalign.model.features.pretrained import vision
from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.decoding import (
    UnreadableError,
    content_of,
    decode,
    square,
    thumbnail,
)
from moalign.model.features.pretrained.embedder import Embedder
from moalign.model.features.pretrained.hub import folder_of, pin

VGG16 = "timm/vgg16.tv_in1k"
PATCHES_SIZE = 16  # 16 x 16 x 3 values are as wide as a BERT word
PICTURES_A_STEP = 128  # stored together: all that an interrupted run can lose
BYTES_A_STEP = 256 * 2**20  # ends a step of large files early
CPU_PIXELS_A_BATCH = (
    16 * 112**2
)  # small enough for the activations to stay in the processor's cache
DECODERS = 8  # threads at most: each may hold a picture at the pixel limit


@dataclass(frozen=True)
class Pictures:
    """A row for each picture given. An unreadable one has zeros and an empty thumbnail."""

    vectors: NDArray[np.float32]
    layout: NDArray[np.float32]  # coarse colours and edges, the same for every model
    thumbnails: list[bytes]  # WebP
    problems: dict[int, str]  # row -> why it is unreadable, such as "it is empty"


class _Decoded(NamedTuple):
    for_model: Image.Image
    for_layout: Image.Image
    thumbnail: bytes


class PictureEmbedder(Embedder[nn.Module]):
    """`patches`, `vgg16`, or any Hugging Face vision model, by name or from a folder."""

    def embed(
        self, pictures: Sequence[bytes | Path], progress: Progress = silent, cache: bool = True
    ) -> Pictures:
        """Files are read a step at a time, and each distinct picture is computed once."""
        values = np.zeros((len(pictures), self.card.width + vision.LAYOUT_WIDTH), np.float32)
        thumbnails = [b""] * len(pictures)
        problems: dict[int, str] = {}
        with self._cache(cache) as store:
            for step in steps_of(pictures, problems):
                reasons: dict[bytes, str] = {}
                records = store.records(list(step.values()), partial(self._compute, reasons))
                for (row, content), record in zip(step.items(), records, strict=True):
                    if record:
                        values[row] = np.frombuffer(record, np.float32, values.shape[1])
                        thumbnails[row] = record[values[row].nbytes :]
                    else:
                        problems[row] = reasons[content]
                progress("Embedding pictures", max(step) + 1, len(pictures))
        vectors, layout = map(np.ascontiguousarray, np.hsplit(values, [self.card.width]))
        return Pictures(vectors, layout, thumbnails, dict(sorted(problems.items())))

    def _compute(self, reasons: dict[bytes, str], contents: list[bytes]) -> dict[bytes, bytes]:
        """A record is the vector, the layout and the thumbnail, end to end."""
        with ThreadPoolExecutor(min(DECODERS, torch.get_num_threads())) as pool:
            jobs = {content: pool.submit(self._decode, content) for content in contents}
        decoded = {}
        for content, job in jobs.items():
            try:
                decoded[content] = job.result()
            except UnreadableError as error:
                reasons[content] = str(error)
        if not decoded:
            return {}
        for_model, for_layout, thumbnails = zip(*decoded.values(), strict=True)
        values = torch.cat([self._vectors(for_model), vision.layout(_pixels(for_layout, "cpu"))], 1)
        return {
            content: row.tobytes() + small
            for content, row, small in zip(decoded, values.numpy(), thumbnails, strict=True)
        }

    def _decode(self, content: bytes) -> _Decoded:
        picture = decode(content)
        for_layout = picture.resize((vision.LAYOUT_SIZE, vision.LAYOUT_SIZE))
        return _Decoded(square(picture, self.card.input_size), for_layout, thumbnail(picture))

    def _vectors(self, pictures: Sequence[Image.Image]) -> Tensor:
        size = len(pictures)
        if self.device == "cpu":
            size = max(1, CPU_PIXELS_A_BATCH // self.card.input_size**2)
        with self._running() as network:
            batches = torch.split(_pixels(pictures, self.device), size)
            return torch.cat([network(batch) for batch in batches]).cpu()

    @staticmethod
    def _describe(name: str, precision: str) -> ModelCard:
        if name == "patches":
            return ModelCard(name, "", "patches", PATCHES_SIZE, "float32", width=0)
        if name in ("vgg16", VGG16):
            return ModelCard("vgg16", pin(VGG16)[1], "fc7", 224, precision, width=0)
        name, revision = pin(name)
        size = vision.input_size(folder_of(name, revision))
        return ModelCard(name, revision, "summary+grid", size, precision, width=0)

    def _load(self, dtype: torch.dtype) -> nn.Module:
        if self.card.name == "patches":
            return vision.Patches()
        if self.card.name == "vgg16":
            return vision.Vgg16(folder_of(VGG16, self.card.revision), dtype)
        return vision.HubVision(folder_of(self.card.name, self.card.revision), dtype)

    def _probe(self) -> int:
        size = self.card.input_size
        return self._vectors([Image.new("RGB", (size, size))]).shape[1]


def steps_of(
    pictures: Sequence[bytes | Path], problems: dict[int, str]
) -> Iterator[dict[int, bytes]]:
    """Contents by row, a bounded amount at a time. What cannot be read goes into `problems`."""
    step: dict[int, bytes] = {}
    for row, picture in enumerate(pictures):
        try:
            step[row] = content_of(picture)
        except UnreadableError as error:
            problems[row] = str(error)
        if len(step) == PICTURES_A_STEP or sum(map(len, step.values())) > BYTES_A_STEP:
            yield step
            step = {}
    if step:
        yield step


def _pixels(pictures: Sequence[Image.Image], device: str) -> Tensor:
    """[pictures, 3, size, size], from 0 to 1."""
    return torch.from_numpy(np.array(pictures)).to(device).permute(0, 3, 1, 2) / 255
