"""Builds from servers that others wrote, opened with the libraries that users have."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import duckdb
import httpbin
import jsonschema
import pandas as pd
from harness import free_port, rows_of
from werkzeug.serving import make_server

LOAD = """
import datasets, json, sys
rows = datasets.load_dataset(sys.argv[1], cache_dir=sys.argv[2])
print(json.dumps({row["id"]: row["calls"] for split in rows.values() for row in split}))
"""


def load_with_datasets(snapshot, cache):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    return json.loads(subprocess.check_output([sys.executable, "-c", LOAD, snapshot, cache], env=env))


@contextmanager
def serving(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def test_httpbin_gives_500_executed_rows_that_pandas_duckdb_and_datasets_open(
    recipe, build, tmp_path, sandbox_snapshot
):
    with serving(httpbin.app) as url:
        sources = [{"location": f"{url}/spec.json", "base_url": url}]
        languages = ["en", "es", "de", "ja", "ar"]
        run = build(
            recipe(sources=sources, languages=languages, rows=500, shapes=None, http={"deadline_seconds": 3})
        )

    frame = pd.read_parquet(run.snapshot / "data")
    assert frame["language"].value_counts().to_dict() == dict.fromkeys(languages, 100)
    assert set(frame["verification"]) == {"executed"}
    assert duckdb.sql(f"select count(distinct id) from '{run.snapshot}/data/*.parquet'").fetchall() == [
        (500,)
    ]
    japanese = frame[frame["language"] == "ja"]
    assert all(
        query.split()[0] in "".join(messages) for query, messages in japanese[["query", "messages"]].values
    )
    tools = pd.read_parquet(run.snapshot / "tools.parquet").set_index("name")["parameters"]
    calls = load_with_datasets(run.snapshot, tmp_path / "hf")
    assert len(calls) == 500
    for call in (call for own in calls.values() for call in own if call["name"] != "search_tools"):
        jsonschema.validate(call["arguments"], json.loads(tools[call["name"]]))
    # Both folders have the same name, and must not share a cache entry.
    assert load_with_datasets(sandbox_snapshot, tmp_path / "hf").keys() == rows_of(sandbox_snapshot).keys()


def test_a_list_of_apis_ends_as_executed_rows_from_those_that_work(recipe, build, shop, tmp_path):
    def documented(environ, start_response):
        page = b"<html><h1>Tides</h1><p>GET /api/tides?port=Kiel gives the next tide.</p></html>"
        status, kind, body = {
            "/docs": ("200 OK", "text/html", page),
            "/api/tides": ("200 OK", "application/json", b'{"high": "06:12"}'),
        }.get(environ["PATH_INFO"], ("404 Not Found", "text/plain", b"no"))
        start_response(status, [("Content-Type", kind)])
        return [body]

    with serving(documented) as tides:
        shop.write_spec(tmp_path / "spec.json", 2)
        spec = json.loads((tmp_path / "spec.json").read_text()) | {"servers": [{"url": "/"}]}
        answers = {"/openapi.json": (200, spec, {})}
        shop.fault = lambda request: (
            None if "things" in request["path"] else answers.get(request["path"], (404, {}, {}))
        )
        links = {"Shop": f"{shop.url}/", "Tides": f"{tides}/docs", "Gone": f"http://127.0.0.1:{free_port()}/"}
        lines = "".join(f"| [{name}]({link}) | About {name} | No |\n" for name, link in links.items())
        (tmp_path / "apis.md").write_text(
            f"### Weather\n| API | Description | Auth |\n|---|---|---|\n{lines}"
        )
        run = build(recipe(sources=[{"location": "apis.md"}], http={"private_hosts": ["127.0.0.1"]}))

    rows = rows_of(run.snapshot).values()
    assert {(row["calls"][0]["app"].lower(), row["verification"]) for row in rows} == {
        ("shop", "executed"),
        ("tides", "executed"),
    }
    assert run.stage("collect").rejected == 1


def test_a_failure_that_comes_as_a_200_is_a_reject_and_a_long_result_is_thinned_for_all(
    recipe, build, shop, models
):
    build(recipe(), until="probe")
    shop.extra = lambda request: {"items": "word " * 4000}
    shop.fault = lambda request: (
        (200, {"code": 400, "msg": "bad key0"}, {}) if "A0x1" in str(request["query"]) else None
    )

    run = build(recipe(rows=60, languages=["en"], answer={"max_result_chars": 500}))

    assert run.stage("answer").reasons.keys() == {"call_failed"}
    seen = {
        m["content"]
        for request in models.answered
        for m in request["body"]["messages"]
        if m["role"] == "tool"
    }
    for row in rows_of(run.snapshot).values():
        [result] = [message["content"] for message in row["messages"] if message["role"] == "tool"]
        assert result in seen and "size" in json.loads(result) and "items" not in result


def test_no_key_and_no_personal_data_reaches_any_file_log_or_model(recipe, toolglot, shop, models, workspace):
    api_key, model_key, person = (
        "planted-api-key-7731",
        "planted-model-key-5519",
        ["Zoltana Quibble", "zq@mail.example"],
    )
    shop.extra = lambda request: {
        "echo": request["headers"]["authorization"],
        "customer": {"Name": person[0], "note": f"write to {person[1]}"},
    }
    shop.fault = lambda request: (
        (400, {"error": f"{api_key} {person[1]}"}, {}) if request["path"][-1] == "5" else None
    )
    complaint = 400, {"error": {"message": f"context length exceeded for {model_key}"}}, {}
    models.fault = lambda request: complaint if len(models.requests) == 9 else None
    source = {
        "auth": {"type": "bearer", "token_env": "API"},
        "mask": {"fields": ["name"], "patterns": [r"\S+@\S+"]},
    }
    path = recipe(source=source, **models.roles(api_key_env="MODEL"))

    # Prefect runs embedded here, so that its database is among the files.
    done = toolglot("build", path, env={"API": api_key, "MODEL": model_key, "PREFECT_API_URL": ""})

    assert done.returncode == 0, done.stderr
    assert shop.requests[0]["headers"]["authorization"] == f"Bearer {api_key}"
    files = [file for file in workspace.rglob("*") if file.is_file()]
    assert "prefect.db" in {file.name for file in files}
    texts = [
        pd.read_parquet(file).map(str).to_csv()
        if file.suffix == ".parquet"
        else file.read_bytes().decode(errors="replace")
        for file in files
    ]
    everything = "".join([*texts, done.stdout, done.stderr, *models.asked()])
    assert [planted for planted in (api_key, model_key, *person) if planted in everything] == []
    assert "[hidden]" in everything

    assert "Forgot" in toolglot("prune", "--source", "shop").stderr
    assert b"customer" not in b"".join(file.read_bytes() for file in workspace.glob("toolglot.db*"))
