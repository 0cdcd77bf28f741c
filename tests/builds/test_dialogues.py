"""Dialogues, and builds that write."""

import csv
import json
import os
import subprocess

import pytest
import standin
import standin_roles
from depot import POLICY, RESET, WRITES, Depot, assert_own_world
from harness import command, rows_of, write_recipe
from scripted import calling

from toolglot import evaluate, export
from toolglot.conversation import calls_in, user_texts
from toolglot.storage.parquet import read_dicts

SHAPES = {"dialogue": 4, "recover": 1, "refuse": 1}
AGENT = {"system_prompt": "policy.md", "tools": "all", "confirm_writes": True}


@pytest.fixture
def depot():
    with Depot() as server:
        yield server


@pytest.fixture
def recipe(tmp_path, models, depot):
    def write(source=RESET, **settings):
        (tmp_path / "policy.md").write_text(f"{POLICY}\n")
        usual = {"name": "depot", "rows": 36, "shapes": SHAPES, "agent": AGENT, "score": {"audit": 0}}
        sources = {"sources": [depot.write_spec(tmp_path / "depot.json", **source)]}
        return write_recipe(tmp_path / "toolglot.toml", **usual | sources | models.roles() | settings)

    return write


def saying(message):
    message = {"content": json.dumps(message)} if "content" not in message else message
    return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}, {}


def facts_in(request, key):
    text = request["body"]["messages"][-1]["content"] or ""
    return (
        json.loads(text)
        if text.startswith("{") and f'"{key}": ' in text and not request["body"].get("tools")
        else None
    )


def due(request):
    """The stand-in's own reply, and the name of the tool that it calls."""
    message = standin.complete(request["body"])["choices"][0]["message"]
    return message, (message.get("tool_calls") or [{"function": {"name": None}}])[0]["function"]["name"]


def rejects_of(run):
    return [reject for reject in read_dicts(run.snapshot / "rejects.parquet") if reject["stage"] == "answer"]


def test_each_row_sees_its_own_writes_and_a_rebuild_sends_none(build, recipe, depot, models, toolglot):
    path = recipe(rows=90, languages=["de", "ja", "es"], user=models.roles()["writer"] | {"model": "user"})
    estimate = toolglot("build", path, "--dry-run", "--json").json["estimate"]
    assert not depot.requests
    depot.parcels["P-101"]["is_sent"] = True  # someone has used it since its last reset

    run = build(path)

    rows = list(rows_of(run.snapshot).values())
    assert len(rows) == 90 and {row["shape"] for row in rows} == SHAPES.keys()
    for row in rows:
        assert_own_world(row)
        assert row["messages"][0] == {"role": "system", "content": POLICY}
        assert len(row["tools"]) == 5  # all but the reset
        assert row["shape"] == "refuse" or 2 <= len(user_texts(row["messages"])) <= 8
        for at, message in enumerate(row["messages"]):
            if any(call["function"]["name"] in WRITES for call in calls_in(message)):
                assert row["messages"][at - 2]["content"].endswith("?")
    names = [" ".join(call["name"] for call in row["calls"]) for row in rows]
    assert any("insure_parcel get_parcel" in one for one in names) and any(
        "search_parcels" in one for one in names
    )
    assert not any(row["calls"] for row in rows if row["shape"] == "refuse")
    assert {"409", "404"} <= {
        m["content"][11:14] for row in rows if row["shape"] == "recover" for m in row["messages"]
    }
    assert depot.parcels == Depot.seeded()
    assert 0 < len(depot.writes) <= estimate["most_writes"] and 0 < depot.resets <= estimate["most_resets"]
    heard = [json.loads(body)["messages"][-1]["content"] for body in models.asked("user")]
    assert len(heard) > 90 and not any("policy_id" in text or "is_sent" in text for text in heard)

    depot.requests.clear()
    assert (build(path).model_requests, depot.writes, depot.resets) == (0, [], 0)
    assert toolglot("build", path, "--dry-run", "--json").json["estimate"]["most_writes"] == 0


def test_without_a_reset_only_the_examples_records_are_written_and_each_once(build, recipe, depot):
    examples = [{"tool": "insure_parcel", "arguments": {"parcel_id": name}} for name in ("P-101", "P-102")]
    path = recipe({"examples": examples}, split={"by": "row"})

    run = build(path)
    build(path)
    build(path, stage="probe", fresh=True)

    assert sorted(depot.writes) == ["/parcels/P-101/insure", "/parcels/P-102/insure"]
    assert any("send_parcel (not_probed)" in note for note in run.notes)
    for row in rows_of(run.snapshot).values():
        insured = set()
        for call, message in zip(
            row["calls"], (m for m in row["messages"] if m["role"] == "tool"), strict=True
        ):
            insured |= {call["arguments"]["parcel_id"]} if call["name"] == "insure_parcel" else set()
            if call["name"] == "get_parcel" and call["arguments"]["parcel_id"] in insured:
                assert json.loads(message["content"])["policies"] == ["policy-0"]


def test_without_a_reset_a_writer_s_own_record_is_not_touched(build, recipe, depot, models):
    def stray(request):
        if facts := facts_in(request, "steps"):
            for step in facts["steps"]:
                step["working_arguments"] = dict.fromkeys(step["working_arguments"], "P-110")
            request["body"]["messages"][-1]["content"] = json.dumps(facts)

    models.fault = stray
    examples = [{"tool": "insure_parcel", "arguments": {"parcel_id": "P-101"}}]
    run = build(
        recipe({"examples": examples}, rows=10, agent=None, shapes={"single": 1}, split={"by": "row"})
    )
    assert depot.writes == ["/parcels/P-101/insure"]
    assert "P-110 is in none of its examples" in rejects_of(run)[0]["detail"]


def test_a_failed_reset_stops_the_run(build, recipe, depot):
    build(recipe(), until="probe")
    depot.reset_status = 400
    run = build(recipe())
    assert run.status == "failed" and "the reset of source 'depot' failed" in run.error


@pytest.mark.parametrize("dask", [None, pytest.param({"workers": 2}, marks=pytest.mark.slow)])
def test_a_kill_between_a_write_and_its_reset_loses_nothing(
    dask, build, recipe, depot, tmp_path, workspace, prefect_url
):
    undisturbed = build(recipe(), workspace=tmp_path / "undisturbed")
    path, respond, earlier = recipe(dask=dask), depot.fault, len(depot.writes)
    environment = os.environ | {"PREFECT_API_URL": prefect_url}
    with subprocess.Popen(
        command("build", path, "--workspace", workspace), env=environment, start_new_session=True
    ) as victim:

        def kill_late(request):
            answer = respond(request)
            if len(depot.writes) > earlier * 1.7 and depot.parcels != Depot.seeded():
                os.killpg(victim.pid, 9)
            return answer

        depot.fault = kill_late
    depot.fault = respond
    assert victim.returncode == -9 and depot.parcels != Depot.seeded()

    assert rows_of(build(path).snapshot) == rows_of(undisturbed.snapshot)
    assert depot.parcels == Depot.seeded()


def test_a_write_without_a_yes_or_on_another_record_or_a_user_who_knows_too_much_spoils_the_row(
    build, recipe, models
):
    def misbehave(request):
        body, user = request["body"], facts_in(request, "goal")
        if user and "[es]" in user["language"] and not user["dialogue"][-1]["assistant"].endswith("?"):
            return saying({"is_met": True, "message": f"{user.get('next_goal', '')} P-123"})
        if body.get("tools") and len(body["messages"]) > 1:
            language = {standin_language(m["content"]) for m in body["messages"] if m["role"] == "user"}
            if "de" in language:
                body["messages"][0]["content"] = ""  # so it does not ask
            if "en" in language and due(request)[1] in WRITES:
                return saying(calling("insure_parcel", {"parcel_id": "P-122"}))
        return None

    def standin_language(text):
        return standin_roles.PLACES[text.split()[0]][0]

    models.fault = misbehave
    run = build(recipe(rows=60, languages=["de", "en", "es"], shapes={"dialogue": 1}, max_attempts=1))

    reasons = {(reject["language"], reject["reason"]) for reject in rejects_of(run)}
    assert reasons == {("de", "against_policy"), ("en", "solver_disagreed"), ("es", "bad_user_turn")}
    for row in rows_of(run.snapshot).values():
        written = [call["arguments"]["parcel_id"] for call in row["calls"] if call["name"] in WRITES]
        assert all(f'«"{parcel}"»' in " ".join(user_texts(row["messages"])) for parcel in written)


def test_other_writes_are_right_where_the_state_ends_the_same(build, recipe, depot, models):
    def send_twice(request):
        message, name = due(request) if request["body"].get("tools") else (None, None)
        return saying(message | {"tool_calls": message["tool_calls"] * 2}) if name == "send_parcel" else None

    route = depot._route
    depot._route = lambda *parts: (204, None) if (answer := route(*parts))[0] == 409 else answer
    models.fault = send_twice
    settings = {"rows": 20, "shapes": {"dialogue": 1}, "max_attempts": 1}
    assert build(recipe(**settings)).rows == 20
    blind = build(recipe({"reset": RESET["reset"]}, **settings), accept_drop=True)
    assert rejects_of(blind) and all("its writes were" in reject["detail"] for reject in rejects_of(blind))


def test_real_questions_steer_the_plan_and_the_unserved_are_listed(build, recipe, models, tmp_path):
    lines = [f"please insure number {number}, I am a{number}@mail.test" for number in range(40)] + [
        "Weather <b>today</b>?"
    ]
    (tmp_path / "questions.txt").write_text("\n".join(lines))
    source = RESET | {"mask": {"patterns": [r"\S+@\S+"]}}

    run = build(
        recipe(
            source, agent=None, shapes={"single": 1}, split={"by": "row"}, questions={"file": "questions.txt"}
        )
    )

    assert next(iter(run.tool_rows)) == "insure_parcel" and run.tool_rows["insure_parcel"] > 36 / 2
    asked = "".join(models.asked("writer"))
    assert "real_questions" in asked and "mail.test" not in asked
    assert "Weather &lt;b&gt;today" in (run.snapshot / "report.html").read_text()


def test_dialogues_downstream(build, recipe, depot, models, workspace, tmp_path, toolglot):
    path = recipe(shapes=SHAPES | {"parallel": 1})
    snapshot = build(path).snapshot
    rows = list(rows_of(snapshot).values())
    turns = sum(message["role"] == "assistant" for row in rows for message in row["messages"])

    def exported(name, **options):
        out = tmp_path / f"{name}{len(options)}"
        tally = export(snapshot, name, out, **options)
        return tally, [
            json.loads(line) for file in out.glob("*.jsonl") for line in file.read_text().splitlines()
        ]

    for whole in ("openai", "trl", "sharegpt"):
        assert exported(whole)[0].examples == len(rows)
    tally, lines = exported("trl", per_turn=True)
    assert tally.examples == turns == len({line["id"] for line in lines})
    _, lines = exported("trl", sequential_calls=True, shape="parallel")
    assert all([m["role"] for m in line["messages"][2:6]] == ["assistant", "tool"] * 2 for line in lines)
    assert all(len(calls_in(message)) <= 1 for line in lines for message in line["messages"])
    for one_step in ("itc", "bfcl"):
        tally, _ = exported(one_step, shape="dialogue")
        assert not tally.skipped and tally.examples > 2 * tally.splits.total()

    toolglot("review", "sample", snapshot, "--rows", 50, "--out", "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as sheet:
        cells = "\n".join(line["query"] + line["reply"] for line in csv.DictReader(sheet))
    assert all(
        message["content"] in cells
        for row in rows
        for message in row["messages"][1:]
        if message["role"] != "tool"
    )

    def scores(model, **options):
        found = evaluate(
            snapshot, model=model, base_url=f"{models.url}/v1", split="all", workspace=workspace, **options
        )
        return found.summary()["overall"]

    def play(request):
        body = request["body"]
        if not body.get("tools") or len(body["messages"]) == 1:
            return None
        body["messages"][0]["content"] += " wait for a yes"
        message, name = due(request)
        has_looked = body["messages"][-1]["role"] == "tool"
        if body["model"] == "careful" and name in WRITES and not has_looked:
            return saying(
                calling("get_parcel", json.loads(message["tool_calls"][0]["function"]["arguments"]))
            )
        is_idle = body["model"] == "idle" or (body["model"] == "moody" and body["seed"] % 2)
        return saying({"content": "No."}) if is_idle and name in WRITES else None

    models.fault = play
    careful = scores("careful", live=path, trials=2)
    assert [careful[name] for name in ("success", "turn_success", "end_state", "pass_k")] == [1, 1, 1, 1]
    idle, moody = scores("idle", live=path), scores("moody", live=path, trials=4)
    assert idle["success"] < idle["turn_success"] < 1
    assert 0 < idle["end_state"] == moody["pass_k"] < moody["end_state"] < 1
    assert depot.parcels == Depot.seeded()
