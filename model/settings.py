"""Everything that a user can set, and the named presets."""

from collections.abc import Mapping
from difflib import get_close_matches
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from moalign.model.errors import InputError

Count = Annotated[int, Field(ge=0, le=4096)]
Size = Annotated[int, Field(ge=1, le=4096)]
Weight = Annotated[float, Field(ge=0, le=1000)]

PRESETS: Mapping[str, Mapping[str, object]] = {
    "default": {},
    "paper": {
        "text_model": "google-bert/bert-base-uncased",
        "embed": "all",
        "picture_model": "vgg16",
        "width": 128,
        "role_width": 128,
        "whole_sequence": True,
        "dropout": 0.35,
        "matcher": False,
    },
}


CPU_BUDGET = {"width": 128}  # beside the matcher, twice as many numbers gain next to nothing
GPU_BUDGET = {"steps": 180}


class Settings(BaseModel):
    """docs/settings.md says what each one does."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32)

    text_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    embed: Literal["auto", "labels", "text", "all"] = "auto"
    picture_model: str = "facebook/dinov2-small"

    # The encoder's sequence: the most tokens of each kind. 0 leaves the kind out.
    neighbours: Count = 32
    values: Count = 6
    texts: Count = 6
    pictures: Count = 4
    types: bool = True
    anchors: bool = True

    layers: int = Field(1, ge=1, le=24)
    width: Size = 256
    role_width: Size = 32
    heads: Size = 4
    whole_sequence: bool = False
    order: Literal["nvt", "ntv", "vnt", "vtn", "tnv", "tvn"] = "nvt"
    hierarchy: bool = True
    self_attention: bool = True
    mask: bool = True
    modality_positions: bool = True
    structure_positions: bool = True
    attention_prefix: bool = True
    feed_forward_prefix: bool = True
    prefix_length: Size = 1
    dropout: float = Field(0.1, ge=0, lt=1)

    loss: Literal["softmax", "literal"] = "softmax"
    alpha: Weight = 5
    beta: Weight = 2
    steps: int = Field(60, ge=1)
    batch_size: int = Field(384, ge=2)
    learning_rate: float = Field(0.01, gt=0, le=1)

    matcher: bool = True
    rounds: int = Field(30, ge=3, le=100)
    duplicates: Literal["auto", "none", "left", "right", "all"] = "auto"
    many_to_one: bool = False
    exact_search: bool = False
    thrifty: bool = True
    parts: int = Field(0, ge=0, le=256)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.width % self.heads or self.role_width % self.heads:
            raise ValueError("width and role_width must be multiples of heads")
        if self.whole_sequence and self.role_width != self.width:
            raise ValueError("whole_sequence needs role_width equal to width")
        if not self.alpha + self.beta:
            raise ValueError("alpha and beta cannot both be 0")
        if self.many_to_one and self.duplicates not in ("auto", "left"):
            raise ValueError("many_to_one means duplicates=left, so give only one of them")
        return self

    @property
    def stated_duplicates(self) -> str:
        return "left" if self.many_to_one else self.duplicates

    def on(self, device: str) -> Self:
        """With the encoder's budget for that device, unless the user has chosen one."""
        if not self.matcher or self.model_fields_set & {"width", "role_width"}:
            return self
        budget = CPU_BUDGET if device == "cpu" else GPU_BUDGET
        return self.model_copy(
            update={key: budget[key] for key in budget.keys() - self.model_fields_set}
        )

    @classmethod
    def of(
        cls, preset: str = "default", overrides: Mapping[str, object] = MappingProxyType({})
    ) -> Self:
        """A preset with a user's changes, or an InputError that names the wrong one."""
        if preset not in PRESETS:
            raise InputError(f'There is no preset "{preset}". Choose {" or ".join(PRESETS)}.')
        for key in overrides:
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields) or cls.model_fields
                raise InputError(f'There is no setting "{key}". Try {", ".join(near)}.')
        try:
            return cls.model_validate({**PRESETS[preset], **overrides})
        except ValidationError as error:
            first = error.errors()[0]
            where = f"Setting {first['loc'][0]}={first['input']}" if first["loc"] else "Settings"
            raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None
