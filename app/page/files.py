"""The page's files, which hold no data, and the rules under which a browser runs them."""

from collections.abc import Sequence
from pathlib import Path

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STATIC = Path(__file__).with_name("static")
FILES = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}
PREVIEW = Path(__file__).with_name("preview.html")


def content_policy(framed_by: Sequence[str] = ()) -> dict[str, str]:
    """Headers under which a page runs only our own files, and cannot turn text into markup."""
    rules = (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        "img-src 'self' data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
        "frame-ancestors " + (" ".join(framed_by) or "'none'"),
    )
    return {"Content-Security-Policy": "; ".join(rules), "Referrer-Policy": "strict-origin"}
