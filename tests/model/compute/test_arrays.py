import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from moalign.model.compute.arrays import best_first, filled, find, gathered, rows_of, top
from moalign.model.compute.dense import dense_dots, present
from moalign.model.compute.sparse import SLOTS, Sparse

ROWS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([-2.5, -1, 0.5, 1, 3, np.inf])))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS, st.integers(0, 4))
def test_the_best_rows_of_each_group_are_those_of_a_stable_sort(rows, k):
    groups, scores = np.array([g for g, _ in rows], int), np.array([s for _, s in rows], float)
    order = sorted(range(len(rows)), key=lambda n: (rows[n][0], -rows[n][1]))
    best = [n for group in range(6) for n in [n for n in order if groups[n] == group][:k]]

    assert best_first(groups, scores)[0].tolist() == order
    assert top(groups, scores, k).tolist() == best


def test_keys_and_groups_are_looked_up():
    assert find(np.array([2, 5, 9]), np.array([9, 1, 5, 10])).tolist() == [2, -1, 1, -1]
    owner, rows = rows_of(np.array([0, 0, 2, 3]), np.array([2, 1, 0]))
    assert (owner.tolist(), rows.tolist()) == ([0, 2, 2], [2, 0, 1])
    rows, starts = gathered(np.array([0, 2, 2, 5]), np.array([2, 1, 0]))
    assert (rows.tolist(), starts.tolist()) == ([2, 3, 4, 0, 1], [0, 3, 3, 5])


def test_a_kernel_that_runs_out_of_room_gets_enough():
    found = filled(lambda room: (5000, np.arange(room)[None]), guess=1)

    assert found.tolist() == [list(range(5000))]


def sparse(dense):
    return Sparse.of(*np.nonzero(dense), dense[dense != 0], dense.shape)


def test_products_of_chosen_pairs_equal_the_dense_ones():
    rng = np.random.default_rng(0)
    a, b = (rng.random((9, 12), np.float32) * (rng.random((9, 12)) < 0.4) for _ in range(2))
    mine, theirs = rng.integers(9, size=(2, 40))
    x, y = a[mine], b[theirs]

    np.testing.assert_allclose(sparse(a).dots(sparse(b), mine, theirs), (x * y).sum(1), 1e-5)
    squares = [(x**2 * (y > 0)).sum(1), (y**2 * (x > 0)).sum(1)]
    np.testing.assert_allclose(sparse(a).overlaps(sparse(b), mine, theirs), squares, 1e-5)
    np.testing.assert_array_equal(sparse(a).take(mine).scipy().toarray(), x)


def test_columns_that_share_a_slot_are_still_told_apart():
    a, b = np.zeros((2, 2, 3 * SLOTS), np.float32)
    a[0, [5, SLOTS + 5, 2 * SLOTS + 5]], a[1, SLOTS + 5] = (1, 10, 100), 1000
    b[0, [5, 2 * SLOTS + 5]], b[1, SLOTS + 5] = (2, 3), 4

    found = sparse(a).dots(sparse(b), np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))

    assert found.tolist() == [302, 40, 0, 4000]


def test_every_finite_half_is_read_as_its_value_or_as_zero_when_tiny():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves), None]
    rows = np.arange(len(halves))

    found = dense_dots(halves, np.ones((1, 1), np.float16), rows, 0 * rows)

    np.testing.assert_array_equal(found, np.where(abs(halves) < 2**-14, 0, halves)[:, 0])
    np.testing.assert_array_equal(present(halves), halves[:, 0] != 0)


def test_a_look_up_passes_over_common_keys_and_taken_entities():
    keys = sparse(np.array([[9.0, 1, 2]]))
    postings = sparse(np.array([[1.0, 1, 1, 1], [0, 1, 1, 0], [0, 0, 1, 1]]))
    free = np.array([True, True, True, False])

    _, best, scores = keys.nearest(postings, np.array([0]), free, k=3, longest=2)

    assert (best.tolist(), scores.tolist()) == ([2, 1], [3, 1])
