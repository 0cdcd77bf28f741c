"""Builds through the Batch and Responses APIs."""

import os
import subprocess
from collections import Counter

import pytest
from harness import DROP, command, rows_of
from openai_platform import Platform

from toolglot.models import batches

SHAPES = {"single": 1, "nested": 1, "clarify": 1}
PRICES = {"input_price": 1, "output_price": 10}


@pytest.fixture
def models(monkeypatch):
    monkeypatch.setattr(batches, "_QUIET_SECONDS", 0.3)
    with Platform() as server:
        yield server


@pytest.fixture
def plain(recipe, build, models, tmp_path):
    run = build(recipe(rows=12, shapes=SHAPES, **models.roles(**PRICES)), workspace=tmp_path / "plain")
    models.requests.clear()
    return run


def test_batches_give_the_same_rows_at_half_the_price_although_items_fail_and_expire(
    plain, recipe, build, models, toolglot, monkeypatch
):
    tries = Counter()

    def fate(line):
        tries[key := line["custom_id"]] += 1
        return {"0": 500, "1": "expired"}.get(key[0], 200) if tries[key] == 1 else 200

    monkeypatch.setattr(batches, "MOST_REQUESTS", 7)
    models.fate, path = fate, recipe(rows=12, shapes=SHAPES, **models.roles(batch=True, **PRICES))
    probed = build(path, until="probe")
    estimate = toolglot("build", path, "--dry-run", "--json").json["estimate"]

    run = build(path)

    assert rows_of(run.snapshot) == rows_of(plain.snapshot) and max(tries.values()) == 2
    assert max(len(models.lines_of(batch)) for batch in models.batches.values()) <= 7
    direct = sum(request["path"].endswith("completions") for request in models.requests)
    assert models.paid.total() + direct == plain.model_requests == probed.model_requests + run.model_requests
    assert run.summary()["cost"] == pytest.approx(
        (models.paid.total() / 2 + direct - probed.model_requests) * 200 / 1e6
    )
    assert (estimate["batch_waits"], estimate["batch_saving"]) == (
        6,
        pytest.approx(estimate["cost"], abs=1e-5),
    )
    assert build(path).model_requests == 0


def test_a_queue_that_is_too_small_gets_smaller_batches_and_a_refused_item_costs_its_row(
    recipe, build, models
):
    models.most_queued = 3
    models.fate = lambda line: 400 if "find_lamp" in line["body"]["messages"][-1]["content"] else 200
    run = build(
        recipe(languages=["en"], rows=8, max_attempts=1, **models.roles(batch=True)), until="generate"
    )
    assert 0 < run.stage("generate").reasons["refused"] == 8 - run.stage("generate").kept < 8


def test_a_budget_lets_what_it_allows_be_finished(recipe, build, models):
    run = build(recipe(budget={"requests": 12}, shapes={"single": 1}, **models.roles(batch=True)))
    assert "budget" in run.error and run.model_requests <= 12 and models.paid.total() > 5


def test_a_server_without_batches_is_named(recipe, build, models):
    models.fault = lambda request: (404, {}, {}) if "files" in request["path"] else None
    assert "has no Batch API; set batch = false" in build(recipe(**models.roles(batch=True))).error


@pytest.mark.parametrize(
    ("settings", "is_due"),
    [
        (
            {"batch": True},
            lambda request: request["method"] == "POST" and request["path"].endswith("batches"),
        ),
        ({"batch": True, "api": "responses"}, lambda request: request["path"].endswith("content")),
        ({"api": "responses"}, lambda request: "function_call_output" in str(request["body"])),
    ],
    ids=["before it learns the batch's id", "before it has the results", "responses"],
)
def test_a_killed_build_gives_the_rows_of_a_plain_one_and_pays_for_no_batch_twice(
    settings, is_due, plain, recipe, build, models, workspace, prefect_url
):
    path = recipe(rows=12, shapes=SHAPES, **models.roles(**settings))
    with subprocess.Popen(
        command("build", path, "--workspace", workspace), env=os.environ | {"PREFECT_API_URL": prefect_url}
    ) as victim:
        models.fault = lambda request: victim.kill() or DROP if is_due(request) else None
    models.fault = lambda request: None
    assert victim.returncode == -9

    assert rows_of(build(path).snapshot) == rows_of(plain.snapshot)
    submitted = Counter(
        line["custom_id"] for batch in models.batches.values() for line in models.lines_of(batch)
    )
    assert set(submitted.values()) == ({1} if "batch" in settings else set())
    assert ("api" in settings) != any(request["path"].endswith("completions") for request in models.requests)
