import asyncio

import numpy as np
import pytest

from toolglot.models.embeddings import Embeddings
from toolglot.planning.tool_search import ToolSearch
from toolglot.recipes.recipe import Recipe
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.tools import Tool

DESCRIPTIONS = {
    "getForecast": "Get tomorrow's weather in a town.",
    "convert_money": "Convert an amount between currencies.",
    "zug_suchen": "Sucht Zugverbindungen zwischen zwei Bahnhöfen.",
    "shukujitsu": "日本の祝日を一覧にします。",
    "find_recipe": "Find a recipe by its ingredients.",
}


@pytest.fixture
def best(tmp_path):
    def find(keywords, model):
        tools = [
            Tool(name=name, description=text, parameters={}, app="a") for name, text in DESCRIPTIONS.items()
        ]
        search = ToolSearch(tools, Embeddings(model, Cache(open_database(f"sqlite:///{tmp_path}/db"))))
        return [tool.name for tool in asyncio.run(search.find(keywords, np.ones(len(tools), dtype=bool)))][:1]

    return find


def test_words_are_found_in_names_and_in_text_without_spaces(best):
    assert [best(keywords, "") for keywords in ("forecast", "祝日", "piano")] == [
        ["getForecast"],
        ["shukujitsu"],
        [],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keywords", "tool"),
    [
        ("明日の天気予報", "getForecast"),
        ("تحويل العملات", "convert_money"),
        ("horarios de tren", "zug_suchen"),
        ("Japanese public holidays", "shukujitsu"),
    ],
)
def test_meaning_is_found_across_languages(best, keywords, tool):
    assert best(keywords, Recipe().embedding_model) == [tool]
