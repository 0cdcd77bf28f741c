"""An API that goes down after its probe."""

import pytest
from harness import DROP, Loopback, Shop, rows_of

from toolglot import load_snapshot

PAGE = (200, b"<html><title>Maintenance</title></html>", {"content-type": "text/html"})


@pytest.mark.parametrize(("fault", "stage"), [(PAGE, "answer"), (DROP, "generate")])
def test_the_build_stops_and_resumes_to_the_rows_of_a_calm_night(
    recipe, build, models, shop, tmp_path, fault, stage
):
    with Loopback() as webhook:
        path = recipe(webhook=webhook.url, shapes=None if stage == "generate" else {"single": 1})
        calm = build(path, workspace=tmp_path / "calm")
        models.requests.clear()
        webhook.requests.clear()
        shop.fault = lambda request: fault if models.requests else None

        failed = build(path)

        assert (failed.status, failed.snapshot) == ("failed", None)
        assert "the API shop is down" in failed.error and "Resume: toolglot rerun" in failed.error
        assert [request["body"]["event"] for request in webhook.requests] == ["failed"]
        shop.fault = lambda request: None
        resumed = build(path, stage=failed.resume_stage)

    assert rows_of(resumed.snapshot) == rows_of(calm.snapshot)
    assert failed.model_requests + resumed.model_requests <= 1.2 * calm.model_requests


def test_one_api_of_two_is_left_out_only_on_request(recipe, build, models, shop, tmp_path):
    with Shop() as other:
        second = other.write_spec(spec := tmp_path / "other.json", 3) | {"name": "other"}
        spec.write_text(spec.read_text().replace("find_", "get_").replace('"shop"', '"other"'))
        sources = [shop.write_spec(tmp_path / "shop.json", 6), second]
        good = build(recipe(sources=sources, rows=4))
        models.requests.clear()
        other.fault = lambda request: PAGE if models.requests else None

        failed = build(path := recipe(sources=sources, rows=40))
        assert "the API other is down" in failed.error and "3 of 9 tools" in failed.error
        assert load_snapshot(good.snapshot.parent).path == good.snapshot
        assert build(path, stage=failed.resume_stage, accept_drop=True).status == "completed"
