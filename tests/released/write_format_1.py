"""Writes format-1.tar.xz: a bundle with a journal, its inputs, and what was exported from it.

Run it in a checkout of commit 31b8401, whose modules it imports:

    python write_format_1.py /srv/sample format-1.tar.xz
"""

import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

from model.aligner import Aligner
from model.synthetic import generate, write

from model.graph.graph import Side

SETTINGS = ["text_model=none", "picture_model=patches", "width=32"]


def moalign(*arguments):
    subprocess.run([sys.executable, "-m", "app.cli", *map(str, arguments)], check=True)


def main(folder, archive):
    inputs, bundle = folder / "inputs", folder / "bundle"
    write(generate(60, seed_share=0.5), inputs)
    changes = [word for change in SETTINGS for word in ("--set", change)]
    train = ("train", inputs, "--seeds", inputs / "seeds.tsv", "--out", bundle, *changes)

    for id in ("absorbed", "newer"):  # changes before the last training, and after it
        moalign(*train)
        aligner = Aligner.open(bundle, "cpu")
        links = aligner.links().filter(source="model").sort("probability", descending=True)
        same, different, removed, replaced = links.select("left_id", "right_id").rows()[:4]
        aligner.decide(*same, "same")
        aligner.decide(*different, "different")
        aligner.remove(removed[1], Side.RIGHT)
        record = replace(aligner.record(replaced[0], Side.LEFT), neighbours=())
        aligner.remove(replaced[0], Side.LEFT)
        aligner.add(Side.LEFT, id, record)
        aligner.close()

    shutil.rmtree(min((bundle / "versions").iterdir()))
    moalign("export", bundle, "-o", folder / "links.tsv")
    moalign("export", bundle, "--top", 3, "-o", folder / "candidates.tsv")
    moalign("export", bundle, "--unmatched", "-o", folder / "unmatched.tsv")
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(folder, ".")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
