import json

import pytest

from toolglot.canonical import at_pointer
from toolglot.conversation import results_in


@pytest.mark.parametrize(
    ("format", "path", "kept", "rejected", "calls"),
    [
        ("appbench", "appbench", 800, 1, 1915),
        ("api-bank", "api_bank", 311, 3, 753),
        ("sgd", "multiwoz22", 5, 0, 9),
        ("sgd", "sgd/dev/dialogues_010.json", 128, 0, None),
        ("iob", "xsid/ja.valid.conll", 150, 0, 150),
        ("top", "hinglish_top", 1346, 44, 1580),
        pytest.param("iob", "mixsnips", 2198, 0, 4448, marks=pytest.mark.slow),
        pytest.param("iob", "xsid", 3750, 0, 3750, marks=pytest.mark.slow),
    ],
)
def test_counts_are_the_published_ones_and_gold_scores_1(
    corpus, exam_of, score, format, path, kept, rejected, calls
):
    exam = exam_of(format, corpus / "datasets" / path)
    collected, rows = (
        exam.snapshot.manifest.stages[0],
        list(exam.snapshot.rows(columns=["id", "calls", "messages"])),
    )
    assert (collected.kept, collected.rejected) == (kept, rejected)
    assert calls in (None, sum(len(row["calls"]) for row in rows))
    for row in rows:
        results = results_in(row.pop("messages"))
        for call in row["calls"]:
            for need in call["depends_on"]:
                assert (
                    at_pointer(results[need["call"]], need["pointer"]) == call["arguments"][need["argument"]]
                )
    overall = score(exam, rows)["overall"]
    assert overall.pop("rows") == kept
    assert set(overall.values()) == {1}


def test_appbenchs_published_answers_score_1_as_they_are_written(corpus, exam_of, score):
    file = corpus / "datasets" / "appbench" / "test_ms.json"
    predictions = [
        {
            "id": f"test_ms-{number}",
            "calls": [
                {"name": name, "arguments": arguments}
                for call in record["output"]["used_api"]
                for name, arguments in call.items()
            ],
        }
        for number, record in enumerate(json.loads(file.read_text()))
    ]
    assert score(exam_of("appbench", file), predictions)["overall"]["success"] == 1
