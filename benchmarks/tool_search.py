"""How often tool search finds the needed tool at the first try.

    python benchmarks/tool_search.py sandbox
    python benchmarks/tool_search.py gitea RECIPE

The phrases in search_phrases.json are model-written: two in English and one in another language for each tool.
"""

import asyncio
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toolglot.models.embeddings import Embeddings
from toolglot.planning.tool_search import ToolSearch
from toolglot.runs.list_tools import list_tools, recipe_for
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database


async def main(name: str, location: str | None = None) -> None:
    phrases = json.loads(Path(__file__).with_name("search_phrases.json").read_text(encoding="utf-8"))[name]
    recipe = recipe_for([location or name], None)
    tools = [tool for tool in list_tools(recipe, probe=False)[0] if tool.name in phrases]
    with TemporaryDirectory() as folder:
        search = ToolSearch(
            tools, Embeddings(recipe.embedding_model, Cache(open_database(f"sqlite:///{folder}/db")))
        )
        for label, places in {"English": (0, 1), "other languages": (2,)}.items():
            hits = [
                tool in await search.find(phrases[tool.name][place], np.ones(len(tools), dtype=bool))
                for tool in tools
                for place in places
            ]
            print(f"{name}, {label}: {sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
