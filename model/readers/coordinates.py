"""A latitude and a longitude in one value."""

import re

_NUMBER = r"[-+]?\d{1,3}\.\d+"
_DECIMAL = re.compile(rf"[(\[]? ?({_NUMBER})°? ?[,; ] ?({_NUMBER})°? ?[)\]]?")
_POINT = re.compile(r"point ?\(([-+]?[\d.]+) ([-+]?[\d.]+)\)")  # WKT: the longitude comes first
_MARKS = r"[°'\"\u2032\u2033 ]"
_SIXTIETHS = rf"(?:{_MARKS}+(\d\d?(?:\.\d+)?))?"
_ANGLE = rf"(\d{{1,3}}(?:\.\d+)?){_SIXTIETHS}{_SIXTIETHS}{_MARKS}*"
_COMPASS = re.compile(rf"{_ANGLE}([ns])[,; ]*{_ANGLE}([ew])")


def read_coordinates(text: str) -> tuple[float, float] | None:
    """`51.5, -0.12`, `51°30'N 0°07'W`, `51 30 N, 0 07 W` or `POINT(-0.12 51.5)`, in degrees."""
    text = text.lower()
    try:
        if found := _DECIMAL.fullmatch(text):
            latitude, longitude = map(float, found.groups())
        elif found := _POINT.fullmatch(text):
            longitude, latitude = map(float, found.groups())
        elif found := _COMPASS.fullmatch(text):
            latitude, longitude = _degrees(*found.groups()[:4]), _degrees(*found.groups()[4:])
        else:
            return None
    except ValueError:
        return None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else None


def _degrees(whole: str, minutes: str | None, seconds: str | None, side: str) -> float:
    degrees = float(whole) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -degrees if side in "sw" else degrees
