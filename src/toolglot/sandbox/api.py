"""What the sandbox's apps share: how one is declared, and how it refuses a request."""

import datetime as dt
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Annotated, Any, TypeVar

import yaml
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BeforeValidator, StringConstraints

from toolglot.canonical import JsonObject
from toolglot.records import Record

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Record | None]])

# On its own, pydantic would also read a number as a date.
Date = Annotated[dt.date, BeforeValidator(dt.date.fromisoformat)]
Text = Annotated[str, StringConstraints(max_length=100)]

GEONAMES_LICENCE = {
    "name": "Place data from GeoNames (geonames.org), CC BY 4.0",
    "url": "https://creativecommons.org/licenses/by/4.0/",
}


class Problem(Record):
    detail: str


class BadValue(HTTPException):
    def __init__(self, message: str) -> None:
        super().__init__(400, message)


class Api(FastAPI):
    """One app. `invalid` opens the message for a missing or malformed parameter, in the app's language."""

    def __init__(
        self,
        slug: str,
        *,
        title: str,
        description: str,
        category: str,
        country: str = "global",
        licence: dict[str, str] | None = None,
        invalid: str = "Missing or invalid parameter",
    ) -> None:
        self._invalid = invalid
        self._labels = {"x-country": country, "x-category": category}
        self._examples = yaml.load(files(__package__).joinpath(f"{slug}.yaml").read_bytes(), yaml.CSafeLoader)
        super().__init__(
            title=title,
            description=description,
            version="1",
            license_info=licence,
            servers=[{"url": f"/{slug}"}],
            root_path_in_servers=False,
            docs_url=None,
            redoc_url=None,
            responses={"4XX": {"model": Problem, "description": invalid}},
            exception_handlers={RequestValidationError: self._explain},
        )

    def operation(
        self, path: str, summary: str, *, method: str = "GET", status: int = 200
    ) -> Callable[[Handler], Handler]:
        """Declare an operation, whose id is the handler's name."""

        def declare(handler: Handler) -> Handler:
            name = handler.__name__
            examples = _spelled_out(self._examples.get(name, {}))
            self.add_api_route(
                path,
                handler,
                methods=[method],
                status_code=status,
                operation_id=name,
                summary=summary,
                openapi_extra={"x-toolglot-examples": examples} if examples else None,
            )
            return handler

        return declare

    async def _explain(self, request: Request, error: RequestValidationError) -> JSONResponse:
        document = self.openapi()
        operation = document["paths"][request.scope["route"].path][request.method.lower()]
        inputs = {one["name"]: one for one in operation.get("parameters", [])}
        if body := operation.get("requestBody"):
            model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            inputs |= document["components"]["schemas"][model]["properties"]
        # A body that is absent or unreadable names no field, so all are listed.
        wrong = {problem["loc"][-1] for problem in error.errors()} & set(inputs) or set(inputs)
        hints = "; ".join(f"{name} ({_hint(one)})" for name, one in inputs.items() if name in wrong)
        return JSONResponse({"detail": f"{self._invalid}: {hints}"}, 422)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["info"] |= self._labels
        return document


def _hint(parameter: dict[str, Any]) -> str:
    schema = parameter.get("schema", parameter)
    choices = schema.get("anyOf", [schema])[0].get("enum")  # an optional parameter is `anyOf` it and null
    return f"{parameter['description']}: {', '.join(choices)}" if choices else str(parameter["description"])


def _spelled_out(by_language: dict[str, Any]) -> list[JsonObject]:
    """In an examples file, a language's query, thought and reply belong to the first of its argument sets."""
    examples: list[JsonObject] = []
    for language, group in by_language.items():
        first, *others = group["arguments"]
        examples.append({**group, "language": language, "arguments": first})
        examples.extend({"language": language, "arguments": arguments} for arguments in others)
    return examples
