"""The command that writes a first recipe."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from toolglot.cli.console import say
from toolglot.errors import UsageError

Provider = Literal["embedded", "openai", "azure", "anthropic", "gemini", "vllm", "ollama", "llama.cpp"]


def init(
    provider: Annotated[Provider, typer.Option(help="The model server to write settings for.")] = "embedded",
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("toolglot.toml"),
) -> None:
    """Write a commented recipe."""
    from toolglot.recipes.loading import starter_recipe

    if out.exists():
        raise UsageError(f"{out} exists already; move it, or name another file with --out")
    out.write_text(starter_recipe(provider), encoding="utf-8")
    say(f"Wrote {out}. Edit it, and then see what a build would cost: toolglot build {out} --dry-run")
