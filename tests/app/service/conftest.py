from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from moalign.app.service.factory import create_app
from moalign.app.service.settings import ServiceSettings


@pytest.fixture(scope="module")
def start(copy_bundle):
    """Gives a client of a new application, by default on its own copy of the sample's bundle."""
    with ExitStack() as stack:

        def started(bundle=None, **settings):
            app = create_app(bundle or copy_bundle(), ServiceSettings(device="cpu", **settings))
            return stack.enter_context(TestClient(app, base_url="http://localhost:8000"))

        yield started


@pytest.fixture(scope="module")
def client(start):
    return start()
