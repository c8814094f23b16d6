"""Times the reading of a generated graph, from TSV and from N-Triples.

    python -m benchmarks.loading FOLDER [MILLIONS ...]

The files are written to FOLDER once. Each is read in a fresh process, imports apart.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from moalign.model.readers.options import ReadOptions
from moalign.model.readers.read import read_sources

NAMESPACE = "http://example.org/"


def write(tsv: Path, nt: Path, triples: int) -> None:
    """Each entity has a name, a number and a date, and on average seven edges of 200 relations."""
    random, count = np.random.default_rng(0), triples // 10
    entities = pl.DataFrame({"n": np.arange(count), "value": random.random(count) * 1000})
    number, value = pl.col("n"), pl.col("value")
    texts = {
        "name": pl.format("Entity number {}", number),
        "size": value.round(2).cast(pl.String),
        "born": (value * 20).cast(pl.Int32).cast(pl.Date).cast(pl.String),
    }
    facts = pl.concat(
        entities.select(s=pl.format("e{}", number), p=pl.lit(name), o=text)
        for name, text in texts.items()
    )
    edges = pl.DataFrame(random.integers([count, 200, count], size=(7 * count, 3)), ["s", "p", "o"])
    edges = edges.select(s=pl.format("e{}", "s"), p=pl.format("r{}", "p"), o=pl.format("e{}", "o"))
    pl.concat([edges, facts]).write_csv(tsv, separator="\t", include_header=False)
    iri = f"<{NAMESPACE}{{}}>"
    lines = [
        edges.select(line=pl.format(f"{iri} {iri} {iri} .", "s", "p", "o")),
        facts.select(line=pl.format(f'{iri} {iri} "{{}}" .', "s", "p", "o")),
    ]
    pl.concat(lines).write_csv(nt, include_header=False, quote_style="never")


def measure(path: Path) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    graph = read_sources([path], ReadOptions())[0].graph
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{path.name}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.1f} GiB at most; "
        f"{graph.edges.height:,} edges, {graph.facts.height:,} facts"
    )


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for millions in sys.argv[2:] or ["1", "10"]:
            tsv, nt = folder / f"{millions}m.tsv", folder / f"{millions}m.nt"
            if not nt.exists():
                fresh.submit(write, tsv, nt, int(float(millions) * 1e6)).result()
            for path in (tsv, nt):
                print(fresh.submit(measure, path).result(), flush=True)


if __name__ == "__main__":
    main()
