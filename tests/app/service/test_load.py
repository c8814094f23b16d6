"""Limits, overload and batching."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from moalign.app.service.routes.alignment import batcher

DECISION = {"left": "L1", "right": "R1", "verdict": "different"}
GONE = {"type": "http.disconnect"}


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("content", [b" " * 101, iter([b" " * 60] * 2)], ids=["stated", "chunked"])
def test_an_oversized_body_is_refused_unparsed(start, content):
    reply = start(max_body=100).post("/encode", content=content)
    assert (reply.status_code, "100 bytes at most" in reply.json()["detail"]) == (413, True)


def test_while_the_model_is_busy_requests_gather_then_overflow_and_lookups_go_on(
    start, monkeypatch
):
    client, release, batches = start(queue=4), Event(), []
    aligner = client.app.state.runtime.aligner

    def slowly(side, records, place=aligner.place):
        batches.extend([len(records)] if records else [])
        assert release.wait(30)
        return place(side, records)

    monkeypatch.setattr(aligner, "place", slowly)
    bodies = [
        {"text": "first"},
        {"text": "a", "top_k": 1},
        {"image": "AAAA"},
        {"text": "b", "top_k": 2},
    ]
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(client.post, "/encode", json=bodies[0])]
        wait_for(lambda: batches)
        waiting += [pool.submit(client.post, "/encode", json=body) for body in bodies[1:]]
        wait_for(lambda: len(batcher._waiting) == 3)
        refused = client.post("/encode", json=bodies[0])
        lookups = client.post("/align", json={"id": "L1"}), client.get("/healthz")
        release.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert [reply.status_code for reply in lookups] == [200, 200]
    assert batches == [1, 3]
    assert [len(reply.result().json().get("candidates", ())) for reply in waiting] == [5, 1, 0, 2]
    assert client.post("/encode", json=bodies[0]).status_code == 200


def test_a_body_that_stops_coming_loses_its_place(client, monkeypatch):
    async def stalling():
        yield b'{"id":'
        await asyncio.Event().wait()

    async def post():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as slow:
            return await slow.post("/align", content=stalling())

    monkeypatch.setattr("moalign.app.service.middleware.admission.BODY_SECONDS", 0.01)
    assert asyncio.run(post()).status_code == 408


def test_slow_senders_keep_nobody_out_and_run_out_of_time(start, monkeypatch):
    async def dripping():
        while True:
            yield b" "
            await asyncio.sleep(0.05)

    async def post(app):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            slow = asyncio.gather(*(client.post("/encode", content=dripping()) for _ in range(5)))
            await asyncio.sleep(0.2)
            written = await client.post("/decisions", json=DECISION)
            return [reply.status_code for reply in (written, *await slow)]

    monkeypatch.setattr("moalign.app.service.middleware.admission.BODY_SECONDS", 1)
    assert asyncio.run(post(start(queue=2).app)) == [200] + [408] * 5


def test_a_write_passes_questions_and_those_whose_callers_hung_up_are_dropped(start, monkeypatch):
    client, release, begun = start(), Event(), []
    aligner = client.app.state.runtime.aligner
    monkeypatch.setattr(aligner, "evaluate", lambda *_: (begun.append(1), release.wait(30)))

    async def hang_up():
        messages = [{"type": "http.request", "body": b'{"pairs": [["L1", "R1"]]}'}]

        async def receive():
            return messages.pop() if messages else await asyncio.sleep(0.5, GONE)

        scope = {"type": "http", "method": "POST", "path": "/evaluate", "root_path": ""}
        scope |= {"query_string": b"", "headers": [(b"host", b"localhost")]}
        await client.app(scope, receive, None)

    async def many():
        await asyncio.gather(*(hang_up() for _ in range(20)))

    asyncio.run(many())
    assert client.post("/decisions", json=DECISION).status_code == 200
    release.set()
    assert client.get("/search", params={"q": "a"}).status_code == 200
    assert len(begun) == 4  # as many as there are threads
