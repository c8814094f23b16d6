"""What the models have computed, kept on disk by content: one SQLite file for each model."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, replace
from pathlib import Path

from platformdirs import user_cache_path

from moalign.model.errors import InputError
from moalign.model.features.pretrained.card import ModelCard

RECIPE = 1  # raise it when the same card and content would give another record
WIDTH = b"width"  # too short to be a content's key
DOWNLOADS = "downloads"  # the folder of fetched pictures
MAX_CHARACTERS = 2048  # beyond any tokens that count, so a huge text costs no more
PATIENCE = 120  # seconds to wait for another process's write, which takes milliseconds

Compute = Callable[[list[bytes]], Mapping[bytes, bytes]]
"""From distinct contents to their records. It leaves out a content that it cannot use."""


class Cache:
    """Records by the SHA-256 of their content."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS records (key BLOB PRIMARY KEY, record BLOB)")

    def records(self, contents: Sequence[bytes], compute: Compute) -> list[bytes]:
        """A record for each content, empty if it has none. New ones are stored at once."""
        keys = {content: hashlib.sha256(content).digest() for content in contents}
        query = f"SELECT key, record FROM records WHERE key IN ({','.join('?' * len(keys))})"
        found = dict(self._database.execute(query, list(keys.values())))
        if missing := [content for content, key in keys.items() if key not in found]:
            fresh = {keys[content]: record for content, record in compute(missing).items()}
            self._store(fresh)
            found |= fresh
        return [found.get(keys[content], b"") for content in contents]

    def width(self, measure: Callable[[], int]) -> int:
        """The model's width, which is kept so that a later run need not load the model."""
        for (width,) in self._database.execute("SELECT record FROM records WHERE key = ?", [WIDTH]):
            return int(width)
        measured = measure()
        self._store({WIDTH: b"%d" % measured})
        return measured

    def _store(self, records: Mapping[bytes, bytes]) -> None:
        with self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO records VALUES (?, ?)", records.items()
            )


def text_content(text: str) -> bytes:
    return text[:MAX_CHARACTERS].encode(errors="replace")


def cache_folder() -> Path:
    """Where MoAlign keeps whatever it can compute or fetch again."""
    return Path(os.environ.get("MOALIGN_CACHE") or user_cache_path("moalign")).expanduser()


def forget(keys: Collection[str]) -> None:
    """Take contents, by their SHA-256 in hex, out of every model's cache and the downloads."""
    for path in cache_folder().glob("*.sqlite"):
        with _connected(path) as database:
            database.execute("PRAGMA secure_delete = ON")
            with database:
                rows = [(bytes.fromhex(key),) for key in keys]
                database.executemany("DELETE FROM records WHERE key = ?", rows)
    for path in (cache_folder() / DOWNLOADS).glob("*"):
        if hashlib.sha256(path.read_bytes()).hexdigest() in keys:
            path.unlink()


@contextmanager
def open_cache(card: ModelCard, on_disk: bool) -> Iterator[Cache]:
    """The card's cache, or one in memory that only saves a call from repeating itself."""
    folder = cache_folder()
    identity = repr((RECIPE, *astuple(replace(card, width=0))))  # the rest decides the width
    path = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite"
    if on_disk:
        with suppress(OSError):  # connecting then fails, and is reported
            folder.mkdir(parents=True, exist_ok=True)
    with _connected(path if on_disk else ":memory:") as database:
        yield Cache(database)


@contextmanager
def _connected(path: Path | str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, PATIENCE)) as database:
            yield database
    except sqlite3.Error as error:
        raise InputError(
            f"The vector cache {path} cannot be used: {error}. Delete it if it is damaged, "
            "or set MOALIGN_CACHE to a folder that can be written."
        ) from error
