"""The messages of the Reconciliation Service API 0.2."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
)

from moalign.app.service.errors import invalid
from moalign.model.graph.record import Ignored

BATCH_SIZE = 10  # advertised, since OpenRefine waits for a whole batch
MAX_QUERIES = 256
MAX_LIMIT = 50
MAX_VALUES = 100
MAX_BATCH_VALUES = 2560  # each may cost a search for a neighbour

Text = Annotated[str, Field(max_length=10_000)]
NoneIsBlank = BeforeValidator(lambda given: "" if given is None else given)
OneOrMore = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class Reference(BaseModel):
    """An entity as a property's value: a cell that was reconciled before."""

    id: Text
    name: Text | None = None


class Property(BaseModel):
    pid: Text
    v: Annotated[
        list[Text | bool | int | float | Reference | None], OneOrMore, Field(max_length=MAX_VALUES)
    ]


class Query(BaseModel):
    query: Annotated[Text, NoneIsBlank] = ""
    type: Annotated[list[Text | None], OneOrMore, Field(max_length=MAX_VALUES)] = []
    type_strict: Literal["any", "should", "all"] = "any"
    properties: list[Property] = Field([], max_length=MAX_VALUES)
    limit: int = Field(5, ge=1)


class Named(BaseModel):
    """A type, a property or a suggested entity."""

    id: str
    name: str
    description: str | None = None


class Feature(BaseModel):
    id: str
    value: float


class Candidate(Named):
    type: list[Named]
    score: float
    match: bool
    features: list[Feature]


class Result(BaseModel):
    """`ignored` is our addition: the parts of the query that could not be used, and why."""

    result: list[Candidate]
    ignored: list[Ignored] | None = None


class Suggestions(BaseModel):
    result: list[Named]


_BATCH = TypeAdapter[dict[str, Query]](Annotated[dict[str, Query], Field(max_length=MAX_QUERIES)])


def parse_batch(queries: str) -> dict[str, Query]:
    try:
        batch = _BATCH.validate_json(queries)
    except ValidationError as error:
        first = error.errors()[0]
        raise invalid(("queries", *first["loc"][:5]), first["msg"]) from None
    if sum(len(each.v) for query in batch.values() for each in query.properties) > MAX_BATCH_VALUES:
        raise invalid(["queries"], f"a batch may hold at most {MAX_BATCH_VALUES} property values")
    return batch
