import json
import sqlite3
from base64 import b64encode

import numpy as np
import pytest
from fastapi import HTTPException

from moalign.app.service.middleware.lookups import ROUTE
from moalign.app.service.runtime import current_aligner
from moalign.app.service.schemas import MAX_PICTURE_BYTES, Description
from moalign.model.graph.sides import Side


@pytest.fixture(scope="module")
def picture(sample_folder):
    return b64encode(min((sample_folder / "left").rglob("*.png")).read_bytes()).decode()


@pytest.fixture(scope="module")
def link(client, gold_links):
    """The true pair that the model is surest of."""
    results = client.post("/align/batch", json={"ids": [left for left, _ in gold_links]}).json()[
        "results"
    ]
    found = [r for r in results if (r["id"], r["match"]) in gold_links]
    best = max(found, key=lambda result: result["candidates"][0]["probability"])
    return best["id"], best["match"]


def described(client, id):
    entity = client.get("/entities", params={"id": id}).json()
    neighbors = [
        {name: edge[name] for name in ("id", "relation", "direction")}
        for edge in entity["neighbors"]
    ]
    return {name: entity[name] for name in ("graph", "attributes", "type")} | {
        "neighbors": neighbors
    }


def test_align_answers_in_both_directions_with_evidence(client, link):
    for id, partner in link, link[::-1]:
        reply = client.post("/align", json={"id": id, "top_k": 2, "explain": True}).json()
        best, _ = reply["candidates"]
        assert reply["match"] == best["id"] == partner
        assert set(best) == {"id", "label", "probability", "similarity", "linked_to", "evidence"}
        assert best["evidence"][0]["description"]


def test_an_unknown_id_is_a_404_with_suggestions(client):
    reply = client.post("/align", json={"id": "l123"})
    assert (reply.status_code, reply.json()["suggestions"][0]) == (404, "L123")


def test_unknown_ids_in_a_batch_fail_alone(client):
    ids = ["L1", *(f"L{n}?" for n in range(100, 119)), "", "R1"]
    results = client.post("/align/batch", json={"ids": ids}).json()["results"]
    assert [result["id"] for result in results] == ids
    assert ["error" in result for result in results] == [False, *[True] * 20, False]
    assert results[1]["error"]["suggestions"][0] == "L100"


def test_any_one_kind_of_content_is_enough(client, picture):
    bodies = [
        {"text": "green gadget"},
        {"neighbors": [{"id": "L1"}]},
        {"attributes": {"mass_kg": 4.5}},
        {"type": "Gadget"},
        {"image": picture},
        {"image": [f"data:image/png;base64,{picture}"]},
        {"image": picture.replace("+", "-").replace("/", "_").rstrip("=")},
        {"graph": "right", "text": "green gadget"},
    ]
    together = client.post("/encode/batch", json={"entities": bodies}).json()["results"]
    for body, batched in zip(bodies, together, strict=True):
        alone = client.post("/encode", json=body).json()
        assert alone["entity_embedding"] == pytest.approx(batched["entity_embedding"], abs=1e-3)
        assert alone["candidates"][0]["id"][0] == ("L" if "graph" in body else "R")


def test_an_unlinked_entitys_own_data_gives_its_stored_vectors(client, sample_folder):
    aligner = client.app.state.runtime.aligner
    names, stored = aligner.embeddings(Side.LEFT)
    for id in aligner.unmatched(Side.LEFT)["id"][:5]:
        files = (sample_folder / "left").rglob(f"{id}.png")
        body = described(client, id) | {
            "image": [b64encode(f.read_bytes()).decode() for f in files]
        }
        reply = client.post("/encode", json=body).json()
        entity, context = stored[names["id"].index_of(id)]
        assert (
            min(entity @ reply["entity_embedding"], context @ reply["context_embedding"]) >= 0.999
        )


def test_evaluate_scores_what_align_answers(client, gold_links):
    aligned = client.post("/align/batch", json={"ids": [a for a, _ in gold_links]}).json()[
        "results"
    ]
    found = [(r["candidates"][0]["id"], r["match"]) for r in aligned]
    hits = [[id == b for id in ids] for ids, (_, b) in zip(found, gold_links, strict=True)]
    seed = client.app.state.runtime.aligner.links().filter(source="seed").row(0)[:2]
    reply = client.post("/evaluate", json={"pairs": [*gold_links, seed]}).json()
    assert [reply["hits_at_1"], reply["recall"]] == pytest.approx(np.mean(hits, axis=0))
    assert reply["paper"]["hits_at_1"] >= reply["hits_at_1"]
    assert (reply["count"], reply["seen_in_training"]["count"]) == (len(gold_links), 1)


def test_nulls_and_a_byte_order_mark_change_nothing(client):
    nulls = dict.fromkeys(Description.model_fields) | {"text": "gadget"}
    saved = json.dumps(nulls, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    clean = client.post("/encode", json={"text": "gadget"}).raise_for_status()
    assert client.post("/encode", content=saved).json() == clean.json()


def test_a_misspelt_field_is_answered_with_the_real_ones(client):
    detail = client.post("/encode", json={"neighbours": [{"id": "L1"}]}).json()["detail"]
    assert detail.startswith("neighbours: No such field.")
    assert " neighbors," in detail


def test_what_cannot_be_used_is_listed(client):
    body = {"text": "gadget", "attributes": {"smell": "sweet"}, "neighbors": [{"id": "nobody"}]}
    ignored = client.post("/encode", json=body).json()["ignored"]
    assert {(each["field"], each["value"]) for each in ignored} == {
        ("attributes", "smell"),
        ("neighbors", "nobody"),
    }


def test_json_values_become_text_that_reads_one_way():
    query = Description.model_validate_json(
        '{"attributes": {"a": [1.234, 7, true, null, "x"], "b": null}}'
    )
    assert query.record().attributes == {"a": ("1.2340", "7", "true", "x"), "b": ()}


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/align", {}, "id"),
        ("/align", {"id": "L1", "topk": 3}, "topk"),
        ("/align", {"id": "L1", "top_k": 0}, "top_k"),
        ("/align", [], "body"),
        ("/align/batch", {"ids": ["L1"] * 1001}, "ids"),
        ("/encode", {}, "body"),
        ("/encode", {"neighbors": [{"id": "L1", "direction": "up"}]}, "neighbors.0.direction"),
        ("/encode", {"image": "http://localhost/picture.png"}, "image"),
        ("/encode", {"image": b64encode(b"no picture").decode()}, "image"),
        ("/encode", {"attributes": {"name": {"nested": 1}}}, "attributes.name.0"),
        ("/encode/batch", {"entities": [{"text": "a"}, {"image": "AAAA"}]}, "entities.1.image"),
        ("/encode/batch", {"entities": [{"text": "a"}] * 257}, "entities"),
        ("/evaluate", {"pairs": [["L1"]]}, "pairs.0.1"),
        ("/entities", {"id": "", "text": "a"}, "id"),
        ("/entities", {"id": " ", "text": "a"}, "id"),
        ("/decisions", {"left": "L1", "right": "R1", "verdict": "maybe"}, "verdict"),
    ],
)
def test_a_bad_body_is_a_422_that_names_the_field(client, path, body, field):
    reply = client.post(path, json=body)
    assert (reply.status_code, reply.json()["field"]) == (422, field)


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff", b'{"text": "\\ud800"}', b'{"image_vector": [NaN]}', b"[" * 100_000],
    ids=["empty", "not UTF-8", "half a character", "not a number", "deep"],
)
def test_broken_json_is_a_422(client, content):
    assert client.post("/encode", content=content).status_code == 422


def test_an_oversized_picture_is_refused_by_its_length(client):
    reply = client.post("/encode", json={"image": "?" * (MAX_PICTURE_BYTES * 4 // 3 + 4)})
    assert reply.json()["detail"] == "image: A picture may hold 16,777,216 bytes at most."


def test_an_entity_and_a_decision_come_and_go(start, link):
    client, (left, right), id = start(), link, "a/b c#é?&<script>"
    body = described(client, left)
    assert client.delete("/entities", params={"id": left}).status_code == 204
    assert client.get("/entities", params={"id": left}).status_code == 404
    assert client.post("/entities", json=body | {"id": id}).json()["match"] == right
    assert described(client, id) == body

    pair = {"left": id, "right": right}
    decision = client.post("/decisions", json=pair | {"verdict": "different"}).json()
    assert client.get("/decisions").json()["results"] == [decision]
    assert client.post("/align", json={"id": right}).json()["match"] != id
    assert [client.delete("/decisions", params=pair).status_code for _ in range(2)] == [204, 404]
    assert client.post("/align", json={"id": right}).json()["match"] == id


def test_a_full_disk_is_a_507_and_reading_goes_on(start, monkeypatch):
    def cramped(*args, connect=sqlite3.connect, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 2")
        return database

    client = start()
    monkeypatch.setattr(sqlite3, "connect", cramped)
    reply = client.post("/entities", json={"id": "big", "text": "word " * 10_000})
    assert (reply.status_code, "is full" in reply.json()["detail"]) == (507, True)
    assert [client.post("/align", json={"id": id}).status_code for id in ("L1", "big")] == [
        200,
        404,
    ]


def test_pairs_are_a_sample_unless_they_are_said_to_be_complete(client, gold_links):
    links = client.app.state.runtime.aligner.links().filter(source="model")
    pairs = [pair for pair in links.select("left_id", "right_id").rows() if pair in gold_links][:3]
    sample, whole = (
        client.post("/evaluate", json={"pairs": pairs, **more}).json()
        for more in ({}, {"complete": True})
    )
    assert (sample["precision"], sample["f1"]) == (1, 1)
    assert whole["precision"] == sample["complete"]["precision"] == pytest.approx(3 / links.height)


def test_encode_puts_its_match_first_and_can_leave_the_vectors_out(client):
    whole, short = (
        client.post("/encode", json={"text": "gadget", "embeddings": wanted}).json()
        for wanted in (True, False)
    )
    assert (next(iter(whole)), len(whole["entity_embedding"])) == ("match", 128)
    assert short == whole | {"entity_embedding": None, "context_embedding": None}


def test_the_route_that_has_a_shorter_way_depends_on_the_aligner_alone(client):
    assert [each.call for each in ROUTE.dependant.dependencies] == [current_aligner]
    assert not client.app.router.dependencies


def test_a_route_with_a_body_runs_its_dependencies(start):
    def refuse():
        raise HTTPException(418)

    client = start()
    client.app.dependency_overrides[current_aligner] = refuse
    assert client.post("/encode", json={"text": "gadget"}).status_code == 418
