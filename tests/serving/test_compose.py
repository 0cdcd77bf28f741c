"""The services of docker-compose.yml, as plain processes with its commands and its environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from harness import ROOT, command, free_port, rows_of, wait_for, write_recipe
from sqlalchemy import text

from toolglot.runs.run import runs_in
from toolglot.storage.database import open_database
from toolglot.storage.workspace import Workspace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def services():
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    rendering = [
        "docker-compose",
        "--env-file",
        os.devnull,
        "--profile",
        "dask",
        "config",
        "--format",
        "json",
    ]
    rendered = subprocess.run(
        rendering, cwd=ROOT, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True
    )
    return json.loads(rendered.stdout)["services"]


def test_every_service_is_unprivileged_on_loopback_and_built_from_this_folder(services):
    for name, service in services.items():
        assert service["user"] in ("1000", "postgres"), name
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}, name
        assert "image" in service or Path(service["build"]["context"], "Dockerfile").is_file(), name
    for name in ("scheduler", "dask-worker"):
        assert "host.docker.internal" in str(services[name]["extra_hosts"]), name
    recipes = next(volume for volume in services["scheduler"]["volumes"] if volume["target"] == "/recipes")
    assert Path(recipes["source"], Path(services["scheduler"]["command"][-1]).name).is_file()


@pytest.fixture
def up(services, postgres, spawn, tmp_path, workspace):
    """Starts a service, with host names, ports and folders moved to this machine, and waits for its health."""
    prefect, dask = free_port(), free_port()
    moves = {
        "postgres:5432": f"127.0.0.1:{postgres}",
        "//prefect:": "//127.0.0.1:",
        "dask-scheduler": "127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "4200": str(prefect),
        "8786": str(dask),
        "/workspace": str(workspace),
        "/recipes": str(tmp_path),
        "/home/toolglot": str(tmp_path),
    }

    def moved(value):
        pattern = re.compile("|".join(map(re.escape, moves)))
        return json.loads(pattern.sub(lambda found: moves[found[0]], json.dumps(value)))

    def start(name, arguments=None):
        service = moved(services[name])
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = service["environment"] | {"PATH": path, "HOME": str(tmp_path)}
        process = spawn(arguments or service["command"], env)
        if not arguments and (check := service.get("healthcheck")):
            wait_for(lambda: subprocess.run(check["test"][1:], env=env, capture_output=True).returncode == 0)
        return process

    start.api, start.dask = f"http://127.0.0.1:{prefect}/api", f"tcp://127.0.0.1:{dask}"
    start.database = moved(services["scheduler"]["environment"]["TOOLGLOT_DATABASE_URL"])
    start("prefect")
    return start


@pytest.fixture
def recipe(tmp_path, models, shop):
    def write(name, **settings):
        usual = {
            "name": "shop",
            "languages": ["en", "ja"],
            "sources": [shop.write_spec(tmp_path / "shop.json", 12)],
        }
        return write_recipe(tmp_path / name, **usual | models.roles() | settings)

    return write


def test_the_scheduler_builds_on_its_schedule_with_everything_in_postgresql(up, recipe, workspace):
    recipe("nightly.toml", rows=10, schedule="* * * * *", database_url_env="TOOLGLOT_DATABASE_URL")
    up("scheduler")

    run = wait_for(lambda: next((run for run in runs_in(Workspace(workspace)) if run.ended), None), 180)

    assert (run.error, run.rows) == (None, 10)
    wait_for(lambda: httpx.get(f"{up.api}/flow_runs/{run.flow_run}").json()["state_type"] == "COMPLETED")
    assert not (workspace / "toolglot.db").exists()
    with open_database(up.database).connect() as database:
        assert database.scalar(text("select count(*) from cache")) >= run.model_requests > 0


def test_dask_gives_the_rows_of_a_local_build_although_a_worker_is_killed(
    up, recipe, models, workspace, tmp_path
):
    local = up(
        "scheduler", command("build", recipe("local.toml", rows=200), "--workspace", tmp_path / "local")
    )
    up("dask-scheduler")
    workers = [up("dask-worker") for _ in range(2)]
    assert local.wait(300) == 0, local.log.read_text()
    needed = len(models.requests)
    models.requests.clear()
    models.most_in_flight, models.fault = 0, lambda request: time.sleep(0.1)
    on_dask = {
        "rows": 200,
        "database_url_env": "TOOLGLOT_DATABASE_URL",
        "dask": {"address": up.dask, "workers": 2},
    }

    stopped = up("scheduler", command("build", recipe("dask.toml", budget={"requests": 100}, **on_dask)))
    assert stopped.wait(300) == 1
    assert "reached its budget" in stopped.log.read_text()
    assert 90 <= len(models.requests) <= 100

    build = up("scheduler", command("build", recipe("dask.toml", **on_dask)))
    wait_for(lambda: len(models.requests) > needed / 2 or build.poll() is not None, 300)
    workers[0].kill()

    assert build.wait(300) == 0, build.log.read_text()
    assert rows_of(workspace / "snapshots" / "shop") == rows_of(tmp_path / "local" / "snapshots" / "shop")
    assert len(models.requests) <= needed + 8
    assert 4 < models.most_in_flight <= 8


def test_a_cluster_on_this_machine_needs_only_a_number_of_workers(recipe, toolglot):
    done = toolglot("build", recipe("dask.toml", rows=10, dask={"workers": 2}), "--json")

    assert (done.json["error"], done.json["rows"]) == (None, 10)
    assert "Traceback" not in done.stderr
