"""From a picture's file to pixels: upright, on white, without its margins, and within limits."""

import io
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PICTURE_BYTES = 64 * 2**20
MAX_PICTURE_PIXELS = 64_000_000
WORKING_SIZE = 448  # twice what the models see, which leaves room to crop
THUMBNAIL_SIZE = 128
FAINT = 16  # of 255: a margin may differ this much from white or clear, as JPEG's ripples do

# Pillow refuses from the header at twice this number, also for a picture nested in an icon. What
# it merely warns of, such as bad EXIF, leaves a picture usable.
Image.MAX_IMAGE_PIXELS = MAX_PICTURE_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


class UnreadableError(Exception):
    """Its message says why one picture cannot be used."""


def content_of(picture: bytes | Path) -> bytes:
    """The picture's bytes. A file that is too large is not read."""
    try:
        size = picture.stat().st_size if isinstance(picture, Path) else len(picture)
        if size == 0:
            raise UnreadableError("it is empty")
        if size > MAX_PICTURE_BYTES:
            raise UnreadableError(f"it is larger than the limit of {MAX_PICTURE_BYTES >> 20} MiB")
        return picture.read_bytes() if isinstance(picture, Path) else picture
    except OSError as error:
        raise UnreadableError(f"it cannot be read: {error.strerror}") from error


def decode(content: bytes) -> Image.Image:
    """The first frame as RGB, at most WORKING_SIZE a side."""
    try:
        with Image.open(io.BytesIO(content), formats=_formats()) as opened:
            opened.draft(None, (WORKING_SIZE, WORKING_SIZE))
            picture = _eight_bit(ImageOps.exif_transpose(opened)).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"it has more than {MAX_PICTURE_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("it is not a picture in a known format") from error
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise UnreadableError(f"it is damaged: {error}") from error
    picture.thumbnail((WORKING_SIZE, WORKING_SIZE))
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    return flat.crop(_subject(picture))


def square(picture: Image.Image, size: int) -> Image.Image:
    """The whole picture in its own proportions, centred on a white square."""
    side = max(picture.size)
    canvas = Image.new("RGB", (side, side), "white")
    canvas.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
    return canvas.resize((size, size))


def thumbnail(picture: Image.Image) -> bytes:
    """A small WebP."""
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
    small.save(file, "WEBP", quality=80, method=1)
    return file.getvalue()


@cache
def _formats() -> list[str]:
    """All but PostScript, a program that Pillow would run, and IPTC, which can wrap one."""
    Image.init()
    return [name for name in Image.ID if name not in ("EPS", "IPTC")]


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Scales deep greys down, which Pillow's own conversion would clip to white."""
    if picture.mode[0] not in "IF":
        return picture
    values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0).clip(0)
    white = 65535 if picture.mode.startswith("I;16") else values.max() or 1
    return Image.fromarray((values / white * 255).round().astype(np.uint8))


def _subject(picture: Image.Image) -> tuple[int, int, int, int] | None:
    """The box inside a clear margin, or inside a white one that goes all the way round.

    White along only some edges is more likely part of the subject, as on a flag.
    """
    alpha = picture.getchannel("A")
    if alpha.getextrema() != (255, 255):
        return alpha.point([0] * FAINT + [255] * (256 - FAINT)).getbbox()
    box = picture.convert("RGB").point(3 * ([255] * (256 - FAINT) + [0] * FAINT)).getbbox()
    if box and min(box[0], box[1], picture.width - box[2], picture.height - box[3]) > 0:
        return box
    return None
