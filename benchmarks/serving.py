"""Measures one worker on a copy of a bundle, with wrk, and prints a Markdown table.

    python -m benchmarks.serving BUNDLE [--seconds 10]

The row for text and a picture needs a bundle whose picture files are still where training
found them.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.process import Service, running
from moalign.app.service.threads import limit_cores
from moalign.model.features.pretrained.pictures import PictureEmbedder
from moalign.model.features.pretrained.text import TextEmbedder
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner

MAX_IDS = 50_000
DESCRIBED = 100
PICTURED = 20
NEIGHBOURS = 50  # the most that one described entity names
CONNECTIONS = 16

# Sends each line of a file in turn as a body; with no lines, a GET.
SCRIPT = """
local requests, turn = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
  if #requests == 0 then requests[1] = wrk.format() end
end
function request() turn = turn % #requests + 1; return requests[turn] end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
        latency:percentile(99) / 1e3, e.status + e.connect + e.read + e.write + e.timeout)
end
"""

Body = dict[str, Any]
Rows = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Load:
    rate: float
    median: float  # milliseconds
    p99: float


@dataclass(frozen=True)
class Bench:
    service: Service
    aligner: Aligner
    seconds: int

    def wrk(
        self, path: str, bodies: Sequence[Body] = (), connections: int = 1, pause_ms: int = 0
    ) -> Load:
        delay = f"function delay() return {pause_ms} end" if pause_ms else ""
        with TemporaryDirectory() as folder:
            (script := Path(folder, "script.lua")).write_text(SCRIPT + delay)
            (lines := Path(folder, "bodies")).write_text(
                "".join(json.dumps(b) + "\n" for b in bodies)
            )
            options = [
                "-t1",
                f"-c{connections}",
                f"-d{self.seconds}s",
                "--timeout=60s",
                f"-s{script}",
            ]
            output = subprocess.check_output(
                ["wrk", *options, self.service.url + path, "--", lines]
            )
        rate, median, p99, failed = map(float, output.splitlines()[-1].split())
        if failed:
            raise SystemExit(f"{failed:.0f} requests to {path} failed")
        return Load(rate, median, p99)

    def post(self, path: str, body: Body) -> None:
        self.service.client.post(path, json=body).raise_for_status()

    def get(self, path: str, **parameters: str) -> None:
        self.service.client.get(path, params=parameters).raise_for_status()


def median_ms(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    times = []
    for each in inputs:
        started = time.perf_counter()
        call(each)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def lookups(bench: Bench, queries: Sequence[Body]) -> Rows:
    first, later = (
        median_ms(lambda q: bench.post("/align", q | {"explain": True}), part)
        for part in (queries[:1], queries[1:21])
    )
    yield (
        "`/align` with `explain`: first request, and the next 20",
        f"{first:.1f} ms, {later:.1f} ms",
    )
    health = bench.wrk("/healthz", connections=CONNECTIONS).rate
    align = bench.wrk("/align", queries, CONNECTIONS).rate
    predictor = bench.aligner.model.predictor
    index, vectors = (
        predictor.learned.blockers[Side.RIGHT].indexes["encoder"].index,
        predictor.vectors(Side.LEFT),
    )
    search = 1000 / median_ms(
        lambda vector: index.search(vector[None], 10), list(vectors[:DESCRIBED])
    )
    yield "`/healthz`", f"{health:,.0f} a second"
    yield "`/align`", f"{align:,.0f} a second: {align / health:.0%} of `/healthz`"
    yield (
        "A bare FAISS search, without HTTP",
        f"{search:,.0f} a second: `/align` is {align / search:.1f} times that",
    )
    explained = bench.wrk("/align", [query | {"explain": True} for query in queries])
    yield "`/align` with `explain`", f"median {explained.median:.1f} ms"


def described(bench: Bench, records: Sequence[Record]) -> list[Body]:
    """With their neighbours and values; failing those, with their text."""
    kinds = bench.aligner.version.graphs[Side.LEFT].attributes
    bodies = []
    for record in records:
        neighbours = [vars(neighbour) for neighbour in record.neighbours[:NEIGHBOURS]]
        values = {name: v for name, v in record.attributes.items() if kinds[name].is_value}
        bodies.append(
            {
                "neighbors": neighbours,
                "attributes": values if values or neighbours else record.attributes,
            }
        )
    return bodies


def pictured(
    bench: Bench, ids: Sequence[str], records: Sequence[Record], queries: Sequence[Body]
) -> Rows:
    bodies = [
        {
            "text": bench.aligner.label(id, Side.LEFT) or id,
            "image": b64encode(record.pictures[0]).decode(),
        }
        for id, record in zip(ids, records, strict=True)
        if record.pictures
    ][:PICTURED]
    sources, device = bench.aligner.version.sources, bench.aligner.model.predictor.device
    if not (bodies and sources.text and sources.picture):
        return
    text, picture = TextEmbedder(sources.text, device), PictureEmbedder(sources.picture, device)

    def embed(body: Body) -> None:
        text.embed([body["text"]], cache=False)
        picture.embed([b64decode(body["image"])], cache=False)

    yield (
        "Embedding a text and a picture, without HTTP",
        f"median {median_ms(embed, bodies):.1f} ms",
    )
    alone = bench.wrk("/encode", bodies)
    yield "`/encode` with the same", f"median {alone.median:.1f} ms, {alone.rate:.1f} a second"
    with ThreadPoolExecutor() as pool:
        together = pool.submit(bench.wrk, "/encode", bodies, CONNECTIONS)
        align = bench.wrk("/align", queries, pause_ms=5)
    yield f"The same from {CONNECTIONS} connections", f"{together.result().rate:.1f} a second"
    yield "`/align` meanwhile, every 5 ms", f"99th percentile {align.p99:.1f} ms"


def others(bench: Bench, ids: Sequence[str], bodies: Sequence[Body]) -> Rows:
    rights = bench.aligner.version.graphs[Side.RIGHT].entities["id"].head(MAX_IDS).to_list()
    best = bench.aligner.links(top=1).select("left_id", "right_id").rows()
    pairs = list(islice(cycle(best), 9_000))
    pairs += zip(islice(cycle(ids), 1_000), cycle(rights))  # wrong pairs, which rank slowly
    labels = [bench.aligner.label(id, Side.RIGHT) or id for id in rights[:20]]
    post, get, client = bench.post, bench.get, bench.service.client
    calls: dict[str, tuple[Callable[[Any], object], Sequence[Any]]] = {
        "`/evaluate`, 10,000 pairs, a tenth of them wrong": (
            lambda p: post("/evaluate", {"pairs": p}),
            [pairs] * 3,
        ),
        "`/search`": (lambda label: get("/search", q=label[:100]), labels),
        "An unknown id, with suggestions": (
            lambda id: client.post("/align", json={"id": f"{id}?"}),
            ids[:20],
        ),
        "`/reconcile`, one query": (
            lambda label: get("/reconcile", queries=json.dumps({"q": {"query": label}})),
            labels,
        ),
        "The review page's queue": (lambda _: get("/queue"), range(3)),
        "The review page's overview": (lambda _: get("/review/overview"), range(3)),
        "`GET /entities`": (lambda id: get("/entities", id=id, graph="left"), ids[:20]),
        "`POST /entities`": (
            lambda row: post("/entities", bodies[row] | {"id": f"new-{row}"}),
            range(20),
        ),
        "`POST /decisions`": (
            lambda p: post("/decisions", {"left": p[0], "right": p[1], "verdict": "different"}),
            pairs[:20],
        ),
    }
    for name, (call, inputs) in calls.items():
        yield name, f"median {median_ms(call, inputs):.1f} ms"


def measure(bundle: Path, seconds: int) -> Rows:
    limit_cores(1)  # as in the service
    aligner = Aligner.open(bundle)
    ids = aligner.version.graphs[Side.LEFT].entities.filter("alignable")["id"].to_list()
    ids = random.Random(0).sample(ids, min(len(ids), MAX_IDS))
    queries = [{"id": id, "graph": "left"} for id in ids]
    records = [aligner.record(id, Side.LEFT) for id in ids[:DESCRIBED]]
    started = time.perf_counter()
    with running(bundle) as service:
        yield "Start to ready", f"{time.perf_counter() - started:.1f} s"
        bench = Bench(service, aligner, seconds)
        yield from lookups(bench, queries)
        bodies = described(bench, records)
        yield (
            "`/encode` with neighbours and values",
            f"median {bench.wrk('/encode', bodies).median:.1f} ms",
        )
        yield from pictured(bench, ids[:DESCRIBED], records, queries)
        yield from others(bench, ids, bodies)
        yield "The worker's own memory, without mapped files", f"{service.memory():,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seconds", type=int, default=10, help="for each run of wrk")
    args = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not on the PATH")
    print("| Request | Measured |\n|---|---|")
    with TemporaryDirectory() as folder:
        skipped = shutil.ignore_patterns("journal.*")
        copy = shutil.copytree(args.bundle, Path(folder, "bundle"), ignore=skipped)
        for name, figure in measure(copy, args.seconds):
            print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
