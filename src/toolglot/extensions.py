"""Every shape, export, import and set of metrics. A new one is a module of that name, and its name here.

They are named, not imported, so that recipes and `--help` know them without loading them.
"""

from importlib import import_module
from typing import Any

# In these, the user's later messages answer what the assistant has said.
DIALOGUE_SHAPES = ("dialogue", "recover", "refuse")
SHAPE_NAMES = (
    "single",
    "repeated",
    "parallel",
    "nested",
    "permission",
    "no_tool",
    "clarify",
    "retrieve",
    "plan",
    *DIALOGUE_SHAPES,
)
EXPORT_NAMES = ("openai", "trl", "sharegpt", "xlam", "itc", "bfcl", "dpo", "grpo")
IMPORT_NAMES = ("sgd", "iob", "top", "toolqa", "appbench", "api-bank", "itc", "bfcl")
METRIC_MODULES = ("calls", "text")


def load_extensions(package: str, names: tuple[str, ...], attribute: str) -> dict[str, Any]:
    modules = {name: import_module(f"toolglot.{package}.{name.replace('-', '_')}") for name in names}
    return {name: getattr(module, attribute) for name, module in modules.items()}
