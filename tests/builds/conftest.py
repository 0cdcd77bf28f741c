import pytest
from harness import write_recipe

from toolglot import RunFailed
from toolglot.flows.launching import launch
from toolglot.runs.request import BuildRequest


@pytest.fixture
def recipe(tmp_path, models, shop):
    """Writes a small recipe for the shop and the stand-in, with these settings changed."""

    def write(operations=6, source=None, **settings):
        sources = [shop.write_spec(tmp_path / "shop.json", operations) | (source or {})]
        usual = {
            "name": "shop",
            "languages": ["en", "ja"],
            "rows": 20,
            "shapes": {"single": 1},
            "score": {"audit": 0},
        }
        return write_recipe(
            tmp_path / "toolglot.toml", **usual | {"sources": sources} | models.roles() | settings
        )

    return write


@pytest.fixture
def build(workspace, prefect_url, monkeypatch):
    """Runs the flow in this process, which spares importing Prefect each time. Returns a failed run too."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)

    def run(recipe, workspace=workspace, **options):
        try:
            return launch(BuildRequest(recipe=str(recipe), workspace=str(workspace), **options))
        except RunFailed as failure:
            return failure.run

    return run
