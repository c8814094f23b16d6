"""Text and pictures as vectors, through pretrained models that load only when they are needed."""

from model.features.pretrained.card import ModelCard
from model.features.pretrained.decoding import MAX_PICTURE_BYTES, MAX_PICTURE_PIXELS
from model.features.pretrained.pictures import PictureEmbedder, Pictures
from model.features.pretrained.text import TextEmbedder

__all__ = [
    "MAX_PICTURE_BYTES",
    "MAX_PICTURE_PIXELS",
    "ModelCard",
    "PictureEmbedder",
    "Pictures",
    "TextEmbedder",
]
