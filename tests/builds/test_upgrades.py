"""What an upgrade costs: the workspaces that releases stored, and the notice of new prompts."""

import shutil

from harness import ROOT, Loopback, rows_of

from toolglot import load_snapshot
from toolglot.snapshots.verifying import faults_in


def copy_of(fixture, tmp_path, models):
    stored = shutil.copytree(ROOT / "tests" / fixture, tmp_path / "stored")
    path = stored / "toolglot.toml"
    path.write_text(path.read_text().replace("http://127.0.0.1:8000", models.url))
    return path


def test_a_workspace_of_todays_prompts_rebuilds_from_its_cache(build, models, tmp_path):
    path = copy_of("current-prompts", tmp_path, models)

    run = build(path, workspace=path.parent)

    assert (run.rows, run.unchanged, models.requests) == (9, True, [])


def test_format_1_opens_whole_and_its_rebuild_is_announced_once(build, models, tmp_path, caplog):
    path = copy_of("format-1", tmp_path, models)
    before = load_snapshot("stored", path.parent)
    with Loopback() as webhook:
        spent_by_then = []
        webhook.fault = lambda request: spent_by_then.append(len(models.requests))
        path.write_text(f'{path.read_text()}webhook = "{webhook.url}"\n')

        first, second = build(path, workspace=path.parent), build(path, workspace=path.parent)

    [notice] = (request["body"] for request in webhook.requests)
    assert (notice["event"], spent_by_then) == ("prompts_changed", [0])
    assert 0.5 * first.model_requests <= notice["estimate"]["requests"] <= 2 * first.model_requests
    assert "score/judge.j2" in notice["text"]
    assert "The built-in prompts have changed" in caplog.text
    assert (first.rows, second.model_requests) == (9, 0)
    assert (len(rows_of(before.path)), list(faults_in(before))) == (9, [])


def test_an_edit_of_ones_own_template_is_no_upgrade(recipe, build, tmp_path):
    (own := tmp_path / "mine" / "score" / "judge.j2").parent.mkdir(parents=True)
    with Loopback() as webhook:
        build(recipe(rows=2, webhook=webhook.url))
        own.write_text('{% call turn("user") %}{{ facts | json }}{% endcall %}')
        run = build(recipe(rows=2, webhook=webhook.url, prompts="mine"))

    assert (run.model_requests, webhook.requests) == (2, [])
