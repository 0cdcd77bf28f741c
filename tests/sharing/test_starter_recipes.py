import re
import tomllib
from typing import get_args

import pytest

from toolglot import Recipe
from toolglot.cli.init import Provider
from toolglot.recipes.loading import starter_recipe


@pytest.mark.parametrize("provider", get_args(Provider))
def test_a_starter_is_a_recipe_and_so_are_its_commented_settings(provider):
    text = starter_recipe(provider)
    plain = Recipe.model_validate(tomllib.loads(text))
    assert {role.is_embedded for role in plain.roles.values()} == {provider == "embedded"}
    assert plain.score.filter == (provider != "embedded")
    uncommented = Recipe.model_validate(tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)))
    assert [source.location for source in uncommented.sources] == ["sandbox", "openapi.yaml"]
    assert not uncommented.solver.is_embedded


def test_init_never_overwrites(toolglot, tmp_path):
    assert toolglot("init", "--provider", "ollama").returncode == 0
    assert toolglot("init").returncode == 2
    assert "127.0.0.1:11434" in (tmp_path / "toolglot.toml").read_text(encoding="utf-8")
