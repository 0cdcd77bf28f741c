"""Whatever goes wrong, nothing paid for is lost and no bad snapshot is written."""

import os
import random
import resource
import shlex
import signal
import subprocess
import threading
import time

import httpx
import pytest
from harness import DROP, Loopback, ModelServer, command, rows_of, wait_for

from toolglot import load_snapshot
from toolglot.runs.run import runs_in
from toolglot.snapshots.verifying import faults_in
from toolglot.storage.workspace import Workspace

IN_FLIGHT = 8


def flaky(share, seed):
    chance = random.Random(seed)
    faults = [DROP, (429, {}, {}), (500, {}, {})]
    return lambda request: chance.choice(faults) if chance.random() < share else None


def test_a_fifth_of_all_requests_failing_changes_no_row(recipe, build, models, shop, tmp_path):
    calm = build(path := recipe(shapes=None, rows=60), workspace=tmp_path / "calm")
    models.fault, shop.fault = flaky(0.2, 1), flaky(0.2, 2)

    stormy = build(path)

    assert stormy.model_requests > 1.15 * calm.model_requests
    assert rows_of(stormy.snapshot) == rows_of(calm.snapshot)
    assert models.most_in_flight <= IN_FLIGHT


def test_when_the_judge_goes_down_the_printed_command_resumes(recipe, toolglot, models):
    with ModelServer() as judge, Loopback() as webhook:
        judge.fault = lambda request: DROP if len(models.requests) > 5 else None
        judges = judge.roles(patience_seconds=2)["judges"]
        failed = toolglot("build", recipe(judges=judges, webhook=webhook.url), "--json")

        assert failed.returncode == 1
        assert [stage["status"] for stage in failed.json["stages"]][2:4] == ["completed", "failed"]
        assert "Traceback" not in failed.stderr
        assert "score failed: the judge" in failed.stderr
        assert [request["body"]["event"] for request in webhook.requests] == ["failed"]

        judge.fault = lambda request: None
        resumed = toolglot(*shlex.split(failed.stderr.rpartition("Resume: toolglot ")[2]), "--json")

    assert (resumed.returncode, resumed.json["rows"]) == (0, 20)
    assert [stage["status"] for stage in resumed.json["stages"]] == ["reused"] * 3 + ["completed"] * 3
    assert max(models.asked("writer").values()) == 1


@pytest.mark.parametrize(
    "limit", [{"requests": 30}, {"tokens": 15000}, {"cost": 0.02}], ids=lambda limit: next(iter(limit))
)
def test_a_budget_stops_a_run_that_can_be_resumed(recipe, build, models, limit):
    with Loopback() as webhook:
        path = recipe(budget=limit, webhook=webhook.url, **models.roles(input_price=1, output_price=1))
        runs = [build(path)]
        while runs[-1].status == "failed":
            assert "reached its budget" in runs[-1].error
            assert len(runs) < 8
            runs.append(build(path, stage=runs[-1].resume_stage))

    [(measure, most)] = limit.items()
    assert all(run.summary()[measure.replace("requests", "model_requests")] <= most * 1.05 for run in runs)
    assert [request["body"]["event"] for request in webhook.requests] == ["budget"] * (len(runs) - 1) != []
    assert (runs[-1].rows, max(models.asked().values())) == (20, 1)


def test_a_bad_night_leaves_latest_alone_until_the_drop_is_accepted(recipe, build, shop):
    good = build(path := recipe(probe={"retire_after": 2}))
    shop.fault = lambda request: (404, {}, {}) if request["path"][-1] in "0123" else None

    assert build(path).snapshot == good.snapshot  # one failed probe retires nothing
    bad = build(path)
    assert "live tools fell from 6 to 2" in bad.error
    assert bad.error.endswith("--accept-drop")
    assert load_snapshot(good.snapshot.parent).path == good.snapshot

    accepted = build(path, stage="probe", accept_drop=True)
    assert load_snapshot(good.snapshot.parent).path == accepted.snapshot != good.snapshot
    assert "rows fell from 20 to 10" in build(recipe(probe={"retire_after": 2}, rows=10)).error


def test_no_rows_is_a_failure_that_names_the_reasons(recipe, build, workspace):
    run = build(recipe(languages=["ru"], rows=4))

    assert "no row was accepted: wrong_language 20" in run.error
    assert not (workspace / "snapshots").exists()


def test_a_stage_that_keeps_nothing_of_a_fair_sample_stops_the_run(recipe, build, models):
    models.fault = lambda request: time.sleep(0.01)
    run = build(recipe(languages=["ru"], rows=5000))

    assert "score failed: it kept 0 of 250 rows (wrong_language 250)" in run.error
    assert len(models.requests) < 2500


def test_a_share_that_is_not_reached_is_named_with_its_cause(recipe, build):
    run = build(recipe(languages=["en", "ru"], rows=8, shapes={"single": 3, "permission": 1}))

    assert run.rows == 3
    assert [str(shortfall) for shortfall in run.shortfalls] == [
        "en has 0 of 1 permission rows: this shape needs two apps that do the same job",
        "ru has 0 of 3 single rows: 15 were drawn, and rejected as wrong_language 15",
        "ru has 0 of 1 permission rows: this shape needs two apps that do the same job",
    ]


def test_spoiled_replies_are_rejects_and_every_stage_adds_up(recipe, build, models):
    models.defects = 0.1
    run = build(recipe(shapes=None, rows=60))

    generate, score, answer, snapshot = run.stages[2:]
    for earlier, later in ((generate, score), (score, answer), (answer, snapshot)):
        assert earlier.kept == later.kept + later.rejected
    assert run.rows == 60
    assert {"truncated", "unreadable_reply", "low_score", "solver_disagreed", "wrong_language"} <= {
        reason for stage in run.stages for reason in stage.reasons
    }


@pytest.fixture
def start(workspace, prefect_url):
    """Starts a build in a process of its own."""
    env = os.environ | {"PREFECT_API_URL": prefect_url, "TOOLGLOT_WORKSPACE": str(workspace)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return lambda path, **options: subprocess.Popen(command("build", path), env=env, **quiet, **options)


@pytest.mark.parametrize("stage", ["collect", "probe", "generate", "score", "answer", "snapshot"])
def test_after_kill_9_the_same_command_gives_the_same_rows(
    stage, recipe, build, start, models, shop, tmp_path, workspace, prefect_url
):
    with Loopback() as specs, Loopback() as webhook:
        path = recipe(rows=40, source={"location": f"{specs.url}/shop.json"}, webhook=webhook.url)
        specs.answer = lambda request: httpx.Response(
            200, content=(tmp_path / "shop.json").read_bytes()
        ).json()
        undisturbed = build(path, workspace=tmp_path / "undisturbed")
        for server in (specs, shop, models):
            server.requests.clear()
            server.answered.clear()
        snapshots = workspace / "snapshots" / "shop"
        is_due = {
            "collect": lambda: specs.requests,
            "probe": lambda: len(shop.requests) > 5,
            "generate": lambda: models.asked("writer").total() > 10,
            "score": lambda: models.asked("judge").total() > 10,
            "answer": lambda: models.asked("solver").total() > 20,
            "snapshot": lambda: any(snapshots.glob(".unfinished-*/data/*")),
        }[stage]
        victim = start(path)
        specs.fault = shop.fault = models.fault = lambda request: victim.kill() if is_due() else None
        while victim.poll() is None:
            if stage == "snapshot" and is_due():
                victim.kill()
            time.sleep(0.002)
        specs.fault = shop.fault = models.fault = lambda request: None
        assert victim.returncode == -signal.SIGKILL, victim.stderr.read()
        assert not list(snapshots.glob("[!.]*"))

        resumed = build(path)

    assert rows_of(resumed.snapshot) == rows_of(undisturbed.snapshot)
    assert sum(times - 1 for times in models.asked().values()) <= IN_FLIGHT
    assert not list(snapshots.glob(".*"))
    _, killed = runs_in(Workspace(workspace))
    assert killed.status == "crashed"
    assert httpx.get(f"{prefect_url}/flow_runs/{killed.flow_run}").json()["state_type"] == "CRASHED"
    assert [request["body"]["event"] for request in webhook.requests] == ["crashed"]


def test_ctrl_c_ends_a_run_at_once_and_loses_nothing(recipe, build, start, models):
    models.fault = lambda request: time.sleep(0.05)
    path = recipe(rows=400, languages=["en"])
    # A shell's background jobs inherit an ignored SIGINT.
    victim = start(path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: len(models.requests) > 30)

    victim.send_signal(signal.SIGINT)
    errors = victim.communicate(timeout=60)[1]

    assert (victim.returncode, "Traceback" in errors) == (130, False)
    assert len(models.requests) < 400
    models.fault = lambda request: None
    assert build(path).rows == 400
    assert max(models.asked().values()) == 1


def test_a_disk_that_takes_no_more_loses_nothing(recipe, build, start, models, tmp_path):
    path = recipe(rows=200)
    # No file may grow past this, which the cache reaches partway.
    full = start(path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000)))
    errors = full.communicate(timeout=120)[1]
    assert (full.returncode, "Traceback" in errors) == (1, False)
    assert "failed: the database failed" in errors
    assert len(models.requests) > 20

    resumed = build(path)

    assert sum(times - 1 for times in models.asked().values()) <= IN_FLIGHT
    assert not faults_in(load_snapshot(resumed.snapshot))
    assert rows_of(resumed.snapshot) == rows_of(build(path, workspace=tmp_path / "roomy").snapshot)


def test_two_builds_of_one_dataset_never_overlap(recipe, start, models, workspace):
    second_is_waiting = threading.Event()
    models.fault = lambda request: second_is_waiting.wait(120) and None
    first = start(path := recipe())
    wait_for(lambda: models.requests)

    second = start(path)
    assert "Waiting for another build of shop" in second.stderr.readline()
    second_is_waiting.set()

    assert (first.wait(120), second.wait(120)) == (0, 0)
    later, earlier = runs_in(Workspace(workspace))
    assert (later.started >= earlier.ended, later.model_requests) == (True, 0)


def test_a_failed_preview_is_resumed_as_a_preview(recipe, build, workspace):
    run = build(path := recipe(budget={"requests": 5}), preview=4)

    assert run.error.endswith(f"Resume: toolglot build {path} --workspace {workspace} --preview 4")
