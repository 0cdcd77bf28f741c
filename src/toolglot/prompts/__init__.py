"""Prompts are Jinja templates in this folder. Each `{% call turn(ROLE) %}` block is one chat message."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError

from toolglot.canonical import digest, to_json
from toolglot.conversation import Message, text_message
from toolglot.errors import UsageError

BUILT_IN = Path(__file__).parent


class Prompts:
    def __init__(self, overrides: str | Path | None = None) -> None:
        """A template in `overrides` takes the place of the built-in one at the same relative path."""
        self._overrides = overrides
        self._loader = FileSystemLoader([overrides, BUILT_IN] if overrides else BUILT_IN)
        self._templates = Environment(
            loader=self._loader,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters["json"] = to_json

    def render(self, template: str, /, **values: object) -> list[Message]:
        # Turns are collected as they render, so that no outside text can start a message of its own.
        messages: list[Message] = []

        def turn(role: str, caller: Callable[[], str]) -> str:
            messages.append(text_message(role, caller().strip()))
            return ""

        try:
            self._templates.get_template(f"{template}.j2").render(turn=turn, **values)
        except TemplateError as error:
            raise UsageError(f"the prompt template {template}.j2 is broken: {error}") from None
        return messages

    def is_own(self, template: str) -> bool:
        """Whether the recipe's folder has this template."""
        return bool(self._overrides and Path(self._overrides, f"{template}.j2").is_file())

    def hashes(self) -> dict[str, str]:
        names = [name for name in self._loader.list_templates() if name.endswith(".j2")]
        return {name: digest(self._loader.get_source(self._templates, name)[0]) for name in names}
