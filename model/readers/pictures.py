"""Finds the picture files and vectors that entities refer to. Decoding comes later."""

import base64
import binascii
import io
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import polars as pl

from moalign.model.errors import InputError, argument
from moalign.model.readers import limits
from moalign.model.readers.build import digest_of
from moalign.model.readers.files import Reading, listing

PICTURE_WORDS = {"image", "images", "img", "picture", "pictures", "photo", "photos", "logo"}
PICTURE_WORDS |= {"thumbnail", "depiction"}
SUFFIX = r"(?i)\.(png|jpe?g|jfif|jp2|gif|webp|avif|bmp|tiff?|ico|tga|p[bgpn]m|pcx|psd|svg|heic)"
URL = r"(?i)^https?://"
SCHEMA = {"id": pl.String, "digest": pl.String, "path": pl.String, "data": pl.Binary}


def is_picture(values: pl.Series, named: bool) -> pl.Series:
    """`named`: the column's name speaks of pictures, so that any URL or path will do."""
    found = values.str.contains(rf"^data:image/|{SUFFIX}(\?\S*)?$")
    return found | values.str.contains(r"^\S*[/\\]\S*\w{4}\S*$") if named else found


def find_pictures(path: Path, references: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """From `id` and `text` (paths relative to `path`, URLs or data URIs, several to a cell)."""
    text = pl.col("text")
    references = _one_a_row(references)
    urls = references.filter(text.str.contains(URL))["text"].unique().sort().to_list()
    fetched: dict[str, Path | str] = {}
    if reading.options.download:
        fetched = dict(zip(urls, reading.options.download(urls), strict=True))
    elif urls:
        reading.report(
            path, f"picture URLs, not fetched without {argument('download_pictures')}", urls
        )
        references = references.filter(~text.str.contains(URL))
    rows, problems = [], defaultdict(list)
    for id, reference in references.select("id", "text").iter_rows():
        found = _load(fetched.get(reference) or _locate(path.parent, reference))
        if isinstance(found, str):
            problems[found].append(reference)
        else:
            rows.append((id, *found))
    for problem, cases in sorted(problems.items()):
        reading.report(path, f"pictures left out ({problem})", cases)
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")


def picture_bytes(given: object) -> list[bytes]:
    """The files that one cell holds or names. No URL is fetched."""
    if isinstance(given, bytes):
        return [given]
    if hasattr(given, "save"):  # a picture of Pillow's
        given.save(file := io.BytesIO(), "PNG")
        return [file.getvalue()]
    files = []
    for reference in _one_a_row(pl.DataFrame({"text": [str(given)]}))["text"]:
        if isinstance(found := _load(_locate(Path(), reference)), str):
            raise InputError(f'The picture "{reference[:200]}" cannot be used: {found}.', "image")
        files.append(Path(found[1]).read_bytes() if found[1] else found[2] or b"")
    return files


def named_after_ids(folder: Path, ids: pl.Series) -> pl.DataFrame:
    """References to the files in `folder/images` and the like whose stems are ids."""
    files = [
        (file.stem, f"{inner.name}/{file.name}")
        for inner in listing(folder)
        if inner.name.lower() in PICTURE_WORDS and inner.is_dir()
        for file in listing(inner)
    ]
    table = pl.DataFrame(files, schema={"id": pl.String, "text": pl.String}, orient="row")
    return table.join(ids.to_frame("id"), on="id", how="semi")


def read_vectors(path: Path, ids: pl.Series, column: pl.Series) -> pl.DataFrame:
    """`id` and `vector`, from a column of lists or of numbers written out."""
    if column.dtype == pl.String:
        column = column.str.extract_all(r"[^\s,;\[\]]+")
    vectors = column.cast(pl.List(pl.Float32), strict=False)
    table = pl.DataFrame({"id": ids, "vector": vectors}).filter(pl.col("vector").list.len() > 0)
    width = max(table["vector"].list.len().mode(), default=1)
    finite = pl.col("vector").list.eval(pl.element().is_finite()).list.sum()
    bad = table.filter((finite != width) | (pl.col("vector").list.len() != width))
    if bad.height:
        raise InputError(
            f'{path}, column "{column.name}": the vector of "{bad["id"][0]}" does not hold '
            f"{width} finite numbers, as the others do."
        )
    return table.cast({"vector": pl.Array(pl.Float32, width)})


def _one_a_row(references: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    parts = text.str.replace_all(rf"({SUFFIX})\s*[,;]\s*|\s*\|\s*|[,;\s]+(https?://)", "$1\n$3")
    references = references.with_columns(parts.str.split("\n")).explode("text")
    return references.with_columns(text.str.strip_chars(" \r[]\"'")).filter(text != "")


def _locate(folder: Path, reference: str) -> Path | bytes | str:
    if reference.startswith("data:"):
        try:
            return base64.b64decode(reference.partition(",")[2])
        except (binascii.Error, ValueError):
            return "not base64"
    if reference.startswith("file:"):
        return Path(url2pathname(urlparse(reference).path))
    return folder.absolute() / reference.replace("\\", "/")


def _load(source: Path | bytes | str) -> tuple[str, str | None, bytes | None] | str:
    """(digest, path, data), or what is wrong."""
    if not isinstance(source, Path):
        return source if isinstance(source, str) else (digest_of(source), None, source)
    try:
        if not source.is_file():
            return "no such file"
        if source.stat().st_size > limits.PICTURE_BYTES:
            return f"over {limits.PICTURE_BYTES >> 20} MiB"
        return digest_of(source.read_bytes()), str(source), None
    except OSError as error:
        return (error.strerror or "unreadable").lower()
