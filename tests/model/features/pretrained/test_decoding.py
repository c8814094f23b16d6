import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

from moalign.model.features.pretrained.decoding import (
    MAX_PICTURE_BYTES,
    UnreadableError,
    content_of,
    decode,
    square,
    thumbnail,
)

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "ICO", "PPM"])
def test_common_formats_give_the_same_colour(saved, format):
    picture = decode(saved(Image.new("RGB", (32, 32), RED), format))
    assert picture.getpixel((5, 5)) == pytest.approx(RED, abs=3)


def test_cmyk_becomes_rgb(saved):
    picture = decode(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"))
    assert picture.getpixel((4, 4)) == pytest.approx(RED, abs=3)


def test_transparency_lies_on_white(saved):
    half_clear = Image.new("RGBA", (4, 4), (0, 0, 0, 51))
    assert decode(saved(half_clear)).getpixel((0, 0)) == (204, 204, 204)
    assert decode(saved(Image.new("P", (4, 4)), transparency=0)).getpixel((0, 0)) == WHITE


def test_exif_rotation_is_applied(saved):
    picture, exif = Image.new("RGB", (40, 20), BLUE), Image.Exif()
    picture.paste(RED, (0, 0, 20, 20))
    exif[0x0112] = 6  # show it turned a quarter clockwise: the left half goes on top
    upright = decode(saved(picture, "JPEG", exif=exif))
    assert upright.size == (20, 40)
    assert upright.getpixel((10, 5)) == pytest.approx(RED, abs=5)


def test_deep_greys_are_scaled_not_clipped(saved):
    sixteen = Image.fromarray(np.full((4, 4), 100 * 257, np.uint16))
    assert decode(saved(sixteen)).getpixel((0, 0)) == (100, 100, 100)
    floats = Image.fromarray(np.array([[0.2, 1.0, np.nan]], np.float32))
    assert np.asarray(decode(saved(floats, "TIFF")))[0, :, 0].tolist() == [51, 255, 0]


@pytest.mark.parametrize("ground", [(0, 0, 0, 0), (255, 255, 255, 255)])
def test_margins_are_cropped(saved, ground):
    picture = Image.new("RGBA", (100, 80), ground)
    ImageDraw.Draw(picture).rectangle((10, 20, 39, 29), RED)
    assert decode(saved(picture)).getcolors() == [(30 * 10, RED)]


def test_a_flags_white_stripe_is_no_margin(saved):
    flag = Image.new("RGB", (60, 40), WHITE)
    flag.paste(RED, (0, 20, 60, 40))
    assert decode(saved(flag)).size == (60, 40)


def test_a_square_keeps_the_proportions():
    column = np.asarray(square(Image.new("RGB", (8, 4), RED), 8))[:, 0]
    assert list(map(tuple, column)) == [WHITE] * 2 + [RED] * 4 + [WHITE] * 2


def test_a_thumbnail_is_a_small_webp(saved):
    small = Image.open(io.BytesIO(thumbnail(decode(saved(Image.new("RGB", (2000, 1000), RED))))))
    assert (small.format, small.size) == ("WEBP", (128, 64))


def test_too_many_pixels_are_refused_from_the_header_alone(saved):
    small = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", 8001, 8000) + small[24:29]
    bomb = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    with pytest.raises(UnreadableError, match="more than 64,000,000 pixels"):
        decode(bomb)


def test_a_file_past_the_byte_limit_is_refused(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(MAX_PICTURE_BYTES + 1)
    with pytest.raises(UnreadableError, match="limit of 64 MiB"):
        content_of(tmp_path / "huge.png")


def test_postscript_is_never_run(saved):
    with pytest.raises(UnreadableError, match="known format"):
        decode(saved(Image.new("RGB", (4, 4)), "EPS"))


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "TIFF", "WEBP"])
def test_a_corrupted_file_decodes_or_is_reported(saved, format):
    rng = np.random.default_rng(0)
    whole = saved(Image.fromarray(rng.integers(256, size=(24, 24, 3), dtype=np.uint8)), format)
    with pytest.raises(UnreadableError):
        decode(whole[: len(whole) // 2])
    for _ in range(40):
        content = bytearray(whole)
        content[rng.integers(200)] = rng.integers(256)
        with contextlib.suppress(UnreadableError):
            assert decode(bytes(content)).mode == "RGB"
