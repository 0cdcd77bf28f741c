"""What a run that succeeds must still tell its user."""

import json

from harness import rows_of

from toolglot import load_snapshot
from toolglot.snapshots.diffing import differences


def note_with(run, words):
    [note] = [note for note in run.notes if words in note]
    return note


def test_entries_that_match_nothing_are_named_and_those_that_match_are_not(recipe, build, toolglot, shop):
    shop.extra = lambda _: {"customer": {"FullName": "Ida Moe"}, "raw": json.dumps({"phone": "5550100"})}
    source = {
        "allow": ["get /things/0", "POST /thing"],
        "mask": {"fields": ["full_name", "phone", "customer.email"]},
    }
    path = recipe(source=source, tools={"exclude": ["*_5", "admin*"]})

    run = build(path, until="probe")

    assert [note.split("'")[-2] for note in run.notes] == ["admin*", "POST /thing", "customer.email"]
    assert not any(", '" in note for note in run.notes)
    listing = toolglot("tools", path, "--probe").stderr
    assert all(note in listing for note in run.notes)


def test_a_healthy_probe_has_nothing_to_say_and_a_failing_one_names_its_tools(recipe, build, shop):
    path = recipe(operations=2)
    assert build(path, until="probe").notes == []
    shop.fault = lambda request: (410, {}, {}) if request["path"] == "/things/1" else None

    runs = [build(path, until="probe") for _ in range(3)]

    for run in runs[:2]:
        assert "find_chair_lamp_1 (dead)" in note_with(run, "Failing now")
    assert [note.partition(".")[0] for note in runs[2].notes] == ["Not used: find_chair_lamp_1 (dead)"]


def test_drift_is_told_by_the_build_and_by_the_diff(recipe, build, shop):
    first = build(path := recipe(operations=2))
    shop.extra = lambda request: {"size": "large"} if request["path"] == "/things/1" else {}

    second = build(path)

    assert note_with(second, "Recorded anew").endswith(": find_chair_lamp_1.")
    found = differences(load_snapshot(first.snapshot), load_snapshot(second.snapshot))
    assert {row.why for row in found if row.change == "changed"} == {"its tool find_chair_lamp_1 drifted"}


def test_shapes_that_the_test_split_lacks_are_named(recipe, build):
    run = build(recipe(operations=12, rows=40, shapes={"single": 1, "nested": 1}))

    assert {row["shape"] for row in rows_of(run.snapshot).values() if row["split"] == "test"} == {"single"}
    assert "shapes: nested." in note_with(run, "The test split")


def test_a_dry_run_warns_of_what_would_stop_the_build_or_hide_its_cost(recipe, toolglot, models):
    roles = models.roles(input_price=1)
    assert toolglot("build", recipe(**roles), "--dry-run", "--json").json["estimate"]["notes"] == []

    roles["solver"] = models.roles(api_key_env="UNSET")["solver"]
    done = toolglot("build", recipe(budget={"requests": 10, "cost": 99}, **roles), "--dry-run")

    budget, price, key = done.stderr.splitlines()
    assert done.returncode == 0
    assert ("budget.requests = 10" in budget, "leaves out solver," in price, "UNSET" in key) == (True,) * 3


def test_a_build_without_a_recipe_says_that_it_is_the_trial(toolglot, recipe):
    assert "built-in trial" in toolglot("build", "--until", "collect", "--dry-run").stderr
    recipe()
    assert "trial" not in toolglot("build", "--until", "collect", "--dry-run").stderr
