"""Fetches pictures for `train --download-pictures`: once each, and within limits."""

import hashlib
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx

from moalign.app.cli.terminal import progress_display
from moalign.model.features.pretrained.cache import DOWNLOADS, cache_folder
from moalign.model.readers.limits import PICTURE_BYTES

CONNECTIONS = 8
REDIRECTS = 5
IDLE_SECONDS = 10
TOTAL_SECONDS = 60
HEADERS = {"User-Agent": "MoAlign (picture download)", "Accept-Encoding": "identity"}


def download_pictures(urls: Sequence[str]) -> list[Path | str]:
    """For each URL, its file in the cache or the reason why there is none."""
    folder = cache_folder() / DOWNLOADS
    folder.mkdir(parents=True, exist_ok=True)
    results: list[Path | str] = []
    with (
        httpx.Client(headers=HEADERS, timeout=IDLE_SECONDS) as client,
        ThreadPoolExecutor(CONNECTIONS) as pool,
        progress_display() as progress,
    ):
        for result in pool.map(partial(_cached, client, folder), urls):
            results.append(result)
            progress("Downloading pictures", len(results), len(urls))
    return results


def _cached(client: httpx.Client, folder: Path, url: str) -> Path | str:
    path = folder / hashlib.sha256(url.encode()).hexdigest()
    if path.exists():
        return path
    try:
        data = _fetch(client, url)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"download failed: {type(error).__name__}"
    if isinstance(data, str):
        return data
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(data)
    return Path(file.name).replace(path)


def _fetch(client: httpx.Client, url: str) -> bytes | str:
    deadline = time.monotonic() + TOTAL_SECONDS
    for _ in range(1 + REDIRECTS):  # by hand: httpx would read each redirect's body, however long
        with client.stream("GET", url) as reply:
            if reply.next_request:
                url = str(reply.next_request.url)
                continue
            if not reply.is_success:
                return f"download failed: HTTP {reply.status_code}"
            if reply.headers.get("content-type", "").startswith("text/"):
                return "the URL gives text, not a picture"
            data = bytearray()
            for chunk in reply.iter_raw():
                data += chunk
                if len(data) > PICTURE_BYTES:
                    return f"over {PICTURE_BYTES >> 20} MiB"
                if time.monotonic() > deadline:
                    return f"download took over {TOTAL_SECONDS} s"
            return bytes(data)
    return f"over {REDIRECTS} redirects"
