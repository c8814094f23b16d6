"""Time `diff`, `erase` and the client, on a linked copy of a bundle of two graphs.

    python -m benchmarks.commands BUNDLE [--derive]

It needs Linux, and room beside the bundle.
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.exports import measured
from benchmarks.process import running
from moalign.client import Client
from moalign.index.bundle import current_version
from moalign.model.inference.storage import load

IDS, ROWS = 10_000, 500


def timed(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.1f} s | |"


def measure(bundle: Path, derive: bool) -> Iterator[tuple[str, str]]:
    left = load(bundle).graphs[0]
    ids = left.entities["id"].head(IDS).to_list()
    heads = left.edges["head"].unique().sort().head(ROWS)
    edges = left.edges.filter(left.edges["head"].is_in(heads.implode()))
    neighbours = edges.with_columns(id=left.entities["id"].gather(edges["tail"]))
    rows = [
        {"neighbors": own.select("id", "relation").head(50).to_dicts()}
        for own in neighbours.partition_by("head")
    ]
    with running(bundle) as service, Client(service.url) as client:
        yield f"`align_many`, {len(ids):,} ids", timed(lambda: client.align_many(ids, "left"))
        yield f"`encode_many`, {len(rows):,} rows", timed(lambda: client.encode_many(rows))
        yield "`links`", timed(client.links)
    yield "`diff`", measured(["diff", str(bundle), "-o", "diff.tsv"])
    yield "`erase`, from both versions", measured(["erase", str(bundle), ids[0], "--graph", "left"])
    if derive:
        (pairs := bundle.with_name("pairs.tsv")).write_text(
            f"{ids[1]}\t{load(bundle).graphs[1].ids[0]}\n"
        )
        yield "Deriving the rest again", measured(["evaluate", str(bundle), str(pairs)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--derive", action="store_true", help="as after an upgrade or an erasure")
    args = parser.parse_args()
    version = current_version(args.bundle)
    print("| Job | Time | Own memory | With mapped files |\n|---|---|---|---|")
    with TemporaryDirectory(dir=args.bundle.absolute().parent) as folder:
        copy = Path(folder, "bundle")
        for name in version, f"0000-{version.partition('-')[2]}":  # also as the version before
            source = args.bundle / "versions" / version
            shutil.copytree(source, copy / "versions" / name, copy_function=os.link)
        shutil.copy(args.bundle / "CURRENT", copy)
        for name, figures in measure(copy, args.derive):
            print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
