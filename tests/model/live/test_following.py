"""The journal follows its entities into other files, or is set aside."""

import shutil
import sqlite3
import stat
from contextlib import closing

import polars as pl
import pytest

import moalign
from benchmarks.generated.tables import Recipe, tables
from benchmarks.tasks import Shape
from moalign.model.graph.record import Record
from moalign.model.graph.sides import Side
from moalign.model.live.erasing import erase

QUICK = {"text_model": "none", "width": 32, "steps": 2, "rounds": 3}
PEOPLE = Recipe("people", relatives=["twin"], mistyped=0)


def numbered(table):
    return table.with_columns(id=pl.int_range(1, pl.len() + 1))


def link(left, right, bundle):
    return moalign.link(left, right, settings=QUICK, out=bundle, progress=False)


def emails(result, **wanted):
    """Of the pairs that a decision links, whichever graph comes first."""
    rows = result.joined().filter(**wanted).select("left_email", "right_email").rows()
    return {frozenset(row) for row in rows}


@pytest.fixture(scope="module")
def frames():
    return [table.drop("id") for table in tables(PEOPLE, Shape(40, 40, 0.5), seed=1)[0]]


@pytest.fixture(scope="module")
def judged(frames, tmp_path_factory):
    """Numbered rows. Six strangers are decided to be the same, and one row is removed."""
    result = link(*map(numbered, frames), bundle := tmp_path_factory.mktemp("judged") / "bundle")
    for n in range(1, 7):
        result.decide(n, 20 + n, "same")
    result._aligner.remove("10", Side.LEFT)
    return bundle, emails(result, source="decision")


@pytest.fixture(params=[2, 1], ids="journal format {}".format)
def bundle(judged, tmp_path, request):
    bundle = shutil.copytree(judged[0], tmp_path / "bundle")
    if request.param == 1:
        with closing(sqlite3.connect(bundle / "journal.sqlite")) as database:
            database.executescript(
                "ALTER TABLE changes DROP COLUMN details;DROP TABLE claims; PRAGMA user_version = 1"
            )
    return bundle


def test_decisions_and_removals_follow_sorted_swapped_and_unnumbered_rows(frames, judged, bundle):
    left, right = frames
    gone = left["email"][9]
    orders = [
        (numbered(left.sort("last_name")), numbered(right)),
        (numbered(right), numbered(left.reverse())),
        (left, right.reverse()),
    ]
    for one, other in orders:
        result = link(one, other, bundle)
        assert emails(result, source="decision") == judged[1]
        side = "right" if one.drop("id", strict=False).equals(right) else "left"
        assert set(result.joined()[f"{side}_email"].drop_nulls()) == set(left["email"]) - {gone}


def test_unrelated_files_get_none_of_the_journal_and_lose_none_of_it(frames, judged, bundle):
    others = [numbered(table) for table in tables(PEOPLE, Shape(40, 40, 0.5), seed=2)[0]]
    result = link(*others, bundle)
    assert not emails(result, source="decision") and result.summary.entities == (40, 40)
    assert any(note.startswith("Decisions set aside") and ": 6 " in note for note in result.notes)
    assert emails(link(*map(numbered, frames), bundle), source="decision") == judged[1]


def test_a_decision_follows_an_edit_but_never_passes_to_a_twin(frames, judged, tmp_path):
    bundle, left = shutil.copytree(judged[0], tmp_path / "bundle"), numbered(frames[0])
    first, second = pl.col("id") == 1, pl.col("id") == 2

    def changed(row, column, value):
        return pl.when(row).then(pl.lit(value)).otherwise(column).alias(column)

    twin = {"first_name": "Zebedee", "email": "zeb@example.org", "member_no": "M0000001"}
    left = left.with_columns(changed(first, "phone", "0123 456789"))
    left = left.with_columns(changed(second, *each) for each in twin.items())
    found = emails(link(left, numbered(frames[1]), bundle), source="decision")
    assert found == {pair for pair in judged[1] if frames[0]["email"][1] not in pair}


def test_rows_without_ids_keep_theirs_when_others_are_sorted_in(frames):
    def ids(table):
        joined = moalign.link(table, frames[1], settings=QUICK, progress=False).joined()
        return dict(joined.select("left_email", "left_id").drop_nulls().rows())

    assert ids(frames[0].tail(30)).items() < ids(frames[0].sort("dob")).items()


def test_seeds_may_name_rows_without_ids_by_their_numbers(frames):
    result = moalign.link(*frames, seeds=[(1, 21), (2, 22)], settings=QUICK, progress=False)
    due = {frozenset((frames[0]["email"][n], frames[1]["email"][20 + n])) for n in (0, 1)}
    assert emails(result, source="seed") == due


def test_the_newer_of_the_file_and_the_journal_wins(frames, tmp_path):
    left, right = map(numbered, frames)
    aligner = link(left, right, tmp_path)._aligner
    for id in ("1", "2", "41", "42"):
        aligner.add(Side.LEFT, id, Record(text=f"Posted Person{id}"))
    aligner.remove("3", Side.LEFT)
    strangers = tables(PEOPLE, Shape(2, 1, 0), seed=3)[0][0].with_columns(id=pl.Series([3, 41]))
    moved = pl.when(pl.col("id") == 2).then(pl.lit("Elsewhere")).otherwise("city").alias("city")
    newer = pl.concat(
        [left.filter(pl.col("id") != 3).with_columns(moved), strangers], how="diagonal"
    )

    for _ in range(2):
        result = link(newer, right, tmp_path)
        labels = {id: result.align(id, "left").label for id in (1, 2, 3, 41, 42)}
        assert [id for id, label in labels.items() if "Posted" in label] == [1, 42]
        assert any('entities have now, which are kept: 1 ("3")' in note for note in result.notes)


def test_a_verdict_made_during_training_finds_its_entities_in_the_new_version(frames, tmp_path):
    old = link(*map(numbered, frames), tmp_path)
    link(numbered(frames[0].reverse()), numbered(frames[1]), tmp_path)
    old.decide(1, 21, "same")
    assert moalign.open(tmp_path).align(21, "right").match == "40"


def holds(folder, text):
    return [
        path.name
        for path in folder.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


def test_a_removed_entity_leaves_no_byte_in_a_later_version(frames, judged, tmp_path):
    bundle, secret = shutil.copytree(judged[0], tmp_path / "bundle"), frames[0].row(9, named=True)
    left = numbered(frames[0]).with_columns(pl.col("address").cast(pl.Categorical))
    right = numbered(frames[1].filter(pl.col("address") != secret["address"]))
    version = link(left, right, bundle)._aligner.version.id
    assert holds(bundle / "versions" / version, frames[0]["email"][8])
    for column in ("email", "address"):
        assert not holds(bundle / "versions" / version, secret[column])
    assert not (bundle / "journal.sqlite").stat().st_mode & stat.S_IRWXO


def test_a_bundle_holds_no_path(trained_bundle, sample_folder):
    assert not holds(trained_bundle, sample_folder.name + "/")


def test_erase_leaves_no_trace_and_keeps_all_else(frames, tmp_path, monkeypatch):
    monkeypatch.setenv("MOALIGN_CACHE", str(cache := tmp_path / "cache"))
    bundle, right = tmp_path / "bundle", numbered(frames[1])
    secret = {"id": "secret-id", "first_name": "Xanthippe", "email": "hidden-address@example.org"}
    left = pl.concat([numbered(frames[0]), pl.DataFrame([secret])], how="diagonal_relaxed")

    def cached():
        with closing(sqlite3.connect(next(cache.glob("*.sqlite")))) as database:
            return database.execute("SELECT count(*) FROM records").fetchone()[0]

    settings = {"width": 32, "steps": 2, "rounds": 3, "embed": "labels"}
    for _ in range(2):
        result = moalign.link(left, right, settings=settings, out=bundle, progress=False)
        result.decide("secret-id", 1, "different")
        result.decide(2, 22, "same")
    result._aligner.add(Side.LEFT, "posted-id", Record(text="Quetzalcoatl Posted"))
    result._aligner.add(Side.RIGHT, "other", Record(text="Bystander Kept"))
    links, before = result.links().filter(~pl.col("left_id").str.ends_with("-id")), cached()

    assert erase(bundle, ["secret-id", "posted-id"], None) == 1
    for text in (*secret.values(), "xanthippe", "posted-id", "Quetzalcoatl"):
        assert not holds(bundle, text), text
    assert cached() == before - 1
    result = moalign.open(bundle)
    assert result.links()[:, :2].sort(pl.all()).equals(links[:, :2].sort(pl.all()))
    assert (
        result.align("other").label == "Bystander Kept"
        and result.align(2, "left").source == "decision"
    )
    assert result.diff().filter(change="added", left_id="2").height <= 1

    again = moalign.link(left, right, settings=settings, out=bundle, progress=False)
    assert again.summary.entities == (40, 41) and not holds(bundle, "Xanthippe")
    with pytest.raises(moalign.NotFoundError, match="nowhere"):
        erase(bundle, ["unknown"], None)


def test_an_entity_that_is_added_under_a_removed_id_takes_its_place(frames, tmp_path):
    sources = [*map(numbered, frames)]
    link(*sources, tmp_path)._aligner.remove("3", Side.LEFT)
    link(*sources, tmp_path)._aligner.add(Side.LEFT, "3", Record(text="Posted Person"))
    assert link(*sources, tmp_path).align(3, "left").label == "Posted Person"
