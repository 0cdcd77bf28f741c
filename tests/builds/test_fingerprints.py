"""A setting counts for a stage unless it is listed as left out."""

import shutil

import pytest
from harness import ROOT

from toolglot import Recipe
from toolglot.errors import UsageError
from toolglot.runs.job import Job, stage_settings
from toolglot.stages import STAGES


def stale(tmp_path, before, after):
    one, other = (stage_settings(Job(run="run", root=tmp_path, recipe=recipe)) for recipe in (before, after))
    return [stage for stage in STAGES if one[stage] != other[stage]]


@pytest.mark.parametrize(
    ("edit", "stages"),
    [
        ({"today": "2027-03-01"}, STAGES[2:]),
        ({"language": {"en": {"threshold": 3}}}, STAGES[3:]),
        ({"answer": {"distractors": 1}}, STAGES[4:]),
        ({"rows": 7, "schedule": "0 5 * * *", "http": {"host_concurrency": 1}}, ()),
    ],
)
def test_an_edit_makes_its_first_stage_stale_and_all_after_it(tmp_path, edit, stages):
    assert stale(tmp_path, Recipe(), Recipe(**edit)) == list(stages)


def test_a_key_that_nobody_listed_counts_for_every_stage(tmp_path):
    class Later(Recipe):
        tone: str = "plain"

    assert stale(tmp_path, Later(), Later(tone="warm")) == list(STAGES)


def test_a_run_of_format_1_is_stale_only_after_an_edit(build, models, tmp_path):
    stored = shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "stored")
    path = stored / "toolglot.toml"
    path.write_text(path.read_text().replace("http://127.0.0.1:8000", models.url))

    with pytest.raises(UsageError, match="missing or damaged"):  # the fixture has no shards
        build(path, workspace=stored, stage="answer")
    path.write_text(path.read_text().replace(', "country_size"', ""))
    with pytest.raises(UsageError, match="collect stale"):
        build(path, workspace=stored, stage="answer")
