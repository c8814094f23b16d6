"""What users added and decided: a log in SQLite, shared by every worker.

It uses SQLite's rollback mode, not the write-ahead log. Reading then needs no other file, so a
journal opens on a full or read-only disk, and each commit shows in the file's header.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

from moalign.index.errors import MoAlignError

SCHEMA_VERSION = 2
OWNER_AND_GROUP = 0o660  # it holds people's names, and whatever they added
LOCK_TIMEOUT = 30.0  # seconds to wait for another process

_CHANGE_COUNTER = 24  # its offset in the header: SQLite's file format, section 1.3.6
_SCHEMA = """
CREATE TABLE changes (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('entity', 'decision', 'left', 'right')),
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    value TEXT,
    details TEXT
)"""
_CLAIMS = (
    "CREATE TABLE claims (entity TEXT PRIMARY KEY, reviewer TEXT NOT NULL, until REAL NOT NULL)"
)
_UPGRADE = (  # version 1 has fewer kinds and no details, and it is read as it is
    "ALTER TABLE changes RENAME TO earlier",
    _SCHEMA,
    "INSERT INTO changes SELECT *, NULL FROM earlier",
    "DROP TABLE earlier",
)
_INSERT = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)"

Kind = Literal["entity", "decision", "left", "right"]


class JournalError(MoAlignError):
    """The journal cannot be read or written."""


class OvertakenError(JournalError):
    """Another change came after the one that a writer had last read."""


class DiskFullError(JournalError):
    """There is no room for a change. All earlier ones are safe."""


@dataclass(frozen=True)
class Change:
    """A new value for an entity (graph, id) or a decision (left id, right id). None removes it.

    A decision on two entities of one graph has that graph as its kind.

    `position` is the time in microseconds, raised if need be so that it always grows. Unlike a
    counter, it tells the rows of one journal from those of another.
    """

    position: int
    kind: Kind
    first: str
    second: str
    value: str | None
    details: str | None = None  # JSON: who made it, and how to know its entities again


class Journal:
    """Thread-safe. The file is made by the first write.

    Keep one for a file in each process: closing any drops the whole process's locks on the file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._path = os.fspath(self.path)
        self._descriptor: int | None = None
        self._file: tuple[int, int] | None = None  # the device and inode that it is open on
        self._opening = threading.Lock()
        self._writing = threading.Lock()  # quicker and fairer than waiting on SQLite's

    def stamp(self) -> bytes:
        """Differs after every commit by any process. Never waits for a writer."""
        try:
            status = os.stat(self._path)  # noqa: PTH116 - pathlib would double a request's cost
            with self._opening:
                if (file := (status.st_dev, status.st_ino)) != self._file:  # new, or replaced
                    self.close()
                    self._descriptor, self._file = os.open(self._path, os.O_RDONLY), file
                assert self._descriptor is not None
                return b"%d:%b" % (status.st_ino, os.pread(self._descriptor, 4, _CHANGE_COUNTER))
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise JournalError(f"Cannot read {self._path}: {error.strerror}.") from error

    def append(self, kind: Kind, first: str, second: str, value: str | None) -> int:
        """Record a change, and return its position once it is on the disk."""
        return self.extend([Change(0, kind, first, second, value)])[0].position

    def extend(self, changes: Sequence[Change], after: int | None = None) -> list[Change]:
        """Record changes, all or none, and give them positions. The last must still be `after`."""
        placed = []
        with self._transaction() as (database, position):
            if after is not None and position > after:
                raise OvertakenError("The journal is being changed too fast. Try again.")
            for change in changes:
                position = max(position + 1, time.time_ns() // 1000)
                placed.append(replace(change, position=position))
                database.execute(_INSERT, astuple(placed[-1]))
        return placed

    def rewrite(self, changes: Sequence[Change]) -> None:
        """Put these in the place of the rows at their positions, and leave no byte of those."""
        with self._transaction() as (database, _):
            database.executemany(f"REPLACE{_INSERT.removeprefix('INSERT')}", map(astuple, changes))
            database.execute("DELETE FROM claims")
        with self._writing, self._connect("write to") as database:
            database.execute("VACUUM")

    def claim(
        self, reviewer: str, choose: Callable[[set[str]], Iterable[str]], seconds: float
    ) -> None:
        """`choose` is given the entities that other reviewers hold, and names this one's."""
        with self._transaction() as (database, _):
            now = time.time()
            database.execute("DELETE FROM claims WHERE until < ? OR reviewer = ?", (now, reviewer))
            held = {entity for (entity,) in database.execute("SELECT entity FROM claims")}
            rows = ((entity, reviewer, now + seconds) for entity in choose(held))
            database.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?, ?)", rows)

    def adopt(self, changes: Sequence[Change]) -> None:
        """Record another journal's changes, all or none. They keep their positions if they can."""
        with self._transaction() as (database, last):
            for change in changes:
                last = max(last + 1, change.position)
                database.execute(_INSERT, (last, *astuple(change)[1:]))

    def after(self, position: int, limit: int) -> tuple[list[Change], bytes]:
        """The next changes in order, and the stamp that the journal had as they were read."""
        query = "SELECT * FROM changes WHERE position > ? ORDER BY position LIMIT ?"
        return self._read(query, position, limit)

    def at(self, position: int) -> Change | None:
        return next(iter(self._read("SELECT * FROM changes WHERE position = ?", position)[0]), None)

    def end(self) -> int:
        """The position of the last change; 0 if there is none."""
        last, _ = self._read("SELECT * FROM changes ORDER BY position DESC LIMIT 1")
        return last[0].position if last else 0

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = self._file = None

    @contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """With the last position. It is on the disk when the block ends."""
        with self._writing, self._connect("write to") as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            if (version := self._schema_version(database)) < SCHEMA_VERSION:
                with suppress(PermissionError):  # it is another user's
                    self.path.chmod(self.path.stat().st_mode & OWNER_AND_GROUP)
                for statement in (*(_UPGRADE if version else [_SCHEMA]), _CLAIMS):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            (last,) = database.execute("SELECT max(position) FROM changes").fetchone()
            yield database, last or 0
            database.execute("COMMIT")

    def _read(self, query: str, *parameters: object) -> tuple[list[Change], bytes]:
        if not self.stamp():
            return [], b""
        with self._connect("read") as database:
            database.execute("BEGIN")  # no commit can come between the rows and the stamp
            rows = database.execute(query, parameters) if self._schema_version(database) else ()
            return [Change(*row) for row in rows], self.stamp()

    def _schema_version(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise JournalError(
                f"{self._path} has schema version {version}, and this MoAlign reads up to "
                f"version {SCHEMA_VERSION}. Upgrade MoAlign."
            )
        return int(version)

    @contextmanager
    def _connect(self, purpose: str) -> Iterator[sqlite3.Connection]:
        """Closing it rolls back whatever was not committed."""
        try:
            with closing(sqlite3.connect(self._path, LOCK_TIMEOUT, isolation_level=None)) as opened:
                yield opened
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise DiskFullError(
                    f"The disk that holds {self._path} is full, so this change was not saved. "
                    "Earlier changes are safe. Free some space and send it again."
                ) from error
            raise JournalError(f"Cannot {purpose} {self._path}: {error}.") from error
