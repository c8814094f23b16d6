from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
import pytest

from index.vectors import EXACT_UP_TO, VectorIndex


def unit_rows(count, width=64, seed=0):
    rows = np.random.default_rng(seed).standard_normal((count, width), dtype=np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def best_rows(queries, vectors, k):
    return np.argsort(-(queries @ vectors.T), axis=1)[:, :k]


def test_ranks_by_inner_product_and_clips_k():
    index = VectorIndex.build([[1, 0], [0, 1], [0.6, 0.8]])

    scores, rows = index.search([[0.8, 0.6]], k=10)

    assert rows.tolist() == [[2, 0, 1]]
    assert scores[0] == pytest.approx([0.96, 0.8, 0.6])


@pytest.mark.parametrize(
    ("count", "queries", "k", "shape"), [(0, 2, 5, (2, 0)), (3, 0, 2, (0, 2)), (3, 2, 0, (2, 0))]
)
def test_nothing_to_search_gives_empty_results(count, queries, k, shape):
    scores, rows = VectorIndex.build(unit_rows(count)).search(unit_rows(queries), k)

    assert scores.shape == rows.shape == shape
    assert (scores.dtype, rows.dtype) == (np.float32, np.int64)


@pytest.mark.parametrize("width", [64, 67, 512, 1024])
def test_a_large_index_finds_nearly_all_neighbours_with_their_scores(width):
    vectors, queries = unit_rows(EXACT_UP_TO + 1, width), unit_rows(100, width, seed=1)
    truth = best_rows(queries, vectors, 16)

    scores, rows = VectorIndex.build(vectors).search(queries, 16)

    found = (truth[:, :, None] == rows[:, None, :]).any(axis=2)
    assert found[:, 0].mean() >= 0.98
    assert found.mean() >= 0.85
    np.testing.assert_allclose(scores, np.einsum("qd,qkd->qk", queries, vectors[rows]), atol=5e-4)


def test_a_bounded_search_finds_near_twins_in_a_few_of_its_lists():
    vectors = unit_rows(40_000)
    queries = vectors[:200] + 0.3 * unit_rows(200, seed=1)

    _, rows = VectorIndex.build(vectors, effort="bounded").search(queries, 1)

    assert np.mean(rows[:, 0] == np.arange(200)) >= 0.98


def test_an_approximate_index_can_return_every_row_and_finds_none_for_a_zero_query():
    vectors = unit_rows(100)
    queries = np.stack([np.zeros(64), vectors[7]])

    _, rows = VectorIndex.build(vectors, effort="scan").search(queries, 100)

    assert np.sort(rows).tolist() == [[-1] * 100, list(range(100))]


@pytest.mark.parametrize("effort", ["exact", "scan"])
def test_the_same_vectors_give_the_same_file_and_it_loads_mapped(tmp_path, effort):
    vectors, queries = unit_rows(2000), unit_rows(20, seed=1)
    built = VectorIndex.build(vectors, effort=effort)
    built.save(tmp_path / "first")
    VectorIndex.build(vectors, effort=effort).save(tmp_path / "second")

    loaded = VectorIndex.load(tmp_path / "first")

    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    np.testing.assert_array_equal(loaded.search(queries, 5), built.search(queries, 5))
    np.testing.assert_allclose(loaded.vectors(), vectors, atol=5e-4)
    if (maps := Path("/proc/self/maps")).exists():
        assert str(tmp_path / "first") in maps.read_text()


@pytest.mark.parametrize("effort", ["exact", "scan"])
def test_threads_get_their_own_answers(effort):
    vectors = unit_rows(2000)
    index = VectorIndex.build(vectors, effort=effort)

    with ThreadPoolExecutor(8) as pool:
        found = pool.map(
            lambda row: index.search(vectors[[row]], 1 + row % 30)[1][0, 0], range(200)
        )

    assert list(found) == list(range(200))


def test_cuda_is_accepted_whether_or_not_faiss_can_use_it():
    vectors = unit_rows(50)

    assert VectorIndex.build(vectors, "cuda").search(vectors[[3]], 1)[1].tolist() == [[3]]


@pytest.mark.gpu
@pytest.mark.skipif(not faiss.get_num_gpus(), reason="needs faiss-gpu and a device")
def test_a_gpu_searches_exactly_at_any_size_and_k():
    vectors, queries = unit_rows(EXACT_UP_TO + 1), unit_rows(50, seed=1)
    index = VectorIndex.build(vectors, "cuda")

    scores, _ = index.search(queries, 16)

    np.testing.assert_allclose(scores, -np.sort(-(queries @ vectors.T))[:, :16], atol=2e-3)
    assert index.search(queries, 3000)[1].shape == (50, 3000)
