import logging

import pytest
from fastapi.routing import iter_route_contexts

from moalign.app.service.settings import ServiceSettings
from moalign.model.errors import InputError

KEY, READ_KEY = "the-api-key", "the-read-key"
WITH_KEY = {"Authorization": f"Bearer {KEY}"}
OPENREFINE = "http://127.0.0.1:3333"
ALIGN = {"id": "L1"}


@pytest.fixture(scope="module")
def locked(start):
    return start(
        api_key=f"{KEY}\r",
        read_key=READ_KEY,
        allowed_hosts="Align.test:8443",
        origins="https://app.test/",
    )


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "align.test"])
def test_any_address_but_loopback_needs_a_key(host, monkeypatch):
    monkeypatch.setenv("MOALIGN_API_KEY", "")
    with pytest.raises(InputError, match="Set MOALIGN_API_KEY"):
        ServiceSettings.of(host=host)
    monkeypatch.setenv("MOALIGN_API_KEY", KEY)
    assert KEY not in repr(ServiceSettings.of(host=host))


def test_settings_come_from_options_then_variables_then_defaults(monkeypatch):
    monkeypatch.setenv("MOALIGN_PORT", "1")
    monkeypatch.setenv("MOALIGN_WORKERS", "3")
    monkeypatch.setenv("MOALIGN_ORIGINS", "https://a.test, https://b.test")
    settings = ServiceSettings.of(port=2, workers=None)
    assert (settings.host, settings.port, settings.workers) == ("127.0.0.1", 2, 3)
    assert settings.origins == ("https://a.test", "https://b.test")
    monkeypatch.setenv("MOALIGN_QUEUE", "many")
    with pytest.raises(InputError, match="MOALIGN_QUEUE"):
        ServiceSettings.of()


@pytest.mark.parametrize("read_key", [KEY, "a/b"])
def test_the_read_key_must_be_fit_for_a_url(read_key):
    with pytest.raises(InputError, match="READ_KEY goes in URLs"):
        ServiceSettings.of(api_key=KEY, read_key=read_key)


def test_only_routes_without_data_are_open(locked):
    routes = [(m, r.path) for r in iter_route_contexts(locked.app.routes) for m in r.methods or ()]
    assert ("DELETE", "/entities") in routes
    unguarded = {path for method, path in routes if locked.request(method, path).status_code != 401}
    assert unguarded == {"/", "/static/{name}", "/docs", "/openapi.json", "/healthz", "/readyz"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (WITH_KEY, 200),
        ({"X-API-Key": KEY}, 200),
        ({"Authorization": f"Bearer {KEY}x"}, 401),
        ({"Authorization": f"Bearer {READ_KEY}"}, 401),
        ({"X-API-Key": b"\xe9"}, 401),
    ],
)
def test_only_the_api_key_opens_the_api(locked, headers, status):
    assert locked.post("/align", json=ALIGN, headers=headers).status_code == status


def test_the_read_key_opens_reconcile_and_nothing_else(locked):
    base = f"/reconcile/key/{READ_KEY}"
    assert base in locked.get(base).json()["preview"]["url"]
    assert locked.get(f"{base}/preview", params={"id": "R1"}).status_code == 200
    assert locked.get(f"{base}/%2e%2e/entities", params={"id": "R1"}).status_code == 404
    assert [locked.get(f"/reconcile/key/{key}").status_code for key in ("", "wrong", KEY)] == [
        401
    ] * 3


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Host": "rebound.test:8000", "Origin": "http://rebound.test:8000"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": OPENREFINE}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
    ],
)
def test_another_site_can_neither_read_nor_write(client, headers, status):
    decision = {"left": "L1", "right": "R1", "verdict": "same"}
    assert client.get("/entities", params=ALIGN, headers=headers).status_code == status
    assert client.post("/decisions", json=decision, headers=headers).status_code == status


def test_a_link_from_another_site_still_opens_the_page(client):
    assert client.get(
        "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    ).is_success


def test_openrefine_may_read_reconcile_and_its_errors(locked):
    replies = [
        locked.get(path, headers={"Origin": OPENREFINE})
        for path in (f"/reconcile/key/{READ_KEY}", "/reconcile")
    ]
    assert [(r.status_code, r.headers["access-control-allow-origin"]) for r in replies] == [
        (200, OPENREFINE),
        (401, OPENREFINE),
    ]


def test_named_hosts_and_origins_are_let_in(locked):
    headers = {"Host": "align.test", "Origin": "https://app.test"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert locked.options("/align", headers=headers | asking).status_code == 200
    reply = locked.post("/align", json=ALIGN, headers=headers | WITH_KEY)
    assert reply.headers["access-control-allow-origin"] == "https://app.test"


def test_logs_and_metrics_hold_request_ids_but_no_keys_or_content(
    locked, caplog, capsys, monkeypatch
):
    def fail(text, *_):
        raise KeyError(text)

    monkeypatch.setattr(locked.app.state.runtime.aligner, "search", fail)
    with caplog.at_level(logging.INFO, "moalign"):
        locked.get(f"/reconcile/key/{READ_KEY}/preview?id=R123", headers={"X-Request-ID": "mine-1"})
        locked.get(f"/reconcile/{READ_KEY}")
        locked.post("/encode", json={"text": "confidential"}, headers=WITH_KEY)
        broken = locked.get("/search?q=confidential", headers=WITH_KEY)
    log = "\n".join(record.getMessage() for record in caplog.records if record.name == "moalign")
    log += capsys.readouterr().err
    metrics = locked.get("/metrics", headers=WITH_KEY).text
    assert "request=mine-1 GET /reconcile/preview 200" in log
    assert (
        broken.status_code,
        f"request={broken.headers['x-request-id']} failed. KeyError" in log,
    ) == (500, True)
    assert 'moalign_request_seconds_count{method="POST",route="/encode",status="200"}' in metrics
    assert not [
        secret for secret in (KEY, READ_KEY, "R123", "confidential") if secret in log + metrics
    ]
