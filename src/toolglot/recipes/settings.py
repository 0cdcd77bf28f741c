"""The base of every table in a recipe, and the kinds of value that several share."""

import difflib
import os
from collections.abc import Collection
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, model_validator

from toolglot.errors import UsageError
from toolglot.records import Record


class Settings(Record):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        return refuse_unknown_keys(given, cls.model_fields)


def refuse_unknown_keys(table: Any, known: Collection[str]) -> Any:
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            nearest = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean '{nearest[0]}'?" if nearest else f"use {', '.join(known)}"
            raise ValueError(f"unknown key '{key}'; {hint}")
    return table


def _web_address(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("must not hold credentials; name an environment variable for them")
    return parts.geturl().rstrip("/")


def _variable_name(text: str) -> str:
    if not (text.isascii() and text.isidentifier()):
        raise ValueError("must be the name of an environment variable, not the secret itself")
    return text


WebAddress = Annotated[str, AfterValidator(_web_address)]
VariableName = Annotated[str, AfterValidator(_variable_name)]


def read_secret(variable: str, user: str, *, may_be_empty: bool = False) -> str:
    if (value := os.environ.get(variable, "").strip()) or (may_be_empty and variable in os.environ):
        return value
    raise UsageError(f"{user} needs the environment variable {variable}, which is not set")
