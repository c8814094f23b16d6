import polars as pl
import pytest

from moalign.model.evaluation.synthetic import generate


@pytest.fixture(scope="session")
def quick():
    return {"text_model": "none", "picture_model": "patches", "width": 32, "rounds": 3}


@pytest.fixture(scope="session")
def sample():
    return generate(120)


@pytest.fixture(scope="session")
def frames(sample):
    """pandas tables with whole numbers for ids, pictures as bytes, and a column that is skipped."""
    left, right = (
        table.with_columns(pl.col("id").str.slice(1).cast(int), balance=pl.int_range(120) * 0.5)
        for table in sample.entities
    )
    return left.cast({"mass_kg": pl.Float64}).to_pandas(), right.to_pandas()


@pytest.fixture(scope="session")
def numbered():
    """A table of the sample's ids, as those numbers."""
    ids = pl.exclude("relation")
    return lambda table: table.with_columns(ids.str.slice(1).cast(int))


@pytest.fixture(scope="session")
def linked(frames, sample, numbered, quick):
    """To be read only."""
    import moalign

    edges = [numbered(table).to_pandas() for table in sample.edges]
    return moalign.link(
        *frames,
        seeds=numbered(sample.seeds).rows(),
        left_edges=edges[0],
        right_edges=edges[1],
        roles={"balance": "skip"},
        settings=quick,
    )
