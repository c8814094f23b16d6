"""Text and pictures as vectors, through pretrained models that load only when they are needed."""
