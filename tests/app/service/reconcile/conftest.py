"""The sample with awkward ids, titles and a type, behind the real app."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

from moalign.app.service.factory import create_app
from moalign.model.evaluation.synthetic import generate
from moalign.model.inference.saving import save
from moalign.model.training.trainer import train

TITLES = {
    "R154": "Côte d'Émeraude",
    "R110": "Atlas: The Northern Routes",
    "R30": "Twin Lantern",
    "R44": "Twin Lantern",
}


def as_path(*columns):
    return [pl.format("catalogue/{}", column).alias(column) for column in columns]


@pytest.fixture(scope="session")
def awkward_bundle(tmp_path_factory, quick_settings):
    sample = generate(300)
    right = sample.entities[1].with_columns(
        *as_path("id"),
        title=pl.col("id").replace_strict(TITLES, default=pl.col("title")),
        type=pl.col("type").replace("Place", "<b>Place</b>"),
    )
    edges = sample.edges[1].with_columns(as_path("head", "tail"))
    sample = replace(sample, entities=(sample.entities[0], right), edges=(sample.edges[0], edges))
    graphs = sample.graphs()
    seeds = sample.seeds.with_columns(as_path("right"))
    numbers = np.stack([graph.numbers(ids) for graph, ids in zip(graphs, seeds, strict=True)], 1)
    folder = tmp_path_factory.mktemp("awkward")
    save(train(graphs, numbers, quick_settings, device="cpu"), folder)
    return folder


@pytest.fixture(scope="session")
def client(awkward_bundle):
    with TestClient(create_app(awkward_bundle), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def ask(client):
    """Posts one query as OpenRefine does, and gives the reply."""
    return lambda query, path="/reconcile": client.post(
        path, data={"queries": json.dumps({"q0": query})}
    )
