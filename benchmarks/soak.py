"""Puts a real service through kills, swaps, mixed load and a full disk, on synthetic graphs.

    python -m benchmarks.soak [kills] [swaps] [mixed] [disk --small-disk FOLDER]

Each trial prints what it counted, and the exit status is 1 if any of them failed.
"""

import argparse
import itertools
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import httpx
import numpy as np

from benchmarks.process import PATIENCE, running
from moalign.index.bundle import read_version, write_version
from moalign.model.evaluation.synthetic import generate
from moalign.model.inference.saving import save
from moalign.model.settings import Settings
from moalign.model.training.trainer import train

ENTITIES = 300
PAUSE = 0.05  # seconds between one client's requests
MAX_GROWTH = 10  # megabytes over the second half of the mixed trial, whose data does not grow

Result = dict[str, Any]


def trained(bundle: Path, seed_share: float) -> Path:
    sample = generate(ENTITIES, seed_share=seed_share)
    graphs = sample.graphs()
    columns = [graph.numbers(ids) for graph, ids in zip(graphs, sample.seeds, strict=True)]
    settings = Settings.of("default", {"text_model": "none", "picture_model": "patches"})
    save(train(graphs, np.stack(columns, axis=1), settings, device="cpu"), bundle)
    return bundle


@contextmanager
def clients(
    count: int, step: Callable[[random.Random], None], pause: float = PAUSE
) -> Iterator[None]:
    """Threads that repeat a step for as long as the block runs."""
    done = Event()

    def repeat(seed: int) -> None:
        rng = random.Random(seed)
        while not done.wait(pause):
            step(rng)

    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(repeat, seed) for seed in range(count)]
        try:
            yield
        finally:
            done.set()
    for future in futures:
        future.result()


def kills(bundle: Path, rounds: int = 50) -> Result:
    """kill -9 amid writes. In the end, every acknowledged one must be there."""
    serial, pause = itertools.count(), random.Random(0)
    added: list[str] = []
    decided: list[str] = []

    def write(rng: random.Random) -> None:
        id = f"new-{next(serial)}"
        with suppress(httpx.TransportError):
            service.client.post("/entities", json={"id": id, "text": id}).raise_for_status()
            added.append(id)
            decision = {"left": id, "right": "R0", "verdict": "different"}
            service.client.post("/decisions", json=decision).raise_for_status()
            decided.append(id)

    for _ in range(rounds):
        with running(bundle) as service, clients(3, write, pause=0):
            before, deadline = len(decided), time.monotonic() + PATIENCE
            while len(decided) == before and time.monotonic() < deadline:
                time.sleep(0.01)
            time.sleep(pause.uniform(0, 0.2))
            service.kill()

    with running(bundle) as service:
        get = service.client.get
        pages = (
            get("/decisions", params={"offset": n, "limit": 1000})
            for n in range(0, len(added), 1000)
        )
        kept = {decision["left"] for page in pages for decision in page.json()["results"]}
        lost = sum(not get("/entities", params={"id": id}).is_success for id in added)
        lost += len(set(decided) - kept)
    writes = len(added) + len(decided)
    return {
        "passed": writes >= rounds and not lost,
        "kills": rounds,
        "acknowledged": writes,
        "lost": lost,
    }


def swaps(bundle: Path, other: Path, rounds: int = 10) -> Result:
    """Two training runs take turns. Every reply must be wholly that of one of them."""
    runs = [read_version(bundle), read_version(other)]
    ids = [f"L{n}" for n in range(40)]
    statuses: Counter[int] = Counter()
    answers: set[str] = set()
    torn: list[httpx.Response] = []

    def ask(rng: random.Random) -> None:
        reply = service.client.post("/align/batch", json={"ids": ids})
        encoded = service.client.post("/encode", json={"neighbors": [{"id": rng.choice(ids)}]})
        statuses.update([reply.status_code, encoded.status_code])
        results = reply.json().get("results", [])
        answers.add(repr([result["candidates"] for result in results]))
        if len({result["version"] for result in results}) != 1:
            torn.append(reply)

    swapped = 0
    with running(bundle, poll_seconds=0.1) as service, clients(3, ask):
        for turn in range(1, rounds + 1):
            time.sleep(0.5)
            version, deadline = write_version(bundle, runs[turn % 2]), time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                if service.client.get("/readyz").json()["version"] == version:
                    swapped += 1
                    break
                time.sleep(0.1)
        time.sleep(0.5)
    passed = swapped == rounds and set(statuses) == {200} and len(answers) == 2 and not torn
    return {
        "passed": passed,
        "swaps": swapped,
        "statuses": dict(statuses),
        "distinct answers": len(answers),
    }


def mixed(bundle: Path, seconds: float = 300) -> Result:
    """Reads and writes over a fixed pool of ids, so that the data soon stops growing."""
    statuses: Counter[int] = Counter()

    def act(rng: random.Random) -> None:
        graph, own = rng.choice([("left", "L"), ("right", "R")])
        known, new = f"{own}{rng.randrange(ENTITIES)}", f"new-{rng.randrange(50)}"
        pair = {"left": f"L{rng.randrange(20)}", "right": f"R{rng.randrange(5)}"}
        label = service.client.post("/align", json={"id": known}).json().get("label")
        entity = {"graph": graph, "text": label, "neighbors": [{"id": known}]}
        requests: list[tuple[str, str, dict[str, Any]]] = [
            ("POST", "/align", {"id": rng.choice([known, new]), "graph": graph, "explain": True}),
            ("POST", "/encode", entity),
            ("POST", "/evaluate", {"pairs": [list(pair.values())]}),
            ("GET", "/search", {"q": label or known}),
            ("POST", "/entities", {"id": new} | entity),
            ("DELETE", "/entities", {"id": new, "graph": graph}),
            ("POST", "/decisions", {"verdict": rng.choice(["same", "different"])} | pair),
            ("DELETE", "/decisions", pair),
        ]
        method, path, values = rng.choice(requests)
        part: dict[str, Any] = {"json" if method == "POST" else "params": values}
        statuses[service.client.request(method, path, **part).status_code] += 1

    memory = []
    with running(bundle) as service, clients(3, act):
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(round(service.memory()))
    passed = set(statuses) <= {200, 204, 404} and memory[-1] - memory[4] <= MAX_GROWTH
    return {"passed": passed, "statuses": dict(statuses), "megabytes": memory}


def disk(bundle: Path, small_disk: Path) -> Result:
    """Fill the disk under the bundle, restart on it, then make room."""

    def add(number: int) -> httpx.Response:
        return service.client.post("/entities", json={"id": f"new-{number}", "text": "word " * 500})

    with TemporaryDirectory(dir=small_disk) as folder:
        bundle, ballast = shutil.copytree(bundle, Path(folder, "bundle")), Path(folder, "ballast")
        ballast.write_bytes(bytes(shutil.disk_usage(folder).free - 100_000))
        with running(bundle) as service:
            saved, refusal = next((n, r) for n in itertools.count() if not (r := add(n)).is_success)
            with suppress(OSError), ballast.open("ab", buffering=0) as file:
                while file.write(bytes(512)):
                    pass
        with running(bundle) as service:
            ids = [f"new-{number}" for number in range(saved + 1)]
            results = service.client.post("/align/batch", json={"ids": ids}).json()["results"]
            ballast.unlink()
            recovered = add(saved).is_success
    kept = sum("error" not in result for result in results)
    passed = refusal.status_code == 507 and kept == saved > 0 and recovered
    return {"passed": passed, "saved": saved, "kept": kept, "refusal": refusal.json()["detail"]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("trials", nargs="*", default=["kills", "swaps", "mixed"])
    parser.add_argument(
        "--small-disk", type=Path, help="a file system of about 32 MB, to be filled"
    )
    args = parser.parse_args()
    if "disk" in args.trials and not (
        args.small_disk and shutil.disk_usage(args.small_disk).total < 2**28
    ):
        parser.error("the disk trial fills --small-disk, which must be smaller than 256 MB")
    with TemporaryDirectory() as folder:
        first = trained(Path(folder, "first"), 0.3)
        trials: dict[str, Callable[[Path], Result]] = {
            "kills": kills,
            "swaps": lambda bundle: swaps(bundle, trained(Path(folder, "second"), 0.5)),
            "mixed": mixed,
            "disk": lambda bundle: disk(bundle, args.small_disk),
        }
        if unknown := set(args.trials) - set(trials):
            parser.error(f"no such trial: {', '.join(unknown)}")
        passed = True
        for name in args.trials:
            result = trials[name](shutil.copytree(first, Path(folder, name)))
            print(name, result, flush=True)
            passed &= result["passed"]
    sys.exit(not passed)


if __name__ == "__main__":
    main()
