from contextlib import closing

import pytest

from moalign.model.live.aligner import Aligner


@pytest.fixture
def aligner(bundle):
    with closing(Aligner.open(bundle, "cpu")) as opened:
        yield opened


@pytest.fixture
def sure(aligner, gold_links):
    """True pairs that the model linked by itself, surest first."""
    links = aligner.links().filter(source="model").sort("probability", "left_id", descending=True)
    return [pair for pair in links.select("left_id", "right_id").rows() if pair in gold_links]


@pytest.fixture
def seed(aligner):
    return aligner.links().filter(source="seed").row(0)[:2]
