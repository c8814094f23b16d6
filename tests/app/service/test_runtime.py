import time
from dataclasses import replace

from moalign.index.bundle import read_version, write_version


def ready_when(client, **expected):
    deadline = time.monotonic() + 60
    while not expected.items() <= (state := client.get("/readyz").json()).items():
        assert client.post("/align", json={"id": "new"}).status_code == 200
        assert time.monotonic() < deadline, state
    return state


def test_a_good_version_is_swapped_in_and_a_bad_one_is_not(start, bundle):
    client, good = start(bundle, poll_seconds=0.02), read_version(bundle)
    client.post("/entities", json={"id": "new", "text": "green gadget"})
    first = client.get("/readyz").json()["version"]

    write_version(bundle, replace(good, arrays={}))
    assert ready_when(client, swap_refused=True)["version"] == first
    second = write_version(bundle, good)
    ready_when(client, version=second, swap_refused=False)
    assert client.post("/align", json={"id": "new"}).json()["version"] == second
    (bundle / "CURRENT").write_text("rubbish")
    assert ready_when(client, swap_refused=True)["version"] == second


def test_a_write_to_one_worker_shows_in_the_next_reply_of_another(start, bundle):
    one, another = start(bundle), start(bundle)
    one.post("/entities", json={"id": "new", "text": "green gadget"})
    another.post("/decisions", json={"left": "new", "right": "R1", "verdict": "same"})
    assert one.post("/align", json={"id": "R1"}).json()["match"] == "new"
    one.delete("/entities", params={"id": "new"})
    assert another.post("/align", json={"id": "new"}).status_code == 404
