"""What the code derives from a version, in order to treat entities that it has never seen."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from moalign.model.blocking.blocker import Blocker
from moalign.model.compute.arrays import Floats
from moalign.model.encoder.encoder import Encoder
from moalign.model.features.profiles import Vocabulary
from moalign.model.inference.matcher import Matcher
from moalign.model.scoring.softmax import Softmax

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


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    encoder: Encoder
    encoded: tuple[Floats, ...]  # by side, in half precision
    blockers: tuple[Blocker, ...]  # by side
    matcher: Matcher | None
    softmax: Softmax | None  # in the matcher's place
