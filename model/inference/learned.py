"""What the code derives from a version, in order to treat entities that it has never seen."""

from dataclasses import dataclass

from moalign.model.blocking.blocker import Blocker
from moalign.model.compute.arrays import Floats
from moalign.model.encoder.encoder import Encoder
from moalign.model.features.profiles import Vocabulary
from moalign.model.inference.matcher import Matcher
from moalign.model.scoring.softmax import Softmax


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    encoder: Encoder
    encoded: tuple[Floats, ...]  # by side, in half precision
    blockers: tuple[Blocker, ...]  # by side
    matcher: Matcher | None
    softmax: Softmax | None  # in the matcher's place
