import json
import os
import re
from functools import partial

import fsspec
import handmade
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem
from handmade import row, tool
from moto.server import ThreadedMotoServer

from toolglot import Recipe, load_snapshot
from toolglot.errors import ToolglotError, UsageError
from toolglot.operations import Operation
from toolglot.records import Reason, Reject
from toolglot.rows import CRITERIA, Score
from toolglot.snapshots.publishing import publish
from toolglot.snapshots.verifying import faults_in

SECRETS = [
    "staging.acme.example",
    "10.1.2.3:81",
    "10.1.2.3 redirected",
    "wiki.corp",
    "gpu-7",
    "/home/",
    "tenant-42",
    "rejected words",
    "hooks.",
]


@pytest.fixture
def private(workspace):
    def served_at(address):
        return Operation(method="GET", base_url=address, path="/now")

    role = {"model": "m", "base_url": "http://gpu-7:8000/v1"}
    source = {
        "location": "/home/someone/spec.yaml",
        "base_url": "https://staging.acme.example",
        "headers": {"X-Tenant": "tenant-42"},
    }
    recipe = Recipe(
        sources=[source], writer=role, judges=[role], solver=role, webhook="https://hooks.example/x"
    )
    tools = [
        tool(operation=served_at("https://staging.acme.example"), licence="CC-BY-4.0"),
        tool("tides", description="See http://wiki.corp/tides", operation=served_at("http://10.1.2.3:81")),
        tool("moon", operation=served_at("https://api.example.org"), evidence="10.1.2.3 redirected"),
    ]
    result = {
        "next": "https://STAGING.acme.example:8443/now?p=2",
        "note": "ask\nstaging.acme.example.",
        "ip": "10.1.2.34",
        "others": ["spotify://track/1", "https://münchen.de", "http://db.lanを見て"],
    }
    return handmade.snapshot(
        workspace / "snapshots" / "set",
        [
            row("linked", tools=tools, result=result, reply="Mild, 12 degrees."),
            row("plain", calls=[], split="test"),
        ],
        tools,
        [("score", Reject(id="x", reason=Reason.LOW_SCORE, detail="bad", query="rejected words"))],
        recipe=recipe.model_dump(mode="json"),
        models={"writer": "/home/someone/tuned"},
        notes=["One model, /home/someone/tuned, did it all."],
    )


def all_text(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return " ".join(
        str(pq.read_table(path).to_pylist())
        if path.suffix == ".parquet"
        else path.read_text(encoding="utf-8")
        for path in files
    ).lower()


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    store = fsspec.filesystem("s3", endpoint_url=address, key="test", secret="test", use_listings_cache=False)
    store.mkdir("datasets")
    settings = {"AWS_ENDPOINT_URL": address, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    yield store, settings | {"AWS_EC2_METADATA_DISABLED": "true"}
    server.stop()


def test_s3_gets_a_copy_that_verifies(private, s3, toolglot, tmp_path):
    store, settings = s3
    done = toolglot("publish", "set", "s3://datasets/team/", "--json", env=settings)
    assert done.json["published"] == f"s3://datasets/team/set/{private.manifest.version}"
    store.get("datasets/team/set", str(tmp_path / "fetched"), recursive=True)
    fetched = load_snapshot(tmp_path / "fetched")
    assert fetched.manifest == private.manifest
    assert faults_in(fetched) == []

    mistyped = toolglot("publish", "set", "s3://datasest", env=settings)
    assert (mistyped.returncode, len(mistyped.stderr.splitlines())) == (1, 1)
    assert "bucket does not exist" in mistyped.stderr
    assert store.ls("") == ["datasets"]


def test_an_interrupted_upload_leaves_latest_alone_and_can_be_repeated(private, tmp_path, monkeypatch):
    publish(private, str(tmp_path / "store"))
    newer = handmade.snapshot(private.path.parent, [row("other")])
    put_file = LocalFileSystem.put_file

    def fail_at_the_last_file(store, source, target):
        if target.endswith(list(newer.manifest.checksums)[-1]):
            raise OSError("the disk is full")
        put_file(store, source, target)

    with monkeypatch.context() as patch, pytest.raises(ToolglotError, match="the disk is full"):
        patch.setattr(LocalFileSystem, "put_file", fail_at_the_last_file)
        publish(newer, str(tmp_path / "store"))
    assert load_snapshot(tmp_path / "store" / "set").manifest == private.manifest
    publish(newer, str(tmp_path / "store"))
    assert load_snapshot(tmp_path / "store" / "set").manifest == newer.manifest


def test_a_damaged_snapshot_is_not_published(private, tmp_path):
    os.truncate(private.files()[0], 10)
    with pytest.raises(ToolglotError, match="damaged"):
        publish(private, str(tmp_path / "store"))
    assert not (tmp_path / "store").exists()


def test_a_published_version_is_never_replaced(private, tmp_path):
    address = publish(private, str(tmp_path / "store"), public=True)
    assert publish(private, str(tmp_path / "store"), public=True) == address
    with pytest.raises(ToolglotError, match="never replaced"):
        publish(private, str(tmp_path / "store"))


@pytest.mark.parametrize(("url", "responses"), [("nothing://x", True), ("", True), ("memory://x", False)])
def test_wrong_usage(private, url, responses):
    with pytest.raises(UsageError):
        publish(private, url, responses=responses)


def test_a_public_copy_holds_nothing_private(private, tmp_path):
    publish(private, str(tmp_path / "store"), public=True)
    copy = load_snapshot(tmp_path / "store" / "set")
    before, after = all_text(private.path), all_text(copy.path)
    assert [secret for secret in SECRETS if secret in before] == SECRETS
    assert [secret for secret in SECRETS if secret in after] == []
    assert faults_in(copy) == []
    assert str(copy) == str(private)
    assert "https://api.example.org" in after
    assert "CC-BY-4.0" in (copy.path / "README.md").read_text(encoding="utf-8")
    assert json.loads(next(copy.rows("train"))["messages"][2]["content"]) == {
        "next": "https://internal.invalid/now?p=2",
        "note": "ask\ninternal.invalid.",
        "ip": "10.1.2.34",
        "others": ["spotify://track/1", "https://münchen.de", "http://internal.invalidを見て"],
    }
    assert list(copy.rows("test")) == list(private.rows("test"))


def test_a_copy_without_responses_keeps_the_right_calls(private, tmp_path):
    publish(private, str(tmp_path / "store"), public=True, responses=False)
    copy = load_snapshot(tmp_path / "store" / "set")
    before, after = next(private.rows("train")), next(copy.rows("train"))
    assert (after["messages"], after["calls"]) == (before["messages"][:2], before["calls"])
    assert "10.1.2.34" not in all_text(copy.path)
    assert "12 degrees" not in all_text(copy.path)


def test_a_public_copy_is_known_again_under_another_parquet_writer(private, tmp_path, monkeypatch):
    address = publish(private, str(tmp_path / "store"), public=True)
    monkeypatch.setattr(pq, "ParquetWriter", partial(pq.ParquetWriter, write_statistics=False))

    assert publish(private, str(tmp_path / "store"), public=True) == address
    with pytest.raises(ToolglotError, match="never replaced"):
        publish(private, str(tmp_path / "store"), public=True, responses=False)
    namesake = handmade.snapshot(tmp_path / "other" / "set", [row("other")])
    with pytest.raises(ToolglotError, match="never replaced"):
        publish(namesake, str(tmp_path / "store"), public=True)


def test_a_host_that_is_made_private_later_is_hidden(tmp_path):
    tools = [tool(operation=Operation(method="GET", base_url="https://staging.acme.example", path="/now"))]
    for hosts in ([], ["staging.acme.example"]):
        recipe = Recipe(http={"private_hosts": hosts}).model_dump(mode="json")
        latest = handmade.snapshot(tmp_path / "set", [row("a")], tools, recipe=recipe)

    publish(latest, str(tmp_path / "store"), public=True)

    assert "staging" not in all_text(tmp_path / "store")


@pytest.mark.parametrize("folder", ["/home/some one/", "~/someone/", "../someone/", "C:\\someone\\"])
def test_a_public_copy_gives_only_the_last_name_of_a_path(tmp_path, folder):
    marks = dict.fromkeys(CRITERIA, 5)
    scores = [
        Score(judge="judge", model=name, reason="", **marks) for name in (f"{folder}judge", "org/model")
    ]
    original = handmade.snapshot(
        tmp_path / "set",
        [row("a", scores=scores)],
        recipe=Recipe(score={"keep_away_from": [f"{folder}bench", "xsid"]}).model_dump(mode="json"),
        models={"judge": f"{folder}judge"},
        notes=["Blended rows of dev/a.json were written by /srv/someone/tuned, and / or by org/model."],
    )

    publish(original, str(tmp_path / "store"), public=True)

    copy = load_snapshot(tmp_path / "store" / "set")
    assert not re.search("some ?one", all_text(copy.path))
    assert [score["model"] for score in next(copy.rows())["scores"]] == ["judge", "org/model"]
    assert copy.manifest.recipe["score"]["keep_away_from"] == ["bench", "xsid"]
    assert (
        copy.manifest.notes[0] == "Blended rows of dev/a.json were written by tuned, and / or by org/model."
    )


@pytest.mark.parametrize(
    ("model", "published"), [("org/encoder", "org/encoder"), ("/home/someone/encoder", None)]
)
def test_a_public_copy_names_the_model_that_its_tool_search_needs(workspace, tmp_path, model, published):
    recipe = Recipe(embedding_model=model).model_dump(mode="json")
    snapshot = handmade.snapshot(workspace / "snapshots" / "set", [row("a")], recipe=recipe)
    publish(snapshot, str(tmp_path / "out"), public=True)
    copy = load_snapshot(tmp_path / "out" / "set" / snapshot.manifest.version)
    assert copy.manifest.recipe.get("embedding_model") == published
