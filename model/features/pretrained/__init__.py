"""Text and pictures as vectors, through pretrained models that load only when they are needed."""

from moalign.model.features.pretrained.card import ModelCard
from moalign.model.features.pretrained.decoding import MAX_PICTURE_BYTES, MAX_PICTURE_PIXELS
from moalign.model.features.pretrained.pictures import PictureEmbedder, Pictures
from moalign.model.features.pretrained.text import TextEmbedder

__all__ = [
    "MAX_PICTURE_BYTES",
    "MAX_PICTURE_PIXELS",
    "ModelCard",
    "PictureEmbedder",
    "Pictures",
    "TextEmbedder",
]
