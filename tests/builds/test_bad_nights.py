"""Damaged stores, odd paths, moved projects and signals: the user is told the truth, and can go on."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import closing

import httpx
import pytest
from harness import Loopback, ModelServer, command, free_port, wait_for

from toolglot.runs.run import RunRecorder, runs_in
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of, open_database
from toolglot.storage.workspace import Workspace

OWN_PREFECT = {"PREFECT_API_URL": ""}


def printed_command(error):
    return shlex.split(error.rpartition("Resume: toolglot ")[2])


def statuses(summary):
    return [stage["status"] for stage in summary["stages"]]


def test_a_truncated_record_is_a_warning_and_keeps_its_shards(recipe, build, toolglot, workspace):
    good, damaged = build(recipe()), build(path := recipe(seed=1))
    record = workspace / "runs" / f"{damaged.id}.json"
    record.write_bytes(record.read_bytes()[:300])

    listed, pruned = toolglot("runs", "--json"), toolglot("prune", "--keep", 1)
    assert [run["run"] for run in listed.lines] == [good.id]
    assert "No shard is freed" in pruned.stderr
    assert all(shard.is_intact(Workspace(workspace)) for shard in damaged.shards)
    for done in (listed, pruned, toolglot("build", path, "--dry-run"), toolglot("build", path)):
        assert (done.returncode, done.stderr.count(f"{record} is damaged")) == (0, 1), done.stderr
    assert (
        f"the record of run {damaged.id} is damaged" in toolglot("rerun", "score", "--run", damaged.id).stderr
    )

    record.unlink()
    toolglot("prune", "--keep", 1)
    assert not damaged.shards[0].is_intact(Workspace(workspace))


def at_port(models, role, port):
    """The recipe's roles, with this one at another server."""
    moved = {"model": role.rstrip("s"), "base_url": f"http://127.0.0.1:{port}/v1"}
    return models.roles() | {role: [moved] if role == "judges" else moved}


@pytest.mark.parametrize(
    ("role", "stage"), [("writer", "generate"), ("judges", "score"), ("solver", "answer"), ("user", "answer")]
)
def test_an_unreachable_role_fails_its_stage_and_the_flow_reruns_it(
    recipe, models, workspace, prefect_url, role, stage
):
    from toolglot.flows.build import build_dataset

    parameters = str(recipe(**at_port(models, role, port := free_port()))), str(workspace)
    assert build_dataset(*parameters, return_state=True).message.startswith(f"{stage} failed: cannot reach")
    [failed] = runs_in(Workspace(workspace))
    assert ([s.name for s in failed.stages if s.status == "failed"], models.requests) == ([stage], [])

    with ModelServer(port):
        run = build_dataset(*parameters, stage=stage)

    assert (run.rows, statuses(run.summary())) == (20, ["completed"] * 6)


def test_an_unreachable_judge_is_resumed_from_the_command_line(recipe, build, toolglot, models):
    with Loopback() as webhook:
        path = recipe(webhook=webhook.url, **at_port(models, "judges", port := free_port()))
        failed = toolglot("build", path, "--json")
        assert (failed.returncode, statuses(failed.json)[3]) == (1, "failed")
        assert [request["body"]["event"] for request in webhook.requests] == ["failed"]
        with ModelServer(port):
            assert toolglot(*printed_command(failed.stderr), "--json").json["rows"] == 20

        again = build(path, stage="score", only=True, fresh=True)
        assert printed_command(again.error)[-2:] == ["--only", "--fresh"]
        with ModelServer(port) as judge:
            resumed = toolglot(*printed_command(again.error), "--json")

    assert statuses(resumed.json)[:5] == ["reused"] * 3 + ["completed", "not_run"]
    assert judge.asked().total() == 20


def test_a_run_that_never_began_hides_no_killed_run(recipe, build, models, workspace):
    killed = build(recipe(), until="collect")
    RunRecorder(killed.model_copy(update={"status": "running", "ended": None})).save()
    build(recipe(**at_port(models, "judges", free_port())))

    build(recipe(), until="collect")

    assert [run.status for run in runs_in(Workspace(workspace))] == ["completed", "failed", "crashed"]


def test_both_databases_lie_inside_a_workspace_with_an_odd_path(recipe, toolglot, tmp_path):
    odd = tmp_path / "outer" / "a%41 #1 100% why?x=1"

    done = toolglot("build", recipe(), "--workspace", odd, "--json", env=OWN_PREFECT)

    assert done.json["rows"] == 20, done.stderr
    assert list(odd.parent.iterdir()) == [odd]
    assert (odd / "toolglot.db").is_file()
    assert (odd / "prefect" / "prefect.db").is_file()


@pytest.mark.parametrize(("name", "stray"), [("why?not", "why"), ("a%20b", "a b/toolglot.db")])
def test_a_cache_that_landed_outside_is_copied_in_once(tmp_path, caplog, name, stray):
    (tmp_path / name / "runs").mkdir(parents=True)
    (tmp_path / stray).parent.mkdir(exist_ok=True)
    # Left open, so that the entry is still in the write-ahead log, as after a kill.
    with closing(Cache(open_database(f"sqlite:///{tmp_path / name}/toolglot.db"))) as old:
        old.put("paid", "for")
        for _ in range(2):
            with database_of(Workspace(tmp_path / name)) as database, closing(Cache(database)) as cache:
                assert cache.get("paid") == "for"

    assert (tmp_path / name / "toolglot.db").is_file()
    assert caplog.text.count(f"outside it, at {tmp_path / stray}.") == 1


def test_another_file_at_the_stray_path_is_left_alone(tmp_path):
    (tmp_path / "why?" / "runs").mkdir(parents=True)
    (tmp_path / "why").write_text("my notes")

    with database_of(Workspace(tmp_path / "why?")) as database, closing(Cache(database)) as cache:
        assert cache.put("new", 1) == 1
    assert (tmp_path / "why").read_text() == "my notes"


@pytest.mark.parametrize("intact_bytes", [0, 16384], ids=["header", "pages"])
def test_a_damaged_database_is_named_with_a_remedy_that_works(
    recipe, build, toolglot, workspace, intact_bytes
):
    build(path := recipe())
    content = (database := workspace / "toolglot.db").read_bytes()
    database.write_bytes(content[:intact_bytes].ljust(len(content), b"x"))

    done = toolglot("build", path)

    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert f"{database} is damaged. Restore it from a backup, or delete it" in done.stderr
    for file in workspace.glob("toolglot.db*"):
        file.unlink()
    assert build(path).rows == 20


def test_prefects_damaged_database_is_named_too(recipe, toolglot, workspace):
    (workspace / "prefect").mkdir(parents=True)
    (database := workspace / "prefect" / "prefect.db").write_bytes(b"x" * 8192)

    done = toolglot("build", recipe(), env=OWN_PREFECT)

    assert (done.returncode, f"{database} is damaged. Delete it" in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("is_older_record", [False, True])
def test_rerun_works_after_the_project_has_moved(recipe, build, toolglot, tmp_path, is_older_record):
    old, new = tmp_path / "old", tmp_path / "elsewhere" / "new"
    (old / "recipes").mkdir(parents=True)
    for file in (recipe(source={"location": "shop.json"}), tmp_path / "shop.json"):
        shutil.move(file, old / "recipes")
    run = build(old / "recipes" / "toolglot.toml", workspace=old / "data")
    if is_older_record:
        RunRecorder(run.model_copy(update={"ran_in": None})).save()
    new.parent.mkdir()
    old.rename(new)

    done = toolglot("rerun", "score", "--workspace", new / "data", "--json")

    assert statuses(done.json) == ["reused"] * 3 + ["completed"] * 3, done.stderr
    assert (done.json["unchanged"], done.json["model_requests"]) == (True, 0)
    spec = new / "recipes" / "shop.json"
    spec.write_text(spec.read_text().replace("Find a", "Get a"))
    assert "collect stale" in toolglot("rerun", "score", "--run", run.id, "--workspace", new / "data").stderr


@pytest.fixture
def start(workspace, prefect_url):
    """Starts a command with --json. A shell's background jobs would inherit an ignored SIGINT."""
    return lambda *arguments: subprocess.Popen(
        command(*arguments, "--json", "--workspace", workspace),
        env=os.environ | {"PREFECT_API_URL": prefect_url},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_the_true_summary_and_the_command_that_resumes(
    recipe, start, toolglot, models, workspace, prefect_url, number
):
    models.fault = lambda request: time.sleep(0.2)
    victim = start("build", recipe(rows=100, languages=["en"]))
    wait_for(lambda: len(models.requests) > 20)

    victim.send_signal(number)
    output, errors = victim.communicate(timeout=60)

    summary, [run] = json.loads(output), runs_in(Workspace(workspace))
    assert (victim.returncode, "Traceback" in errors, summary) == (128 + number, False, run.summary())
    assert (summary["status"], summary["model_requests"]) == ("crashed", len(models.requests))
    assert statuses(summary) == ["completed"] * 2 + ["not_run"] * 4
    assert summary["error"] in errors
    assert httpx.get(f"{prefect_url}/flow_runs/{run.flow_run}").json()["state_type"] == "CRASHED"
    models.fault = lambda request: None
    assert toolglot(*printed_command(summary["error"]), "--json").json["rows"] == 100
    assert max(models.asked().values()) == 1


def test_a_signal_before_the_run_begins_says_so(recipe, start, workspace):
    with Workspace(workspace).lock("shop"):
        victim = start("build", recipe())
        assert "Waiting for another build" in victim.stderr.readline()
        victim.terminate()
        summary = json.loads(victim.communicate(timeout=60)[0])

    assert (victim.returncode, summary["run"]) == (143, None)
    assert "interrupted before a run began" in summary["error"]
