import numpy as np
import polars as pl
import pytest

from moalign.model.comparison.hubness import with_hubness
from moalign.model.comparison.neighbours import Neighbours
from moalign.model.comparison.relation_alignment import Shared
from moalign.model.comparison.values import Values
from moalign.model.graph.sides import Side
from moalign.model.readers.build import Tables, build_graph


@pytest.fixture
def known(fitted):
    def of(tables, linked, **options):
        graphs = [build_graph(tables[side], side) for side in Side]
        return graphs, *fitted(graphs, linked, **options)

    return of


def features_of(comparer, profiles, pairs):
    views = [comparer.view(side, profiles[side]) for side in Side]
    similarities = comparer.similarities(views, pairs)
    findings = comparer.compare(
        [with_hubness(views[s], pairs[s], similarities) for s in Side], pairs
    )
    return dict(
        zip((feature.name for feature in findings.features), findings.matrix().T, strict=True)
    )


def edges(rows):
    return Tables(edges=pl.DataFrame(rows, ["head", "relation", "tail"], orient="row"))


def facts(ids, **columns):
    table = pl.DataFrame({"id": ids} | {k: list(map(str, v)) for k, v in columns.items()})
    return Tables(facts=table.unpivot(index="id", variable_name="attribute", value_name="text"))


def test_a_rare_linked_neighbour_is_worth_more_than_a_hub(known):
    people = [f"p{n}" for n in range(40)]
    rows = [(p, "from", "hub") for p in people] + [(p, "owns", f"{p}'s") for p in people]
    inverse = [(tail, f"inverse of {relation}", head) for head, relation, tail in rows]
    linked = ["hub", *people[1:], *(f"{p}'s" for p in people)]
    graphs, profiles, comparer = known([edges(rows), edges(inverse)], linked)
    pairs = graphs[0].numbers(["p0", "p0"]), graphs[1].numbers(["p0", "p1"])

    found = Shared.of(
        [p.edges for p in profiles], comparer[Neighbours].alignment, comparer.beliefs, *pairs
    )

    through = graphs[0].entities["id"].gather(profiles[0].edges.neighbour[found.groups[0]])
    worth = dict(zip(zip(found.pair.tolist(), through, strict=True), found.worth[0], strict=True))
    mirrored, size = (39 - 0.7 + 0.01) / (39 + 3), 81  # P(r' | r) over 39 links, discounted
    assert worth == {
        (0, "p0's"): pytest.approx(np.log1p(mirrored * size / 1), 1e-4),
        (0, "hub"): pytest.approx(np.log1p(mirrored * size / 40), 1e-4),
        (1, "hub"): pytest.approx(np.log1p(mirrored * size / 40), 1e-4),
    }


def test_links_reveal_which_numbers_correspond_and_their_units(known):
    rng, ids = np.random.default_rng(0), [f"e{n}" for n in range(200)]
    metres, years, noise = rng.uniform(1, 900, 200), rng.uniform(0, 400, 200), rng.random((2, 200))
    left = facts(ids, a_height=metres, b_age=years, c_noise=noise[0])
    right = facts(ids, x_noise=noise[1], y_feet=metres * 3.28, z_since=years + 1000)
    graphs, profiles, comparer = known([left, right], ids[:100])
    rules = comparer[Values].alignment

    found = zip(rules.left.tolist(), rules.right.tolist(), rules.scale, rules.shift, strict=True)
    assert sorted(found) == [(1, 2, pytest.approx(3.28), 0), (2, 3, 1, pytest.approx(1000))]
    pairs = graphs[0].numbers(["e150", "e150"]), graphs[1].numbers(["e150", "e151"])
    compared = rules.compare([p.facts for p in profiles], *pairs)
    assert (compared.log_ratio[compared.pair == 0] > 3).tolist() == [True, True]
    assert (compared.log_ratio[compared.pair == 1] < 0).tolist() == [True, True]


def test_spelling_ignores_case_accents_and_spacing_but_not_model_numbers(known):
    left = facts(["a"], name=["Écran PDP-6020"])
    right = facts(["same", "other", "vague"], name=["ecran pdp6020", "Écran PDP-5020", "Écran"])
    graphs, profiles, comparer = known([left, right], [])
    pairs = np.zeros(3, int), graphs[1].numbers(["same", "other", "vague"])

    alike = features_of(comparer, profiles, pairs)

    assert alike["label_runs"][0] == pytest.approx(1)
    assert alike["digits_shared"] == pytest.approx([1, 0, 0], abs=1e-6)
    assert alike["digits_lacked"] == pytest.approx([0, 1, 0], abs=1e-6)


def test_names_are_compared_across_scripts(known):
    left = facts(["a", "b"], name=["平顶山", "Новосибирск"])
    right = facts(["a", "b"], name=["Pingdingshan", "Novosibirsk"])
    graphs, profiles, comparer = known([left, right], [])
    pairs = graphs[0].numbers(["a", "b", "b"]), graphs[1].numbers(["a", "b", "a"])

    alike = features_of(comparer, profiles, pairs)

    assert alike["label_grams"] == pytest.approx([1, 1, 0], abs=1e-6)


def test_neighbours_one_edge_apart_in_either_graph_are_a_bridge(known):
    others = [(f"isle {n}", "in", "Greece") for n in range(80)]
    linked = ["France", "Austria", *(isle for isle, *_ in others)]
    places = [("Lyon", "in", "France"), ("Graz", "in", "Austria"), *others]
    towns = [("a", "born", "Lyon"), ("b", "born", "Graz"), *places]
    lands = [("a", "from", "France"), ("b", "from", "Austria"), *others]
    for tables in (edges(towns), edges(lands)), (edges(lands), edges(towns)):
        graphs, profiles, comparer = known(tables, linked, are_seeds=True)
        pairs = graphs[0].numbers(["a", "a", "b", "b"]), graphs[1].numbers(["a", "b", "a", "b"])

        found = features_of(comparer, profiles, pairs)

        assert not found["shared"].any()
        assert (found["bridged"] > 0).tolist() == [True, False, False, True]
        assert "bridged" not in features_of(known(tables, linked)[2], profiles, pairs)
