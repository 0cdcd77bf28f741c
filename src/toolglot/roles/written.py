"""The writer's answer."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints

from toolglot.canonical import JsonObject, from_json

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


def _as_object(arguments: Any) -> Any:
    return from_json(arguments) if arguments and isinstance(arguments, str) else arguments or {}


class WrittenCall(BaseModel):
    name: str
    arguments: Annotated[JsonObject, BeforeValidator(_as_object)] = {}


class Written(BaseModel):
    query: Text
    thought: Text
    calls: list[WrittenCall]
    follow_up: str | None = None
