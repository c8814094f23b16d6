from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moalign.model.graph.sides import Side
from moalign.model.resolution.clustering import Constraints, cluster
from moalign.model.resolution.clusters import named
from moalign.model.resolution.groups import Groups, Nodes


def groups(count, pairs, marks=None, **decided):
    """`pairs` are {(one, other): log-odds}."""
    ends, marks = np.array([*pairs]).reshape(-1, 2), np.zeros(count) if marks is None else marks
    decided = {name: np.array(found, int).reshape(-1, 2) for name, found in decided.items()}
    constraints = Constraints(np.array(marks).reshape(count, 1), **decided)
    labels = cluster(ends[:, 0], ends[:, 1], np.array([*pairs.values()], float), constraints)
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))


def test_one_bad_pair_does_not_chain_two_groups():
    pairs = {(a, b): 7 if a // 4 == b // 4 else -6 for a, b in combinations(range(8), 2)}
    assert groups(8, pairs | {(3, 4): 6}) == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_garbled_copy_joins_through_the_member_that_it_is_close_to():
    pairs = dict.fromkeys(combinations(range(3), 2), 7) | {(0, 3): 5, (1, 3): -9, (2, 3): -9}
    assert groups(4, pairs) == [[0, 1, 2, 3]]


def test_different_and_a_mark_hold_through_a_third_entity():
    pairs = {(0, 1): 8, (1, 2): 7}
    assert groups(3, pairs) == [[0, 1, 2]]
    assert groups(3, pairs, different=[(0, 2)]) == [[0, 1], [2]]
    assert groups(3, pairs, marks=[11, 0, 12]) == [[0, 1], [2]]
    assert groups(3, pairs, marks=[11, 0, 12], same=[(0, 2)]) == [[0, 1, 2]]


PAIRS = st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda pair: pair[0] < pair[1])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.dictionaries(PAIRS, st.floats(-20, 20)), st.lists(PAIRS), st.lists(PAIRS, max_size=4))
def test_no_evidence_or_decision_joins_a_pair_that_is_different(pairs, different, same):
    for members in groups(10, pairs, different=different, same=same):
        assert set(different).isdisjoint(combinations(members, 2))


@pytest.mark.parametrize(("nodes", "links"), [(Nodes((6, 6), True), 6), (Nodes((2, 4), False), 4)])
def test_links_are_counted_without_listing_them(nodes, links):
    found = Groups(nodes, np.array([0, 0, 0, 0, 4, 5]), np.array([1, 1, 1, 0.5, 1, 1]))
    assert found.links() == (links, links * 0.75)
    assert found.links(0.9) == (links // 2, links // 2)


def test_a_cluster_keeps_its_id_while_it_keeps_most_of_its_members():
    keys = [(Side.LEFT, str(n)) for n in range(7)]
    first = named(np.array([0, 0, 0, 3, 3, 5, 6]), keys, np.zeros(7, int))
    assert len(set(first)) == 4
    second = named(np.array([0, 1, 1, 3, 3, 3, 6]), keys, first)
    assert second[[1, 2, 3, 4, 5, 6]].tolist() == first[[0, 0, 3, 3, 3, 6]].tolist()
    assert second[0] not in first
