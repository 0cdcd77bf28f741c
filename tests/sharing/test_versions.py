"""What makes a new version of the same rows, and what frees an old one."""

import handmade
import pytest
from handmade import row, tool

from toolglot import Recipe
from toolglot.records import Reason, Reject
from toolglot.runs.pruning import expired
from toolglot.storage.workspace import Workspace

BUILT = {"recipe": Recipe().model_dump(mode="json"), "quality": {"review": None}}


def rejects(stage, detail):
    return [(stage, Reject(id="x", reason=Reason.CALL_FAILED, detail=detail))]


@pytest.mark.parametrize(
    ("before", "edit", "is_new"),
    [
        ({}, {"rejects": rejects("collect", "no calls")}, True),
        ({"rejects": rejects("collect", "no calls")}, {"rejects": rejects("collect", "no query")}, True),
        ({"rejects": rejects("collect", "no calls")}, {}, False),
        ({}, {"tools": [tool(licence="MIT")]}, True),
        (BUILT, {"tools": [tool(terms="https://acme.example/terms")]}, True),
        (BUILT, {"quality": {"review": {"rows": 1, "accepted": 1, "passed": 1, "agreed": 1}}}, True),
        (BUILT | {"rejects": rejects("probe", "at 02:00")}, {"rejects": rejects("probe", "at 02:01")}, False),
        (BUILT, {"tools": [tool(uptime=0.5, evidence="HTTP 503", checksum="other")]}, False),
    ],
)
def test_the_same_rows_are_a_new_version_only_where_the_old_would_mislead(tmp_path, before, edit, is_new):
    old = handmade.snapshot(tmp_path / "set", [row("a")], **before)
    new = handmade.snapshot(tmp_path / "set", [row("a")], **before | edit)

    assert (new.path != old.path, new.manifest.digest) == (is_new, old.manifest.digest)
    assert handmade.snapshot(tmp_path / "set", [row("a")], **before | edit).path == new.path


def test_a_version_without_a_manifest_expires_by_the_day_in_its_name(workspace):
    damaged, _ = (handmade.snapshot(workspace / "snapshots" / "set", [row(name)]) for name in "ab")
    (damaged.path / "manifest.json").unlink()

    assert list(expired(Workspace(workspace), "set", keep=1, days=0, shards=True)) == [damaged.path]
    assert list(expired(Workspace(workspace), "set", keep=1, days=2, shards=True)) == []
