import re

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance


def test_the_docs_page_loads_only_what_the_service_serves(client):
    urls = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(urls) == 3
    assert all(url.startswith("/docs/") and client.get(url).is_success for url in urls)


def test_every_example_runs_as_it_stands_and_leaves_no_trace(client):
    before, statuses = (
        client.post("/align/batch", json={"ids": [f"L{n}" for n in range(300)]}).json(),
        {},
    )
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {"application/json": {}})
            if "application/json" in body and path != "/decisions/revert":  # it needs a revision
                params = {
                    p["name"]: p["example"]
                    for p in operation.get("parameters", [])
                    if "example" in p
                }
                reply = client.request(
                    method, path, params=params, json=body["application/json"].get("example")
                )
                statuses[method, path] = reply.status_code
    assert len(statuses) >= 15
    assert {name: status for name, status in statuses.items() if status not in (200, 204)} == {}
    assert client.post("/align/batch", json={"ids": [f"L{n}" for n in range(300)]}).json() == before


def test_with_a_key_the_open_document_quotes_no_data(start):
    document = start(api_key="secret").get("/openapi.json")
    assert document.json()["security"] == [{"key": []}]
    assert not re.search(r'"[LR]\d+"', document.text)


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_no_generated_request_gives_a_500_or_an_undocumented_reply(start, mode):
    client = start()
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    tried = set()

    @settings(
        max_examples=8,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    def check(case):
        request = case.as_transport_kwargs(base_url=str(client.base_url))
        content = request.pop("data", None)
        request["data" if isinstance(content, dict) else "content"] = content
        request.pop("cookies", None)
        case.validate_response(
            client.request(**request), checks=[not_a_server_error, response_schema_conformance]
        )
        tried.add(case.operation.label)

    for operation in (result.ok() for result in schema.get_all_operations()):
        if operation.body or operation.query:
            given(operation.as_strategy(generation_mode=mode))(check)()
    assert {"POST /encode", "POST /entities", "DELETE /decisions"} <= tried


def example(client, path):
    operation = client.get("/openapi.json").json()["paths"][path]["post"]
    return operation["requestBody"]["content"]["application/json"]["example"]


def test_the_described_entity_of_the_example_finds_its_match(client):
    assert client.post("/encode", json=example(client, "/encode")).json()["match"]


def test_the_example_of_a_decision_overrides_no_verdict(start):
    client = start()
    shown = example(client, "/decisions")
    pair = {"left": shown["left"], "right": shown["right"]}
    client.post("/decisions", json=pair | {"verdict": "different"}).raise_for_status()
    assert client.post("/decisions", json=shown).status_code == 409
    assert example(client, "/decisions")["left"] != shown["left"]
