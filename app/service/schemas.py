"""Request bodies and their limits. Replies are the Aligner's own results."""

from base64 import b64decode
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from moalign.model.graph.record import Neighbour, Record
from moalign.model.live.results import DEFAULT_TOP_K, Author, GraphName, Verdict
from moalign.model.readers.values import spell

MAX_NAME = 2_000  # characters of an id, or of the name of an attribute, relation or type
MAX_REVIEWER = 100
MAX_TEXT = 100_000
MAX_VALUES = 1_000  # attributes of an entity, values of an attribute, types
MAX_NEIGHBOURS = 100_000
MAX_PICTURES = 16
MAX_PICTURE_BYTES = 16 * 2**20
MAX_VECTOR = 16_384
MAX_TOP_K = 100
MAX_IDS = 1_000
MAX_ENTITIES = 256
MAX_PAIRS = 200_000


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_texts(values: Any) -> Any:
    return [_as_text(value) for value in _as_list(values) if value is not None]


def _as_text(value: Any) -> Any:
    if isinstance(value, float):
        return spell(value)
    return str(value).lower() if isinstance(value, int) else value


def _decoded(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError("A picture is a string of base64")
    if len(text) > MAX_PICTURE_BYTES * 4 // 3:
        raise ValueError(f"A picture may hold {MAX_PICTURE_BYTES:,} bytes at most")
    if text.startswith("data:"):
        text = text.partition(",")[2]
    try:
        text = "".join(text.split())
        return b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
    except ValueError:
        raise ValueError("Not base64. Send the picture itself: no URL or path is opened") from None


def _pictures(value: Any) -> list[bytes]:
    if len(texts := _as_list(value)) > MAX_PICTURES:
        raise ValueError(f"An entity may have {MAX_PICTURES} pictures at most")
    return [_decoded(text) for text in texts]


def _up_to(count: int, **more: Any) -> Any:
    return Field(max_length=count, fail_fast=True, **more)


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Reviewer = Annotated[str, Field(min_length=1, max_length=MAX_REVIEWER)]
Revision = Annotated[int, Field(ge=0, lt=2**62)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Scalar = str | float | bool | None
Values = Annotated[
    tuple[Text, ...], _up_to(MAX_VALUES), BeforeValidator(_as_texts, Scalar | list[Scalar])
]
Types = Annotated[
    tuple[Name, ...], _up_to(MAX_VALUES), BeforeValidator(_as_list, str | list[str] | None)
]
Pictures = Annotated[tuple[bytes, ...], BeforeValidator(_pictures, str | list[str] | None)]
Vector = Annotated[tuple[float, ...], _up_to(MAX_VECTOR, min_length=1)]


class Body(BaseModel):
    """A misspelt field is an error, not something to pass over."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Options(Body):
    top_k: int = Field(
        DEFAULT_TOP_K, ge=1, le=MAX_TOP_K, description="The most candidates to list."
    )
    explain: bool = Field(False, description="Give each candidate's evidence, for and against.")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {name: value for name, value in body.items() if value is not None}


class Lookup(Options):
    graph: GraphName | None = Field(None, description="Needed only if both graphs have the id.")


class AlignQuery(Lookup):
    id: Name


class AlignBatch(Lookup):
    ids: Annotated[list[Annotated[str, Field(max_length=MAX_NAME)]], _up_to(MAX_IDS)]


class Neighbor(Body):
    id: Name = Field(description="An entity of the same graph.")
    relation: Name | None = None
    direction: Literal["out", "in"] | None = Field(
        None, description="`out`: towards the neighbour."
    )


class Description(Options):
    """An entity, by what is known of it. Any one kind of content is enough."""

    graph: GraphName = Field("left", description="Whose vocabulary it uses.")
    neighbors: Annotated[list[Neighbor], _up_to(MAX_NEIGHBOURS)] = []
    text: Text | None = Field(None, description="Its name or description.")
    attributes: dict[Name, Values] = Field({}, max_length=MAX_VALUES)
    type: Types = ()
    image: Pictures = Field((), description="A picture file in base64, or a list of them.")
    image_vector: Vector | None = Field(None, description="For a graph trained on given vectors.")
    text_vector: Vector | None = Field(None, description="For a graph trained on given vectors.")

    def record(self) -> Record:
        return Record(
            neighbours=tuple(Neighbour(n.id, n.relation, n.direction) for n in self.neighbors),
            text=self.text,
            attributes=self.attributes,
            types=self.type,
            pictures=self.image,
            picture_vector=self.image_vector,
            text_vector=self.text_vector,
        )


class EncodeQuery(Description):
    embeddings: bool = Field(True, description="With false, the two vectors are null.")


class NewEntity(Description):
    id: Name

    @field_validator("id")
    @classmethod
    def _is_not_blank(cls, id: str) -> str:
        if id.isspace():
            raise ValueError("An id cannot be blank")
        return id


class EncodeBatch(Body):
    entities: Annotated[list[EncodeQuery], _up_to(MAX_ENTITIES)]


class EvaluateQuery(Body):
    pairs: Annotated[list[tuple[Name, Name]], _up_to(MAX_PAIRS, min_length=1)]
    complete: bool = Field(False, description="The pairs are all the true links, not a sample.")


class Signed(Body):
    by: Reviewer | None = Field(None, description="The reviewer's name.")
    seen: Revision | None = Field(
        None, description="The revision that you last read. Verdicts up to it may be overridden."
    )

    def author(self) -> Author:
        return Author(self.by, self.seen)


class Reversal(Body):
    revision: Revision
    by: Reviewer | None = None


class NewDecision(Signed):
    left: Name
    right: Name
    verdict: Verdict
    within: GraphName | None = Field(None, description="The graph of both, if they are of one.")


class Split(Signed):
    id: Name
    graph: GraphName | None = Field(None, description="Needed only if both graphs have the id.")


class Merge(Split):
    other: Name
    other_graph: GraphName | None = None
