from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import faiss
import numpy as np
import pytest

from moalign.index.vectors import EXACT_UP_TO, VectorIndex


def unit_rows(count, width=64, seed=0):
    rows = np.random.default_rng(seed).standard_normal((count, width), dtype=np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def best_rows(queries, vectors, k):
    return np.argsort(-(queries @ vectors.T), axis=1)[:, :k]


def index_of(vectors, device="cpu", effort=None):
    return VectorIndex.build(np.array(vectors), np.arange(len(vectors)), device, effort)


def test_ranks_by_inner_product_and_clips_k():
    index = index_of([[1, 0], [0, 1], [0.6, 0.8]])

    assert index.search(np.array([[0.8, 0.6]]), k=10).tolist() == [[2, 0, 1]]


@pytest.mark.parametrize(
    ("count", "queries", "k", "shape"), [(0, 2, 5, (2, 0)), (3, 0, 2, (0, 2)), (3, 2, 0, (2, 0))]
)
def test_nothing_to_search_gives_empty_results(count, queries, k, shape):
    rows = index_of(unit_rows(count)).search(unit_rows(queries), k)

    assert (rows.shape, rows.dtype) == (shape, np.int64)


@pytest.mark.parametrize(("width", "rough"), [(64, True), (67, False), (512, True), (514, False)])
def test_a_large_index_shortlists_nearly_all_neighbours(width, rough):
    vectors, queries = unit_rows(EXACT_UP_TO + 1, width), unit_rows(100, width, seed=1)
    index = index_of(vectors)

    found = (best_rows(queries, vectors, 16)[:, :, None] == index.search(queries, 64)[:, None]).any(
        2
    )

    assert index.is_rough == rough
    assert found[:, 0].mean() >= 0.98
    assert found.mean() >= 0.85


def test_a_bounded_search_finds_near_twins_in_a_few_of_its_lists():
    vectors = unit_rows(40_000)
    queries = vectors[:200] + 0.3 * unit_rows(200, seed=1)

    rows = index_of(vectors, effort="bounded").search(queries, 1)

    assert np.mean(rows[:, 0] == np.arange(200)) >= 0.98


def test_a_rough_index_can_return_every_row_and_finds_none_for_a_zero_query():
    vectors = unit_rows(100)
    queries = np.stack([np.zeros(64), vectors[7]])

    rows = index_of(vectors, effort="scan").search(queries, 100)

    assert np.sort(rows).tolist() == [[-1] * 100, list(range(100))]


@pytest.mark.parametrize("effort", ["exact", "scan"])
def test_the_same_vectors_give_the_same_file_and_an_exact_one_loads_mapped(tmp_path, effort):
    vectors, queries = unit_rows(2000), unit_rows(20, seed=1)
    built = index_of(vectors, effort=effort)
    built.save(tmp_path / "first")
    index_of(vectors, effort=effort).save(tmp_path / "second")

    loaded = VectorIndex.load(tmp_path / "first")

    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    np.testing.assert_array_equal(loaded.search(queries, 5), built.search(queries, 5))
    assert loaded.is_rough == (effort == "scan")
    if effort == "exact" and (maps := Path("/proc/self/maps")).exists():
        assert str(tmp_path / "first") in maps.read_text()


@pytest.mark.parametrize("effort", ["exact", "scan"])
def test_threads_get_their_own_answers(effort):
    vectors = unit_rows(2000)
    index = index_of(vectors, effort=effort)

    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda row: index.search(vectors[[row]], 1 + row % 30)[0, 0], range(200))

    assert list(found) == list(range(200))


def test_cuda_is_accepted_whether_or_not_faiss_can_use_it():
    vectors = unit_rows(50)

    assert index_of(vectors, "cuda").search(vectors[[3]], 1).tolist() == [[3]]


@pytest.mark.gpu
@pytest.mark.skipif(not faiss.get_num_gpus(), reason="needs faiss-gpu and a device")
def test_a_gpu_searches_exactly_at_any_size():
    vectors, queries = unit_rows(EXACT_UP_TO + 1), unit_rows(50, seed=1)
    index = index_of(vectors, "cuda")

    scores = np.einsum("qw,qkw->qk", queries, vectors[index.search(queries, 16)])

    assert not index.is_rough
    np.testing.assert_allclose(scores, -np.sort(-(queries @ vectors.T))[:, :16], atol=2e-3)


def test_an_index_is_freed_only_in_its_turn():
    events = []

    class Index:
        def __del__(self):
            events.append("freed")

    @contextmanager
    def turn():
        events.append("taken")
        yield
        events.append("given back")

    VectorIndex(Index(), turn())
    assert events == ["taken", "freed", "given back"]
