import json

import handmade
import numpy as np
import pytest
from handmade import row

from toolglot import ToolglotError, evaluate
from toolglot.evaluation.tally import METRICS, Scores, difference
from toolglot.evaluation.terms import MEANINGS

RIGHT = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>'


@pytest.fixture
def snapshot(tmp_path):
    rows = [row(f"r{n}", language=("en", "ja")[n >= 30], split="test") for n in range(40)]
    return handmade.snapshot(tmp_path / "forty", rows).path


@pytest.fixture
def answers(tmp_path):
    def written(name, wrong, unscored=()):
        texts = [RIGHT.replace("Oslo", "<i>Rome") if n in wrong else RIGHT for n in range(40)]
        lines = [
            {"id": f"r{n}", "text": text, "unscored": "busy" * (n in unscored)}
            for n, text in enumerate(texts)
        ]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
        return name

    return written


def test_the_better_model_is_named_although_the_intervals_overlap(snapshot, answers, toolglot):
    new, old = answers("new", range(10)), answers("old", range(18))
    said = " ".join(toolglot("eval", snapshot, "--predictions", new, "--against", old).stdout.split())
    assert "It got 30 of them wholly right" in said and "10 × it gave a wrong value" in said
    assert "new is better than old" in said and "+20.0 (+5 to +33)" in said and "ja 10 +0.0" in said
    assert "lcs_f1" not in said

    found = toolglot(
        "eval", snapshot, "--predictions", answers("like", range(2, 13)), "--against", new, "--json"
    ).json
    assert found["against"]["overall"].items() >= {"only_this": 2, "only_other": 3, "better": None}.items()


def test_the_page_is_written_from_kept_scores_with_examples(snapshot, answers, toolglot, tmp_path):
    assert "score one first" in toolglot("eval", snapshot, "--html", "page.html").stderr
    for name in answers("new", [0]), answers("old", range(18), unscored=range(30, 40)):
        toolglot("eval", snapshot, "--predictions", name)
        (tmp_path / name).unlink()
    assert toolglot("eval", snapshot, "--html", "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert "new is better than old" in page and "Of 30 rows" in page and MEANINGS["api_f1"] in page
    assert "&lt;i&gt;Rome" in page and "<i>" not in page and MEANINGS.keys() == set(METRICS)


def test_the_other_model_is_run_at_the_same_server_or_taken_from_kept_scores(
    snapshot, answers, models, workspace, tmp_path
):
    first = evaluate(snapshot, model="a", base_url=f"{models.url}/v1", against="b", workspace=workspace)
    assert (first.against.model, first.against.overall.value) == ("b", 0)
    assert {request["body"]["model"] for request in models.requests} == {"a", "b"}
    options = {"predictions": tmp_path / answers("file", []), "workspace": workspace}
    assert evaluate(snapshot, against="b", **options).against.model == "b"
    with pytest.raises(ToolglotError, match=r"c has not been scored .* there are scores of"):
        evaluate(snapshot, against="c", **options)


@pytest.mark.parametrize(("rows", "wins", "losses"), [(20, 0.1, 0.1), (60, 0.2, 0.05), (300, 0.02, 0.01)])
def test_the_interval_holds_the_true_difference_19_times_in_20(rows, wins, losses):
    ids, held = [str(n) for n in range(rows)], 0
    for won, lost, _ in np.random.default_rng(0).multinomial(rows, [wins, losses, 1 - wins - losses], 1000):
        this, other = (
            Scores.model_construct(model="", failed=failed) for failed in (ids[:lost], ids[lost : lost + won])
        )
        found = difference(set(ids), this, other)
        held += found.low <= wins - losses <= found.high
    assert 935 <= held <= 990
