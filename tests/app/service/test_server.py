"""The service as real processes."""

import json
import re
import socket
import subprocess
import sys
import time
from dataclasses import replace

import httpx
import pytest

from benchmarks.process import MOALIGN, running
from benchmarks.soak import kills, mixed, swaps
from moalign.app.service.server import serve
from moalign.index.errors import MoAlignError
from moalign.model.inference.saving import save
from moalign.model.live.model import Model


def test_a_public_address_without_a_key_is_refused_before_it_is_bound(bundle, monkeypatch):
    monkeypatch.setattr("moalign.app.service.server.bound", pytest.fail)
    with pytest.raises(MoAlignError, match="needs a key"):
        serve(bundle, host="0.0.0.0")


def test_a_port_in_use_is_named(bundle):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(MoAlignError, match=f"port {port}: Address already in use"):
            serve(bundle, port=port)


@pytest.mark.parametrize(
    ("file", "content", "workers", "cause"),
    [
        ("*.npy", "cut short", "1", "is damaged"),
        ("manifest.json", '{"format_version": 99}', "2", "Upgrade MoAlign"),
    ],
)
def test_a_bad_bundle_stops_start_up_with_one_line(bundle, file, content, workers, cause):
    next(bundle.rglob(file)).write_text(content)
    command = [MOALIGN, "serve", bundle, "--port", "0", "--workers", workers]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    (line,) = ended.stderr.splitlines()
    assert (ended.returncode, cause in line) == (1, True)


def test_kill_9_loses_no_acknowledged_write(bundle):
    result = kills(bundle, rounds=1)
    assert (result["lost"], result["acknowledged"] >= 2) == (0, True)


def test_swaps_under_load_fail_no_request_and_mix_no_versions(bundle, tmp_path):
    predictor = Model.open(bundle, device="cpu").predictor
    version = predictor.version
    ranking = replace(version.ranking, probability=version.ranking.probability * 0.99)
    save(replace(predictor, version=replace(version, ranking=ranking)), tmp_path)
    result = swaps(bundle, tmp_path, rounds=2)
    assert result["passed"], result


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")
def test_mixed_reads_and_writes_give_no_error(bundle):
    assert set(mixed(bundle, seconds=2)["statuses"]) - {204, 404} == {200}


def test_workers_share_writes_and_metrics_and_drain_on_sigterm(bundle):
    with running(bundle, workers=2) as service:
        client, fresh = service.client, {"Connection": "close"}
        for turn in range(20):
            client.post("/entities", json={"id": "new", "text": f"name {turn}"}, headers=fresh)
            assert (
                client.post("/align", json={"id": "new"}, headers=fresh).json()["label"]
                == f"name {turn}"
            )
        counted = re.search(
            r'_count{method="POST",route="/entities",status="200"} (\S+)',
            client.get("/metrics").text,
        )
        assert float(counted[1]) == 20

        def interrupted():
            body = json.dumps({"id": "last", "text": "half sent at SIGTERM"}).encode()
            yield body[:5]
            service.process.terminate()
            time.sleep(1.5)
            yield body[5:]

        assert client.post("/entities", content=interrupted()).json()["id"] == "last"
        assert service.process.wait(60) == 0
        with pytest.raises(httpx.ConnectError):
            client.get("/healthz")
