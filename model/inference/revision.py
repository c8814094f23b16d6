"""Which code made what is derived from a version."""

import hashlib
from functools import cache
from pathlib import Path

STAGES = ("compute", "features", "encoder", "blocking", "comparison", "scoring", "inference")


@cache
def revision(stages: tuple[str, ...] = STAGES) -> str:
    """A digest of the code that reads these parts, so that no change to it can go unstamped."""
    digest, root = hashlib.sha256(), Path(__file__).parents[1]
    for stage in stages:
        for path in sorted((root / stage).rglob("*")):
            if path.suffix in (".py", ".json"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
