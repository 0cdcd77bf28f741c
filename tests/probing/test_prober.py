import itertools
import json
import random

import pytest
from apis.loopback import DROP, serving, source_at, tool_at

from toolglot.prompts import Prompts
from toolglot.records import Reason, Rejected

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CUSTOMERS = {"71": "Ingrid Vasquez", "72": "Tomo Abe"}


class Writer:
    def __init__(self, *replies):
        self.replies, self.asked = iter(replies), []

    async def ask_json(self, template, values, shape, *, source=None):
        self.asked.append(json.loads(Prompts().render(template, **values)[-1]["content"]))
        if (guesses := next(self.replies, None)) is None:
            raise Rejected(Reason.UNREADABLE_REPLY, "no JSON")
        return shape(guesses=guesses)


def shop(request):
    match request.path.split("/")[1:]:
        case ["customers"]:
            return {"data": [{"id": int(key), "name": name} for key, name in CUSTOMERS.items()]}
        case ["customers", key] if key in CUSTOMERS:
            return {"id": int(key), "name": CUSTOMERS[key]}
        case ["customers", key, "orders"] if key in CUSTOMERS:
            return [{"id": f"order-{key}"}]
        case ["customers", key, "orders", order] if order == f"order-{key}":
            return {"sum": 5}
    return 404, b""


def shop_tools(url):
    return [
        tool_at(url, "/customers/{customer_id}/orders/{order_id}", customer_id=TEXT, order_id=TEXT),
        tool_at(url, "/customers/{id}/orders", id=NUMBER),
        tool_at(url, "/customers/{id}", id=NUMBER),
        tool_at(url, "/customers"),
    ]


def arguments_of(probe):
    return [sample.arguments for sample in probe.samples]


def sorted_arguments(probe):
    return sorted(arguments_of(probe), key=str)


def lasting(probes):
    return [(probe.usable, probe.samples, probe.links, probe.recording) for probe in probes.values()]


def test_examples_defaults_and_enums_give_up_to_four_samples(night):
    schemas = {"town": {"examples": ["Kiel", "Ulm"]}, "unit": {"default": "c", "enum": list("abcde")}}
    with serving(lambda request: request.query) as server:
        tool = tool_at(server.url, "/weather", optional=["page"], page={"default": 1}, **schemas)
        probe = night([tool], source_at(server.url))["weather"]
    pairs = [("Kiel", "c"), ("Ulm", "a"), ("Kiel", "b"), ("Ulm", "d")]
    assert arguments_of(probe) == [{"town": town, "unit": unit} for town, unit in pairs]
    assert (probe.verdict, probe.usable, probe.uptime, len(server.seen)) == ("alive", True, 1, 4)


def test_ids_come_from_siblings_before_the_writer_is_asked(night):
    writer = Writer()
    with serving(shop) as server:
        probes = night(shop_tools(server.url), source_at(server.url), writer=writer)
    assert sorted_arguments(probes["customers_id"]) == [{"id": 71}, {"id": 72}]
    deepest = sorted_arguments(probes["customers_customer_id_orders_order_id"])
    assert deepest == [{"customer_id": key, "order_id": f"order-{key}"} for key in CUSTOMERS]
    assert not writer.asked


def test_a_masked_value_is_neither_stored_nor_fed_to_another_tool(night, tmp_path):
    with serving(shop) as server:
        probes = night(shop_tools(server.url), source_at(server.url, mask={"fields": ["id", "name"]}))
    fake_id = probes["customers"].samples[0].result["data"][0]["id"]
    assert not any(f"/{fake_id}" in seen.path or "/71" in seen.path for seen in server.seen)
    assert probes["customers_id"].verdict == "not_probed" and "examples" in probes["customers_id"].evidence
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"customers" in stored and b"Vasquez" not in stored


def test_a_new_mask_drops_old_samples_even_on_a_bad_night(night):
    with serving(shop) as server:
        tools = [tool_at(server.url, "/customers")]
        night(tools, source_at(server.url))
        server.answer = lambda _: (404, b"")
        probe = night(tools, source_at(server.url, mask={"fields": ["name"]}))["customers"]
    assert (probe.usable, probe.samples) == (False, [])


def dates(request):
    return [1] if request.query["day"] == "17.05.2025" else (400, {"error": "day must be DD.MM.YYYY"})


def test_a_400_is_repaired_from_its_message(night):
    writer = Writer([{"day": 5}, {"day": "2025-05-17"}], [{"day": "17.05.2025"}])
    with serving(dates) as server:
        probe = night([tool_at(server.url, "/a", day=TEXT)], source_at(server.url), writer=writer)["a"]
    assert arguments_of(probe) == [{"day": "17.05.2025"}]
    assert writer.asked[1]["failures"][-1] == {
        "arguments": {"day": "2025-05-17"},
        "error": 'HTTP 400: {"error": "day must be DD.MM.YYYY"}',
    }


def test_repairs_are_few_and_an_unreadable_writer_does_no_harm(night):
    stubborn = Writer(*([{"day": str(number)}] for number in range(50)))
    with serving(dates) as server:
        tools, source = [tool_at(server.url, "/a", day=TEXT)], source_at(server.url)
        assert night(tools, source, writer=stubborn)["a"].verdict == "call_failed"
        assert night(tools, source, writer=Writer())["a"].verdict == "not_probed"
    assert len(stubborn.asked) == 3


def test_placeholder_samples_give_way_to_a_writer_s(night):
    with serving(lambda request: request.query) as server:
        tools, source = [tool_at(server.url, "/a", town=TEXT)], source_at(server.url)
        assert arguments_of(night(tools, source)["a"]) == [{"town": "test"}]
        for writer in (Writer([{"town": "Kiel"}]), Writer([{"town": "Ulm"}])):
            assert arguments_of(night(tools, source, writer=writer)["a"]) == [{"town": "Kiel"}]


def test_what_may_not_be_called_is_not_and_says_what_to_do(night):
    with serving(shop) as server:
        tools = [
            tool_at(server.url, "/orders", method="POST"),
            tool_at(None, "/homeless"),
            tool_at(server.url, "/function").model_copy(update={"operation": None}),
            tool_at(server.url, "/customers/{id}", method="DELETE", id=NUMBER),
            tool_at(server.url, "/customers"),
        ]
        probes = night(tools, source_at(server.url, allow=["customers_id"]), writer=Writer([{"id": 71}]))
    assert [probe.verdict for probe in probes.values()] == ["not_probed"] * 4 + ["alive"]
    assert '"POST /orders"' in probes["orders"].evidence and "base_url" in probes["homeless"].evidence
    assert [seen.method for seen in server.seen] == ["GET"]


def test_changing_values_and_ports_change_no_sample(night):
    ticks = itertools.count()
    with serving(lambda _: {"now": next(ticks)}) as first, serving(first.answer) as second:
        nights = [night([tool_at(server.url, "/time")], source_at(server.url)) for server in (first, second)]
    assert lasting(nights[0]) == lasting(nights[1]) and len(second.seen) == 1


@pytest.mark.parametrize("cause", ["fresh", "expiry", "definition", "drift"])
def test_samples_are_recorded_anew_for_a_cause(night, cause):
    with serving(lambda _: {"degrees": 1}) as server:
        tool, source = tool_at(server.url, "/a"), source_at(server.url)
        night([tool], source)
        result = {"degrees": "2"} if cause == "drift" else {"degrees": 2}
        server.answer = lambda _: result
        if cause == "definition":
            tool = tool_at(server.url, "/a", unit={"const": "c"})
        probe = night([tool], source, fresh=cause == "fresh", expiry_days=1 if cause == "expiry" else 2)["a"]
        after = night([tool], source)["a"]
    assert (probe.recording, probe.samples[0].result, probe.drifted) == (1, result, cause == "drift")
    assert (after.recording, after.drifted) == (1, False)


def test_an_api_that_answers_in_two_shapes_has_not_drifted(night):
    jokes = itertools.cycle([{"joke": "a"}, {"setup": "b", "delivery": "c"}])
    with serving(lambda _: next(jokes)) as server:
        probes = [night([tool_at(server.url, "/a")], source_at(server.url))["a"] for _ in range(4)]
    assert {(probe.recording, probe.drifted) for probe in probes} == {(0, False)}


def test_a_tool_outlasts_two_failed_rounds_and_returns_unchanged(night):
    probes = []
    with serving(None) as server:
        for answer in [[1], (404, b""), (404, b""), (404, b""), [2]]:
            server.answer = lambda _, answer=answer: answer
            probes.append(night([tool_at(server.url, "/a")], source_at(server.url))["a"])
    assert [probe.verdict for probe in probes] == ["alive", "dead", "dead", "dead", "alive"]
    assert [probe.usable for probe in probes] == [True, True, True, False, True]
    assert (probes[-1].samples, probes[-1].uptime) == (probes[0].samples, 0.4)


def test_a_record_of_rounds_can_be_asked_for(night):
    with serving(lambda _: [1]) as server:
        tools, source = [tool_at(server.url, "/a")], source_at(server.url)
        probes = [night(tools, source, calls=3, rounds=2, hours_apart=48)["a"] for _ in range(3)]
    due = "2027-01-18T08:00:00+00:00"
    assert [(probe.usable, probe.qualifies_at) for probe in probes] == [
        (False, due),
        (False, due),
        (True, None),
    ]
    assert len(server.seen) == 9


def test_random_faults_change_nothing(night):
    dice, faults = random.Random(2), [DROP, (429, b""), (500, b"")]
    with serving(shop) as server:
        tools, source = shop_tools(server.url), source_at(server.url)
        calm = night(tools, source)
        assert night.history.latest(tools) == list(calm.values())
        assert night.history.purge("api") == 4
        assert {probe.verdict for probe in night.history.latest(tools)} == {"not_probed"}
        server.answer = lambda request: dice.choice(faults) if dice.random() < 0.2 else shop(request)
        assert lasting(night(tools[::-1], source))[::-1] == lasting(calm)


def test_a_round_that_was_cut_short_ends_the_same(night):
    with serving(shop) as server:
        tools, source = shop_tools(server.url), source_at(server.url)
        whole = night(tools, source)
        night.history.purge("api")
        night(tools[1:], source)
        assert lasting(night(tools, source)) == lasting(whole)


def test_history_does_not_grow_without_end(night):
    with serving(lambda _: [1]) as server:
        old, tool = tool_at(server.url, "/old"), tool_at(server.url, "/a")
        night([old], source_at(server.url))
        for _ in range(40):
            night.now += 10 * 86_400
            night([tool], source_at(server.url))
    entries = night.history.load([old, tool])
    assert list(entries) == ["a"] and len(entries["a"].latencies) == len(entries["a"].good_times) == 30


TOWN = {"type": "string", "examples": ["Kiel"]}
REFUSAL = {"vastaus": {"koodi": 30, "viesti": "Avain ei ole voimassa"}}


@pytest.mark.parametrize(
    ("answer", "verdict", "controls"),
    [
        (lambda town: REFUSAL, "call_failed", 1),
        (lambda town: {"viesti": f"Terveisiä kaupungista {town} sinulle"}, "alive", 1),
        (lambda town: {"taivas": "sataa koko päivän"} if town == "Kiel" else REFUSAL, "alive", 1),
        (lambda town: {"celsius": 14, "sky": "light rain"}, "alive", 0),
        (lambda town: {"weather": "rain all day long"}, "alive", 0),
    ],
    ids=["refuses all", "echoes", "knows its towns", "ignores", "ignores, in a sentence"],
)
def test_a_control_call_unmasks_an_error_in_unknown_words_once(night, answer, verdict, controls):
    with serving(lambda request: answer(request.query["town"])) as server:
        for _ in range(2):
            probe = night([tool_at(server.url, "/weather", town=TOWN)], source_at(server.url))["weather"]
            assert probe.verdict == verdict
    assert sum(request.query["town"] != "Kiel" for request in server.seen) == controls


def test_an_error_in_unknown_words_is_no_drift_and_a_source_may_overrule_that(night):
    with serving(lambda _: {"celsius": 14}) as server:
        tools = [tool_at(server.url, "/weather", town=TOWN)]
        good = night(tools, source_at(server.url))["weather"]
        server.answer = lambda _: REFUSAL
        bad = night(tools, source_at(server.url))["weather"]
        assert (bad.verdict, bad.samples, bad.drifted) == ("call_failed", good.samples, False)
        rule = {"pointer": "/vastaus/koodi", "success": [30]}
        assert night(tools, source_at(server.url, verdict=rule))["weather"].verdict == "alive"
