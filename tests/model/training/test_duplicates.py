"""Lists that repeat their entities, through the public interface."""

from dataclasses import replace

import polars as pl
import pytest

import moalign
from benchmarks.generated.tables import Recipe, lists, tables
from benchmarks.lists import pairwise
from benchmarks.tasks import Shape
from moalign.model.evaluation.synthetic import generate

PEOPLE = Recipe("people", relatives=["twin"], related=0.05, mistyped=0.1, missing=0.05)
QUICK = {"text_model": "none", "picture_model": "patches", "width": 32, "steps": 4}


def dedupe(*sources, settings=(), **options):
    return moalign.dedupe(*sources, settings=QUICK | dict(settings), progress=False, **options)


def duplicates(result):
    return [source.duplicates for source in result.summary.sources]


@pytest.mark.parametrize(
    ("family", "sources"), [("people", 1), ("people", 2), ("firms", 1), ("products", 3)]
)
def test_any_number_of_sources_gives_one_set_of_clusters(family, sources):
    frames, true = lists(replace(PEOPLE, family=family, relatives=()), 150, 0.55, sources, seed=1)
    result = dedupe(*frames)
    scores = pairwise(result.clusters(), true)
    assert scores.f1 > 0.96
    assert result.summary.expected.precision == pytest.approx(scores.precision, abs=0.04)
    assert all(duplicates(result))
    assert sorted(result.clusters()["id"]) == sorted(true)


def test_a_list_without_duplicates_is_left_as_it_is():
    (table,), _ = lists(PEOPLE, 400, 0, 1, seed=2)
    assert dedupe(table).summary.clusters == 0


@pytest.mark.parametrize("side", [0, 1])
def test_duplicates_on_either_side_are_found_and_all_linked(side):
    frames, links = tables(PEOPLE, Shape(120, 120, 0.7), seed=3)
    copies = frames[side].head(50).with_columns(pl.col("id") + "c", phone=None)
    frames[side] = pl.concat([frames[side], copies], how="vertical_relaxed")
    result = dedupe(*frames)
    assert duplicates(result)[side] >= 48 and duplicates(result)[1 - side] is None

    found = result.links().select(pl.col("left_id", "right_id").str.strip_suffix("c")).rows()
    due = len(links) + sum(link[side] + "c" in copies["id"] for link in links)
    assert set(found) <= links and len(found) >= 0.97 * due

    stated = dedupe(*frames, settings={"duplicates": "none"})
    assert duplicates(stated) == [None, None]
    assert stated.links()["left_id"].is_unique().all()
    assert stated.links()["right_id"].is_unique().all()


def test_clean_sources_with_other_columns_and_the_same_ids_are_pooled():
    (table,), _ = lists(replace(PEOPLE, mistyped=0, missing=0), 90, 0, 1, seed=4)
    table = table.with_columns(id=pl.int_range(90))
    name = pl.concat_str("first_name", "last_name", separator=" ")
    born = pl.col("dob").str.to_date().dt.strftime("%d/%m/%Y")
    crm = table.head(70).select("id", "first_name", "last_name", "dob", "email", "postcode")
    shop = table.tail(70).select(pl.int_range(70).alias("id"), name=name, born=born, mail="email")
    ledger = table.gather_every(2).select("id", full_name=name, dob=born, zip="postcode")
    result = dedupe(crm, shop, ledger, names=["crm", "shop", "ledger"])

    assert duplicates(result) == [None] * 3
    person = pl.col("id") + 20 * (pl.col("source") == "shop")
    found = result.clusters().with_columns(id=person)
    assert pairwise(found, range(90)).f1 > 0.98
    assert {m.id for m in result.align("shop:10").cluster.members} == {
        "crm:30",
        "shop:10",
        "ledger:30",
    }
    assert result.align(88).id == "ledger:88"
    with pytest.raises(moalign.InputError, match='Several sources have "30"'):
        result.align(30)
    joined = result.joined()
    assert joined.height == 185 and joined.filter(source="shop")["mail"].equals(shop["mail"])


def test_one_table_given_twice_is_one_source():
    (table,), true = lists(PEOPLE, 60, 0.3, 1, seed=5)
    result = moalign.link(table, table.reverse(), settings=QUICK, progress=False)
    assert any("repeats another source" in note for note in result.notes)
    assert result.links().filter(pl.col("left_id") == pl.col("right_id")).is_empty()
    assert pairwise(result.clusters(), true).f1 > 0.95


def test_an_identifier_keeps_entities_apart_through_a_copy_that_has_none():
    (table,), _ = lists(PEOPLE, 40, 0, 1, seed=6)
    table = table.with_columns(number=pl.format("N-{}", pl.int_range(40) + 1000))
    twins = pl.concat([table.head(1)] * 2).with_columns(
        id=pl.Series(["other", "none"]), number=pl.Series(["N-9000", None])
    )
    result = dedupe(pl.concat([table, twins]), roles={"number": "identifier"})
    assert result.align("none").match in ("E0", "other")
    assert result.align("E0").cluster.id != result.align("other").cluster.id


def test_thousands_of_copies_cost_no_more_than_their_number():
    (table,), _ = lists(PEOPLE, 100, 0, 1, seed=7)
    copies = pl.concat([table.head(1)] * 3000).with_columns(id=pl.format("C{}", pl.int_range(3000)))
    result = dedupe(pl.concat([table, copies]))
    assert result.summary.largest_cluster == 3001
    assert result.links().height == 3000 + dedupe(table).links().height
    assert len(result._aligner.version.ranking.left) < 100 * 3100

    assert result.split("C0").size == 1
    assert (cluster := result.align("C1").cluster).size == 3000 and len(cluster.members) == 100


@pytest.mark.parametrize("kept", ["image", "neighbours"])
def test_a_graph_is_deduplicated_by_more_than_text(kept):
    """The copies have nothing but their originals' picture, or neighbours."""
    sample = generate(200)
    table, edges = sample.entities[0], sample.edges[0]
    head, _, tail = edges.columns
    busy = pl.concat([edges[head], edges[tail]]).value_counts(name="n").sort("n", head).tail(60)
    chosen = table.drop_nulls("image").join(busy, left_on="id", right_on=head, how="semi").head(12)
    copies = chosen.select(pl.col("id") + "c", *(["image"] if kept == "image" else []))
    for end in (head, tail) if kept == "neighbours" else ():
        own = edges.filter(pl.col(end).is_in(chosen["id"].implode()))
        edges = pl.concat([edges, own.with_columns(pl.col(end) + "c")])
    result = dedupe(pl.concat([table, copies], how="diagonal"), edges=edges)
    found = {(a, b) for a, b in result.links().select("left_id", "right_id").rows()}
    due = {(id, id + "c") for id in chosen["id"]}
    assert len(found & due) >= 9 and len(found - due) <= 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"many_to_one": True}, "two graphs"), ({"matcher": False}, "needs the matcher")],
)
def test_settings_that_cannot_serve_one_list_are_refused(settings, message):
    with pytest.raises(moalign.InputError, match=message):
        dedupe(pl.DataFrame({"name": ["a", "b"]}), settings=settings)


@pytest.mark.parametrize("names", [["Acme"], ["Acme Ltd", "Acme Ltd"], ["Acme", None, "Zenith"]])
def test_the_smallest_lists_work(names):
    result = dedupe(pl.DataFrame({"id": range(len(names)), "name": names}))
    assert result.clusters()["cluster_id"].n_unique() == len(set(names))
