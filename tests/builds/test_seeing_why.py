"""`show` and `explain` on a build that had rejects."""

import shutil

import pytest
from harness import ROOT


@pytest.fixture
def built(recipe, build):
    """The judge is strict enough to refuse some queries."""
    return build(recipe(rows=24, max_attempts=1, score={"audit": 0, "threshold": 4.8}))


def test_show_filters_rows_and_rejects(built, toolglot):
    japanese = toolglot("show", "shop", "--language", "JA", "--limit", 3, "--json")
    by_tool = toolglot("show", "shop", "--tool", "find_lamp_lamp_0", "--json").lines
    low = toolglot("show", "shop", "--reason", "low_score", "--json").lines
    text = toolglot("show", "shop", "--rejected").stdout

    assert [row["language"] for row in japanese.lines] == ["ja"] * 3
    assert "raise --limit" in japanese.stderr
    assert {row["calls"][0]["name"] for row in by_tool} == {"find_lamp_lamp_0"}
    assert len(low) == built.stage("score").reasons["low_score"]
    assert f"rejected  by score as low_score: {low[0]['detail']}" in text
    assert "intended  find_" in text


def test_explain_gives_every_prompt_and_sends_nothing(built, toolglot, models, shop):
    [row] = toolglot("show", "shop", "--limit", 1, "--json").lines
    [reject] = toolglot("show", "shop", "--reason", "low_score", "--limit", 1, "--json").lines
    sent = [request["body"]["messages"] for request in models.requests]
    calls = len(shop.requests)

    kept, dropped = (toolglot("explain", one["id"], "--json").json for one in (row, reject))
    text = toolglot("explain", row["id"]).stdout

    exchanges = [exchange for own in kept["exchanges"].values() for exchange in own]
    assert [exchange["role"] for exchange in exchanges] == ["writer", "judge", "solver", "solver", "judge"]
    assert all(exchange["messages"] in sent for exchange in exchanges)
    assert kept["verdict"].startswith("kept, in shop")
    assert list(dropped["exchanges"]) == ["generate", "score"]
    assert dropped["verdict"].startswith("rejected by score as low_score")
    assert all(
        part in text for part in ("the writer was sent", "relevance 5", row["messages"][-1]["content"])
    )
    assert (len(models.requests), len(shop.requests)) == (len(sent), calls)


def test_a_snapshot_of_format_1_is_shown_checked_and_explained(toolglot, workspace):
    shutil.copytree(ROOT / "tests" / "format-1", workspace)

    rows = toolglot("show", "stored", "--json").lines
    explained = toolglot("explain", rows[0]["id"])
    unknown = toolglot("explain", "nothing")

    assert len(rows) == 9
    assert [line["kept"] for line in toolglot("check", "stored", "--json").lines] == [True] * 9
    assert (rows[0]["query"] in explained.stdout, "prompts are not kept" in explained.stderr) == (True, True)
    assert (unknown.returncode, "no row or reject nothing" in unknown.stderr) == (2, True)
