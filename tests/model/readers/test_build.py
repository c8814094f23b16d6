import numpy as np
import polars as pl

from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph

SIZE = 200


def tables(prefix, shuffle):
    """A chain in which every third entity has a name: the others differ only by their place."""
    ids = [f"{prefix}{n}" for n in np.random.default_rng(shuffle).permutation(SIZE)]
    edges = pl.DataFrame({"head": ids[:-1], "relation": "next", "tail": ids[1:]})
    facts = pl.DataFrame({"id": ids, "attribute": "name", "text": [f"n{n}" for n in range(SIZE)]})
    return Tables(
        edges=pl.concat([edges, edges.head(shuffle)]).sample(
            fraction=1, shuffle=True, seed=shuffle
        ),
        facts=facts.gather_every(3).sample(fraction=1, shuffle=True, seed=shuffle),
    )


def test_neither_ids_nor_row_order_nor_repeats_change_the_graph():
    one, two = build_graph(tables("a", 1), Side.LEFT), build_graph(tables("b", 2), Side.LEFT)
    assert one.edges.equals(two.edges)
    assert one.facts.equals(two.facts)
    assert one.edges.height == SIZE - 1
    assert one.edges.equals(one.edges.sort(one.edges.columns))


def test_two_copies_of_a_graph_get_unrelated_numbers():
    twins = Tables(entities=pl.DataFrame({"id": [str(n) for n in range(SIZE)]}))
    for same in (tables("a", 1), twins):
        left, right = (build_graph(same, side) for side in Side)
        places = right.numbers(left.entities["id"])
        assert abs(np.corrcoef(np.arange(SIZE), places)[0, 1]) < 0.25


def test_the_spelling_of_a_value_does_not_change_the_order():
    def order(spelling):
        texts = [spelling.format(1000 * n) for n in range(20)]
        facts = pl.DataFrame({"id": list("abcdefghijklmnopqrst"), "attribute": "x", "text": texts})
        return build_graph(Tables(facts=facts), Side.LEFT).entities["id"].to_list()

    assert order("{}") == order("{:,.1f} km")


def test_ids_are_looked_up():
    graph = build_graph(tables("a", 1), Side.LEFT)
    assert graph.entities["id"][graph.number("a7")] == "a7"
    assert graph.number("b7") is None
    assert graph.numbers(["b7", "a7"]).tolist() == [-1, graph.number("a7")]
