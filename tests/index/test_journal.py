import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from moalign.index.journal import Change, DiskFullError, Journal, JournalError, OvertakenError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.fixture
def journal(path):
    with closing(Journal(path)) as opened:
        yield opened


def values(changes):
    return [change.value for change in changes]


def test_reading_creates_nothing(journal, path):
    assert (journal.after(0, 10), journal.at(1), journal.end()) == (([], b""), None, 0)
    assert not path.exists()


def test_changes_come_back_in_order_a_page_at_a_time(journal):
    positions = [journal.append("entity", "left", "a'); DROP TABLE changes; --", v) for v in "xyz"]
    assert values(journal.after(0, 2)[0]) == ["x", "y"]
    assert values(journal.after(positions[1], 2)[0]) == ["z"]
    assert journal.end() == positions[2]


def test_changes_that_must_follow_a_position_are_refused_once_another_has(journal):
    first = journal.append("decision", "a", "b", "same")
    journal.extend([Change(0, "decision", "a", "b", "different")], after=first)
    with pytest.raises(OvertakenError):
        journal.extend([Change(0, "decision", "a", "b", None)], after=first)
    assert values(journal.after(0, -1)[0]) == ["same", "different"]


def test_the_stamp_moves_with_each_commit_of_another_writer_and_only_then(journal, path):
    with closing(Journal(path)) as other:
        stamps = [journal.stamp()]
        for value in "xyz":
            other.append("entity", "left", "a", value)
            stamps.append(journal.stamp())
            assert journal.after(0, 10)[1] == stamps[-1]
    assert len(set(stamps)) == 4


def test_positions_grow_though_the_clock_goes_back(journal, monkeypatch):
    first = journal.append("entity", "left", "a", "x")
    monkeypatch.setattr("time.time_ns", lambda: 0)
    assert journal.append("entity", "left", "a", "y") == first + 1


def test_writers_that_race_to_create_it_lose_nothing(path):
    journals = [Journal(path) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: journals[n % 4].append("entity", "left", "a", str(n)), range(20)))
    assert sorted(map(int, values(journals[0].after(0, 100)[0]))) == list(range(20))


def test_a_full_disk_is_named_and_earlier_changes_stay(journal, monkeypatch):
    def cramped(*args, connect=sqlite3.connect, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 4")
        return database

    journal.append("entity", "left", "a", "kept")
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(DiskFullError, match="is full, so this change was not saved"):
            journal.append("entity", "left", "b", "x" * 100_000)
    journal.append("entity", "left", "c", "later")
    assert values(journal.after(0, 10)[0]) == ["kept", "later"]


def test_a_newer_schema_is_neither_read_nor_written(journal, path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    for use in journal.end, lambda: journal.append("entity", "left", "a", "x"):
        with pytest.raises(JournalError, match=r"schema version 99.*Upgrade"):
            use()


@pytest.mark.parametrize("content", [b"not a database" * 100, b"cut short"])
def test_a_damaged_file_is_named(journal, path, content):
    path.write_bytes(content)
    with pytest.raises(JournalError, match=r"Cannot read .*journal\.sqlite"):
        journal.end()


def test_a_file_put_in_its_place_is_followed(journal, path):
    journal.append("entity", "left", "a", "old")
    before = journal.stamp()
    with closing(Journal(path.with_name("other"))) as other:
        other.append("entity", "left", "a", "new")
    path.with_name("other").replace(path)
    stamps = [before, journal.stamp()]
    journal.append("entity", "left", "a", "newer")
    assert len({*stamps, journal.stamp()}) == 3
    assert values(journal.after(0, 10)[0]) == ["new", "newer"]
