"""Publishing through the real huggingface_hub, to a loopback imitation of the Hub."""

import base64
import hashlib
import json

import handmade
import pytest
from apis.loopback import serving
from handmade import row

from toolglot import load_snapshot
from toolglot.snapshots.verifying import faults_in

ADDRESS = "hf://datasets/me/ds"


class Hub:
    """One repository, whose files all travel in the commit itself."""

    def __init__(self):
        self.created, self.commits, self.tags = None, [{}], {}

    def __call__(self, request):
        if request.headers.get("Authorization") != "Bearer hf_planted":
            return 401, {"error": "Invalid credentials"}
        if request.path == "/api/repos/create":
            self.created = json.loads(request.body)
            return {"url": f"http://{request.headers['Host']}/datasets/me/ds"}
        if not self.created:
            return 404, {}, {"X-Error-Code": "RepoNotFound"}
        match request.path.removeprefix("/api").removeprefix("/datasets/me/ds").split("/")[1:]:
            case ["refs"]:
                tags = [
                    {"name": tag, "ref": tag, "targetCommit": f"{at:040}"} for tag, at in self.tags.items()
                ]
                return {"branches": [], "converts": [], "tags": tags}
            case ["tree", _]:
                return [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in self.commits[-1]]
            case ["resolve", revision, name]:
                at = self.number(revision)
                content = self.commits[at][name]
                return (
                    200,
                    content,
                    {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": f"{at:040}"},
                )
            case ["preupload", _]:
                files = json.loads(request.body)["files"]
                return {"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]}
            case ["commit", _]:
                self.commit(map(json.loads, request.body.splitlines()))
                oid = f"{len(self.commits) - 1:040}"
                return {
                    "commitOid": oid,
                    "commitUrl": f"http://{request.headers['Host']}/datasets/me/ds/commit/{oid}",
                }
            case ["tag", revision]:
                self.tags[json.loads(request.body)["tag"]] = self.number(revision)
        return {"id": "me/ds"}

    def number(self, revision):
        return len(self.commits) - 1 if revision == "main" else int(self.tags.get(revision, revision))

    def commit(self, lines):
        self.commits.append(files := dict(self.commits[-1]))
        for line in lines:
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]


@pytest.fixture
def hub():
    return Hub()


@pytest.fixture
def publish(hub, toolglot, tmp_path):
    with serving(hub) as server:
        env = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "0"}
        yield lambda *arguments, token="hf_planted": toolglot(
            "publish", *arguments, env=env | {"HF_TOKEN": token}
        )


def test_each_version_is_a_tagged_commit_at_the_root_of_a_private_repository(
    hub, publish, workspace, tmp_path
):
    dataset = workspace / "snapshots" / "set"
    first = handmade.snapshot(dataset, [row("a"), row("b", split="test")]).manifest.version
    done = publish("set", ADDRESS, "--json")
    assert done.json["published"] == f"{ADDRESS}@{first}", done.stderr
    assert hub.created.get("visibility") == "private" or hub.created["private"]
    second = handmade.snapshot(dataset, [row("c")]).manifest.version
    assert [publish("set", ADDRESS).returncode for _ in range(2)] == [0, 0]
    assert (hub.tags, len(hub.commits)) == ({first: 1, second: 2}, 3)
    for name, content in hub.commits[-1].items():
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "clone" / name).write_bytes(content)
    assert faults_in(load_snapshot(tmp_path / "clone")) == []
    assert b"path: data/train-*.parquet" in hub.commits[-1]["README.md"]

    assert "never replaced" in " ".join(publish("set", ADDRESS, "--public").stderr.split())
    handmade.snapshot(dataset, [row("d")])
    assert "private copy" in " ".join(publish("set", ADDRESS, "--public").stderr.split())
    assert publish(f"set@{first}", ADDRESS).returncode == 0
    assert hub.commits[3:] == [hub.commits[1]]


def test_what_cannot_work_is_refused_with_its_remedy(hub, publish, workspace):
    handmade.snapshot(workspace / "snapshots" / "set", [row("a")])
    assert "HF_TOKEN" in publish("set", ADDRESS, token="").stderr
    assert "hf://datasets/OWNER/NAME" in publish("set", "hf://me/ds").stderr
    hub.created, hub.commits = {"name": "ds"}, [{"data/train-0.parquet": b"theirs"}]
    assert "did not publish" in " ".join(publish("set", ADDRESS).stderr.split())
    assert len(hub.commits) == 1
