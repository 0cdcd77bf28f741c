"""`toolglot serve` as a real process, and its UI in a real browser."""

import os
import re
import shutil
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from harness import DROP, Loopback, command, free_port, run_toolglot, wait_for, write_recipe
from playwright.sync_api import expect, sync_playwright

from toolglot.runs.run import runs_in
from toolglot.stages import STAGES
from toolglot.storage.workspace import Workspace

pytestmark = pytest.mark.slow
YEARLY = "0 2 29 2 *"


class Served:
    def __init__(self, spawn, recipe, workspace):
        self.workspace, port = Workspace(workspace), free_port()
        self.process = spawn(command("serve", recipe, "--port", port, "--workspace", workspace))
        self.ui = f"http://127.0.0.1:{port}"
        wait_for(lambda: "The next run" in self.process.log.read_text() or self.process.poll())
        assert f"The Prefect UI is at {self.ui}" in self.process.log.read_text()
        [self.deployment] = self.post("/deployments/filter")

    def post(self, path, **body):
        for _ in range(20):
            response = httpx.post(f"{self.ui}/api{path}", json=body, timeout=60)
            if response.status_code != 503:  # its SQLite is busy; Prefect's own client tries again too
                break
            time.sleep(0.5)
        return response.raise_for_status().json()

    def trigger(self, **parameters):
        return self.post(f"/deployments/{self.deployment['id']}/create_flow_run", parameters=parameters)["id"]

    def state(self, flow_run):
        return httpx.get(f"{self.ui}/api/flow_runs/{flow_run}", timeout=60).json()["state_type"]

    def runs(self, status):
        return [run for run in runs_in(self.workspace) if run.status == status]


@pytest.fixture
def recipe(tmp_path, models, shop):
    def write(**settings):
        usual = {
            "name": "shop",
            "languages": ["en", "ja"],
            "rows": 12,
            "shapes": {"single": 1},
            "schedule": YEARLY,
        }
        sources = [shop.write_spec(tmp_path / "shop.json", 6)]
        roles = models.roles(patience_seconds=2)
        return write_recipe(tmp_path / "toolglot.toml", **usual | {"sources": sources} | roles | settings)

    return write


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    # The UI may ask for outside logos; nothing but loopback resolves.
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback, "--disable-quic"])
        expect.set_options(timeout=60_000)
        yield browser.new_page(viewport={"width": 1500, "height": 1100})
        browser.close()


def test_a_schedule_fires_and_its_run_is_in_the_ui_beside_an_earlier_build(
    recipe, spawn, workspace, shop, page
):
    hostile = "<img src=x onerror=\"document.title='owned'\">"
    shop.fault = lambda request: (400, {"error": hostile}, {}) if request["path"].endswith("5") else None
    earlier = run_toolglot(
        "build", recipe(), "--workspace", workspace, "--json", env={"PATH": os.environ["PATH"]}
    )
    served = Served(spawn, recipe(schedule="* * * * *", timezone="Asia/Tokyo"), workspace)
    recipe(schedule="* * * * *", timezone="Asia/Tokyo", rows=14)

    scheduled = wait_for(lambda: next((run for run in served.runs("completed") if run.rows == 14), None), 180)
    wait_for(lambda: served.state(scheduled.flow_run) == "COMPLETED")

    assert served.deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    first = served.runs("completed")[-1]
    tasks = served.post(
        "/task_runs/filter", flow_runs={"id": {"any_": [first.flow_run]}}, sort="EXPECTED_START_TIME_ASC"
    )
    assert tuple(dict.fromkeys(re.match(r"\w+", task["name"])[0] for task in tasks)) == STAGES
    assert {task["state_type"] for task in tasks} == {"COMPLETED"}

    page.goto(f"{served.ui}/v2/runs")
    expect(page.get_by_text(f"shop {earlier.json['run']}")).to_be_visible()
    page.get_by_text(f"shop {scheduled.id}").click()
    # The list of runs has a tab of this name too, so wait for the run's own page.
    expect(page.get_by_role("tab", name="Artifacts")).to_be_visible()
    page.get_by_role("tab", name="Task Runs").click()
    for name in (
        "collect",
        "probe",
        "generate ja single 1-7",
        "score en single 1-7",
        "answer en single 1-7",
        "snapshot",
    ):
        expect(page.get_by_role("link", name=name, exact=True).first).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    for key in ("funnel", "reject-reasons", "probe-verdicts", "sample-rows", "tokens-and-cost", "changes"):
        expect(page.get_by_text(key, exact=True).first).to_be_visible()
    page.get_by_text("probe-verdicts", exact=True).first.click()
    expect(page.get_by_text("<img src=x").first).to_be_visible()
    assert page.title() != "owned"


def test_retry_resumes_a_failed_run_and_a_parameter_picks_the_stage(recipe, spawn, workspace, models, page):
    models.fault = lambda request: (
        DROP if request["body"]["model"] == "solver" and models.asked("solver") else None
    )
    served = Served(spawn, recipe(), workspace)
    flow_run = served.trigger()
    wait_for(lambda: served.state(flow_run) == "FAILED")
    models.fault = lambda request: None

    page.goto(f"{served.ui}/v2/runs/flow-run/{flow_run}")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Retry").click()
    page.get_by_role("button", name="Retry").last.click()
    wait_for(lambda: served.state(flow_run) == "COMPLETED")

    [retried] = served.runs("completed")
    assert [stage.status for stage in retried.stages] == ["reused"] * 4 + ["completed"] * 2
    assert max(models.asked().values()) == 1

    picked = served.trigger(stage="score", only=True)
    wait_for(lambda: served.state(picked) == "COMPLETED")
    assert [stage.status for stage in served.runs("completed")[0].stages][2:5] == [
        "reused",
        "completed",
        "not_run",
    ]

    served.process.terminate()
    assert served.process.wait(120) == 0


def test_after_a_kill_and_downtime_the_run_is_crashed_and_one_run_catches_up(
    recipe, spawn, workspace, models, tmp_path
):
    with Loopback() as webhook:
        models.fault = lambda request: DROP
        path = recipe(webhook=webhook.url, **models.roles(patience_seconds=600))
        served = Served(spawn, path, workspace)
        killed = served.trigger()
        wait_for(lambda: models.requests)
        for nights in (1, 2, 3):  # what the scheduler leaves behind over three days without a runner
            due = (datetime.now(UTC) - timedelta(days=nights)).isoformat()
            state = {"type": "SCHEDULED", "state_details": {"scheduled_time": due}}
            served.post(
                f"/deployments/{served.deployment['id']}/create_flow_run",
                state=state,
                tags=["auto-scheduled"],
            )
        served.process.end()
        models.fault = lambda request: None

        served = Served(spawn, path, workspace)
        [caught_up] = wait_for(lambda: served.runs("completed"))
        wait_for(lambda: served.state(caught_up.flow_run) == "COMPLETED")

    states = sorted(run["state_type"] for run in served.post("/flow_runs/filter"))
    assert [state for state in states if state != "SCHEDULED"] == [
        "CANCELLED",
        "CANCELLED",
        "COMPLETED",
        "CRASHED",
    ]
    assert served.state(killed) == "CRASHED"
    assert [request["body"]["event"] for request in webhook.requests] == ["crashed"]
