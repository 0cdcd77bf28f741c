"""The command line's contract: its output, its exit status, and one clear line for each mistake."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import free_port

from toolglot import Recipe, ToolglotError, load_snapshot
from toolglot import build as build_in_python
from toolglot.recipes.loading import load_recipe
from toolglot.stages import STAGES


def test_a_build_shows_its_stages_rows_and_path_and_the_listings_agree(recipe, toolglot, workspace):
    recipe()
    done = toolglot("build")

    snapshot = load_snapshot("shop", workspace)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, f"20 rows in {snapshot.path}")
    assert all(stage in done.stdout for stage in STAGES)
    assert sum(row["query"] in done.stdout for row in snapshot.rows()) == 3
    [run] = toolglot("runs", "--json").lines
    assert (run["status"], run["model_requests"], run["snapshot"]) == ("completed", 103, str(snapshot.path))
    assert run["run"] in toolglot("runs").stdout
    assert str(snapshot) in toolglot("snapshots").stdout


@pytest.mark.parametrize(
    ("mistake", "status", "message"),
    [
        ({"langauges": ["en"]}, 2, "unknown key 'langauges'; did you mean 'languages'?"),
        ({"source": {"location": "gone.yaml"}}, 2, "there is no file or folder"),
        (
            {"solver": {"model": "m", "base_url": "http://127.0.0.1:9", "api_key_env": "UNSET"}},
            2,
            "variable UNSET",
        ),
        (
            {"solver": {"model": "m", "base_url": f"http://127.0.0.1:{free_port()}"}},
            1,
            "cannot reach the solver",
        ),
    ],
    ids=["key", "file", "variable", "endpoint"],
)
def test_a_mistake_gives_one_line_before_anything_is_sent(recipe, toolglot, models, mistake, status, message):
    done = toolglot("build", recipe(**mistake), "--json")

    [line] = done.stderr.splitlines()
    assert (done.returncode, message in line, models.requests) == (status, True, [])
    assert [(summary["status"], summary["snapshot"], summary["rows"]) for summary in done.lines] == [
        ("failed", None, 0)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('languages = ["Japanese"]', "did you mean 'ja'"),
        ('languages = ["jp"]', "did you mean 'ja'"),
        ('name = "../up"', "name: takes up to 64 letters"),
        ('schedule = "nightly"', "no cron expression"),
        ('timezone = "Mars/Olympus"', "no time zone"),
        ('rows = 1\nlanguages = ["en", "es"]', "leaves a language without a row"),
        ('[writer]\nmodel = "embedded"', "must also name judges and solver"),
        ('[writer]\nmodel = "gpt"', "writer: needs a base_url"),
        ('[judges]\nmodel = "embedded"', r"write \[\[judges\]\], with two brackets"),
        ('[writer]\nmodel = "embedded"\napi_key_env = "sk-abc"', "not the secret itself"),
        ("[shapes]\nnestd = 1", "did you mean 'nested'"),
        ("[language.ja]\nrows = 1", "is not in languages"),
        ("# empty", "sets nothing"),
        ("rows = ", "cannot be read as a recipe.*line 1"),
    ],
)
def test_a_bad_recipe_is_told_what_to_write(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text + "\n")
    with pytest.raises(ToolglotError, match=message) as caught:
        load_recipe(tmp_path / "r.toml")
    assert "sk-abc" not in str(caught.value)


def test_a_recipe_is_read_as_windows_and_people_write_it(tmp_path):
    (tmp_path / "r.toml").write_bytes(
        b'\xef\xbb\xbflanguages = ["PT_br", "zh-hant", "pt-BR"]\r\nrows = "30"\r\n'
        b'[[sources]]\r\nlocation = "Sandbox"\r\n'
    )
    recipe = load_recipe(tmp_path / "r.toml")
    assert (recipe.languages, recipe.rows, recipe.score.filter) == (["pt-BR", "zh-Hant"], 30, True)
    assert recipe.sources[0].location == "sandbox"


def test_text_that_the_locale_lacks_is_printed_as_escapes(toolglot, tmp_path):
    function = {"name": "tenki", "description": "Weather", "parameters": {"type": "object", "properties": {}}}
    (tmp_path / "天気.json").write_text(json.dumps([function]))
    done = toolglot("tools", "天気.json", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, r"\u5929\u6c17" in done.stdout) == (0, True)


def test_tools_lists_and_probes_a_recipes_sources(recipe, toolglot, shop):
    shop.fault = lambda request: (401, {}, {}) if request["path"] == "/things/1" else None

    first, second = toolglot("tools", recipe(operations=2), "--probe", "--json").lines

    assert {"name", "description", "parameters", "app", "method", "url"} < first.keys()
    assert (first["url"], first["verdict"], second["verdict"]) == (
        f"{shop.url}/things/0",
        "alive",
        "needs_key",
    )


def test_python_builds_from_a_recipe_object(build, models, shop, tmp_path, workspace):
    recipe = Recipe(name="made", rows=3, sources=[shop.write_spec(tmp_path / "s.json", 2)], **models.roles())

    run = build_in_python(recipe, workspace=workspace)

    assert load_snapshot("made", workspace).to_pandas()["calls"][0][0]["app"] == "shop"
    assert (run.rows, build(run.recipe, stage="answer").unchanged) == (3, True)


def test_verify_names_the_damaged_file_and_a_newer_format_is_refused(sandbox_snapshot, toolglot, tmp_path):
    copy = shutil.copytree(sandbox_snapshot, tmp_path / "copy")
    assert toolglot("verify", copy).returncode == 0

    with (copy / "data" / "train-00000.parquet").open("r+b") as file:
        file.seek(100)
        file.write(b"rot")
    damaged = toolglot("verify", copy)
    assert (damaged.returncode, "data/train-00000.parquet does not match" in damaged.stderr) == (1, True)

    (copy / "manifest.json").write_text(json.dumps({"format": 2}))
    assert "has format 2, and this release reads up to 1; upgrade" in toolglot("verify", copy).stderr


def test_prune_frees_the_old_and_leaves_a_rebuild_free(recipe, build, toolglot, workspace):
    first, _, last = (build(recipe(seed=seed)) for seed in range(3))

    toolglot("prune", "--keep", 1, "--days", 1)
    toolglot("prune", "--keep", 1, "--dry-run")
    assert first.snapshot.exists()
    toolglot("prune", "--keep", 1)

    assert sorted(path.name for path in last.snapshot.parent.iterdir()) == [last.version, "latest"]
    assert [path.stem for path in workspace.glob("runs/*.json")] == [last.id]
    assert len(list(workspace.glob("stages/shop/*/*"))) == len(last.shards)
    assert build(recipe(seed=2)).stage("answer").status == "reused"


def test_help_loads_nothing_heavy():
    code = "import sys, toolglot.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"prefect", "pandas", "pyarrow", "openai", "pydantic"}.isdisjoint(loaded)


def test_a_build_and_an_import_cannot_take_each_others_name(recipe, build, toolglot, tmp_path, workspace):
    (tmp_path / "q.jsonl").write_text(json.dumps({"input": "Q", "apis": ["T[x]"]}))
    built = build(recipe())
    assert toolglot("import", "toolqa", "q.jsonl", "--name", "taken").returncode == 0

    refused = toolglot("import", "toolqa", "q.jsonl", "--name", "shop")

    assert (refused.returncode, "shop is a built dataset" in refused.stderr) == (2, True)
    assert load_snapshot("shop", workspace).path == built.snapshot
    with pytest.raises(ToolglotError, match="taken is an imported dataset"):
        build(recipe(name="taken"))


def test_a_look_at_the_verdicts_calls_an_allowed_post_once(recipe, toolglot, shop, tmp_path):
    path = recipe(operations=2, source={"allow": ["POST /things/1"]})
    spec = json.loads((tmp_path / "shop.json").read_text())
    spec["paths"]["/things/1"] = {"post": spec["paths"]["/things/1"]["get"]}
    (tmp_path / "shop.json").write_text(json.dumps(spec))

    toolglot("tools", path, "--probe")

    assert [request["path"] for request in shop.requests].count("/things/1") == 1
