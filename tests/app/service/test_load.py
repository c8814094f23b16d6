"""Limits, overload and batching."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from moalign.app.service.routes.alignment import batcher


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

    monkeypatch.setattr("moalign.app.service.middleware.admission.STALL_SECONDS", 0.01)
    assert asyncio.run(post()).status_code == 408
