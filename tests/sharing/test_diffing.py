import handmade
from handmade import WEATHER, call, row, tool

from toolglot.records import Reason, Reject
from toolglot.snapshots.diffing import differences

TIDES = tool("tides")


def causes(old, new):
    return {(found.change, found.id): found.why for found in differences(old, new)}


def test_a_dead_api_explains_its_rows_and_those_that_offered_it(tmp_path):
    old = handmade.snapshot(
        tmp_path / "set",
        [
            row("same"),
            row("calls", calls=[call("tides")], tools=[TIDES]),
            row("offers", tools=[WEATHER, TIDES]),
        ],
        [WEATHER, TIDES],
    )
    dead = Reject(id="tides", tool="tides", reason=Reason.DEAD, detail="HTTP 410")
    new = handmade.snapshot(
        tmp_path / "set", [row("same"), row("offers"), row("more")], rejects=[("probe", dead)]
    )
    assert causes(old, new) == {
        ("removed", "tides"): "dead",
        ("removed", "calls"): "its tool tides was removed (dead)",
        ("changed", "offers"): "the offered tool tides was removed (dead)",
        ("added", "more"): "newly drawn",
    }
    assert causes(new, old)["added", "calls"] == "its tool tides was added (no longer dead)"
    assert causes(new, new) == {}


def test_an_edited_spec(tmp_path):
    edited = tool(description="Forecasts.", checksum="other")
    old = handmade.snapshot(tmp_path / "set", [row("a")])
    new = handmade.snapshot(tmp_path / "set", [row("a", tools=[edited])], [edited, TIDES])
    assert causes(old, new) == {
        ("changed", "weather"): "its spec was edited",
        ("added", "tides"): "new in its spec",
        ("changed", "a"): "its tool weather was changed (its spec was edited)",
    }


def test_each_row_is_put_down_to_what_changed_it(toolglot, workspace):
    dataset = workspace / "snapshots" / "set"
    old = handmade.snapshot(
        dataset,
        [row(name) for name in ("query", "reply", "result", "judged")],
        models={"writer": "small", "solver": "s"},
        recipe={"writer": {"model": "small"}},
        prompt_hashes={"answer/solve.j2": "1"},
    )
    new = handmade.snapshot(
        dataset,
        [
            row("query", "Is it cold in Oslo?"),
            row("reply", reply="Mild."),
            row("result", result={"celsius": 3}, reply="Cold."),
            row("japanese", language="ja"),
        ],
        rejects=[("score", Reject(id="judged", reason=Reason.LOW_SCORE, detail="vague"))],
        models={"writer": "large", "solver": "s"},
        recipe={"writer": {"model": "large"}},
        prompt_hashes={"answer/solve.j2": "2"},
    )
    summary, *found = toolglot("diff", str(old), "set", "--json").lines
    assert {line["id"]: line["why"] for line in found} == {
        "query": "another writer: small became large",
        "reply": "the solver's prompts or settings changed",
        "result": "the recorded responses differ",
        "judged": "rejected by score (low_score)",
        "japanese": "the language ja is new",
    }
    assert summary.items() >= new.manifest.change.model_dump().items()
    assert summary["settings"][0] == {"key": "writer.model", "old": "small", "new": "large"}
    shown = toolglot("diff", str(old), "set").stdout
    assert "Rows: 1 added, 1 removed, 3 changed" in shown
    assert "another writer: small became large" in shown
