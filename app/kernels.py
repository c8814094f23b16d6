"""`python -m moalign.app.kernels` compiles the kernels now, so that no first run waits for them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from moalign.model.compute.progress import silent
from moalign.model.evaluation.synthetic import generate, write
from moalign.model.live.model import Model
from moalign.model.live.pipeline import run
from moalign.model.readers.job import read_job
from moalign.model.readers.options import ReadOptions
from moalign.model.settings import Settings


def compile_kernels() -> None:
    """By training on two small graphs, and on one. Nothing is downloaded."""
    settings = Settings.of("default", {"text_model": "none", "rounds": 3})
    with TemporaryDirectory() as name:
        write(generate(60, vector_width=8), folder := Path(name, "sample"))
        for sources, seeds in ([folder], folder / "seeds.tsv"), ([folder / "left"], None):
            job = read_job(sources, seeds, ReadOptions())
            predictor = run(
                job, settings, None, device="cpu", ray=None, progress=silent, remark=lambda *_: None
            )
            Model.of(predictor).warm()
    words, first = predictor.matcher.views[0].profiles.bags["words"], np.zeros(1, np.int32)
    words.overlaps(words, first, first)  # for digits, of which the sample's text has none


if __name__ == "__main__":
    compile_kernels()
