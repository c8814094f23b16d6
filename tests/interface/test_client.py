import socket
import threading

import pytest
import uvicorn
from polars.testing import assert_frame_equal

import moalign
from moalign.app.service.factory import create_app
from moalign.app.service.settings import ServiceSettings

KEY = "a-key-for-tests"


@pytest.fixture(scope="module")
def served(linked, tmp_path_factory):
    """A real server's address, and its bundle opened here."""
    bundle = tmp_path_factory.mktemp("served")
    moalign.Result(linked._aligner.model, None, "polars").save(bundle)
    app = create_app(bundle, ServiceSettings(api_key=KEY))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", moalign.open(bundle)
        server.should_exit = True
        thread.join()


def test_it_answers_as_the_result_does(served, frames):
    url, result = served
    row, pair = frames[0].dropna(subset="image").iloc[0], result.links().row(0)[:2]

    with moalign.Client(url, KEY) as client:
        assert client.summary == result.summary
        assert client.align(5, "left") == result.align(5, "left")
        assert client.evaluate([pair]) == result.evaluate([pair])
        assert client.encode(row).entity_embedding == pytest.approx(
            result.encode(row).entity_embedding, abs=1e-4
        )
        assert_frame_equal(client.joined(), result.joined(), check_dtypes=False, abs_tol=1e-6)
        client.decide(*pair, "different")
        assert result.align(pair[0], "left").match != str(pair[1])
        client.undo(*pair)
        assert client.links().height == result.links().height


def test_batches_beyond_the_services_limits_are_split(served, frames):
    ids, names = [*range(120)] * 20, [*frames[0]["name"][:3]] * 100

    with moalign.Client(served[0], KEY) as client:
        assert [each.id for each in client.align_many(ids, "left", top_k=1)] == [*map(str, ids)]
        best = [each.candidates[0].id for each in client.encode_many(names)]

    assert best == best[:3] * 100


def test_failures_are_exceptions(served):
    with moalign.Client(served[0], KEY) as client:
        with pytest.raises(moalign.NotFoundError, match="Did you mean") as caught:
            client.align_many([1, "1190"], "left")
        with pytest.raises(moalign.InputError, match="top_k"):
            client.align(1, "left", top_k=0)
    assert "119" in caught.value.suggestions
    with (
        moalign.Client(served[0]) as client,
        pytest.raises(moalign.ServiceError, match="`api_key`"),
    ):
        client.links()
