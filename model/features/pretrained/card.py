"""What a bundle records of a pretrained model, so that serving computes what training did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelCard:
    """Everything besides the content itself that decides a vector."""

    name: str  # a Hugging Face model, a folder, "patches" or "vgg16"
    revision: str  # the hub's commit, or a digest of the folder's files
    pooling: str
    input_size: int  # tokens of a text, or pixels along a picture's side
    precision: str  # a torch dtype's name
    width: int
