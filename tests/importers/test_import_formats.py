import json

import pytest

from toolglot.canonical import at_pointer
from toolglot.conversation import results_in
from toolglot.errors import ToolglotError, UsageError
from toolglot.importers.actions import read_answer
from toolglot.importers.table import start_reading
from toolglot.records import Rejected


def calls_of(row):
    return [(call.name, call.arguments) for call in row.calls]


def names_of(row):
    return [tool["function"]["name"] for tool in row.tools]


def tagged(sentence, intents):
    pairs = (word.partition("/") for word in sentence.split())
    return "".join(f"{word} {tag or 'O'}\n" for word, _, tag in pairs) + f"{intents}\n\n"


def test_iob_cuts_at_the_joining_word_between_clauses_only(converted):
    text = (
        tagged(
            "weather in portland/B-city and nearby , play salt/B-song and/I-song pepper/I-song",
            "Weather#Play",
        )
        + tagged("weather in oslo/B-city and bergen/B-city", "Weather")
        + tagged("two things at once", "Weather#Play")
        + tagged("play it/X", "Play")
    )
    rows, rejects = converted("iob", {"dev.txt": text})
    assert calls_of(rows[0]) == [("Weather", {"city": "portland"}), ("Play", {"song": "salt and pepper"})]
    assert calls_of(rows[1]) == [("Weather", {"city": "oslo", "city_2": "bergen"})]
    assert (rows[1].split, rows[1].language, names_of(rows[1])) == ("dev", "en", ["Play", "Weather"])
    assert [reject.id.rpartition("/")[2] for reject in rejects] == ["dev.txt:20", "dev.txt:26"]


def test_iob_finds_the_clause_of_an_intent_that_is_labelled_out_of_order(converted):
    singles = (tagged("weather in oslo/B-city", "Weather") + tagged("play abba/B-song", "Play")) * 5
    rows, _ = converted(
        "iob", {"a.txt": tagged("weather in rome/B-city and play sia/B-song", "Play#Weather") + singles}
    )
    assert calls_of(rows[0]) == [("Weather", {"city": "rome"}), ("Play", {"song": "sia"})]


def test_conll_values_are_spelled_as_in_the_sentence(converted):
    def block(text, *tokens):
        lines = (f"{at}\t{token}\tweather/find\t{tag}\r\n" for at, (token, tag) in enumerate(tokens, 1))
        return f"# text = {text}\r\n# intent = weather/find\r\n{''.join(lines)}\r\n"

    text = block("今日 は 雨", ("今", "B-when"), ("日", "I-when"), ("は", "O"), ("雨", "B-weather/kind"))
    text += block("at 5pm", ("at", "O"), ("5", "B-when"), ("pm", "I-when"))
    text = "\ufeff" + text.replace("3\tpm", "\r\n3\tpm")
    rows, _ = converted("iob", {"ja.valid.conll": text})
    assert (rows[0].query, rows[0].language, rows[0].calls[0].app) == ("今日は雨", "ja", "weather")
    assert calls_of(rows[0]) == [("weather_find", {"when": "今日", "weather_kind": "雨"})]
    assert rows[1].calls[0].arguments == {"when": "5pm"}


def test_top_nests_intents_and_keeps_their_repeats(converted):
    parse = "[IN:SEND Text [SL:TO [IN:CONTACT [SL:KIN mum ] ] ] and [SL:TO [IN:CONTACT my [SL:KIN dad ] ] ] ]"
    lines = ["domain\tsemantic_parse\tutterance", f"chat\t{parse}\tText mum and my dad"]
    lines += ["chat\t[IN:UNSUPPORTED_CHAT hm ]\thm", "chat\t[IN:SEND [SL:TO x ]\tx"]
    [row], rejects = converted("top", {"chat_train.tsv": "\n".join(lines)})
    assert calls_of(row) == [
        ("CONTACT", {"KIN": "mum"}),
        ("CONTACT", {"KIN": "dad"}),
        ("SEND", {"TO": "mum", "TO_2": "my dad"}),
    ]
    results = results_in(row.messages)
    taken = {need.argument: at_pointer(results[need.call], need.pointer) for need in row.calls[2].depends_on}
    assert taken == row.calls[2].arguments
    assert (row.shape, row.split, row.category) == ("nested", "train", "communication")
    assert [reject.reason for reject in rejects] == ["filtered", "unreadable_source"]


def test_top_reads_the_columns_of_the_language_asked_for(converted):
    files = {"a.tsv": "en_query\tcs_query\ten_parse\tcs_parse\nstop\troko\t[IN:STOP stop ]\t[IN:STOP roko ]"}
    assert [(row.query, row.language) for row in converted("top", files)[0]] == [("roko", "hi-Latn")]
    assert [(row.query, row.language) for row in converted("top", files, language="en")[0]] == [
        ("stop", "en")
    ]


def test_sgd_takes_each_intents_fullest_state(converted):
    def user(intent, **slots):
        state = {"active_intent": intent, "slot_values": slots}
        return {"speaker": "USER", "utterance": intent, "frames": [{"service": "Inn", "state": state}]}

    system = {"speaker": "SYSTEM", "utterance": "Yes."}
    turns = [
        user("Find", city=["Rome"]),
        system,
        user("Find", city=["Rome", "Roma"], stars=["4"], inn=["Sole"]),
    ]
    turns += [system, user("Book", inn=["Sole"], city=["Rome"]), system, user("NONE"), system]
    intents = [
        {"name": "Find", "required_slots": ["city"], "optional_slots": {"stars": "dontcare"}},
        {"name": "Book", "required_slots": ["inn"]},
    ]
    schema = json.dumps([{"service_name": "Inn", "slots": [], "intents": intents}])
    [row], _ = converted(
        "sgd", {"train/d.json": [{"dialogue_id": "1_0", "turns": turns}], "train/schema.json": schema}
    )
    assert calls_of(row) == [("Find", {"city": "Rome", "stars": "4"}), ("Book", {"inn": "Sole"})]
    assert row.calls[0].accepted == {"city": ["Roma"]}
    assert [message["content"] for message in row.messages[1:]] == [turn["utterance"] for turn in turns]
    assert (row.id, row.split) == ("1_0", "train")


def test_toolqa_keeps_brackets_inside_an_input(converted):
    record = {"input": "How late?", "apis": ["LoadDB[flights]", "Calculate[mean([1, 2])]"], "output": 1.5}
    [row], [reject] = converted(
        "toolqa", {"q.json": json.dumps([record, {"input": "?", "apis": ["Load"]}], indent=1)}
    )
    assert calls_of(row) == [("LoadDB", {"input": "flights"}), ("Calculate", {"input": "mean([1, 2])"})]
    assert row.messages[-1]["content"] == "1.5"
    assert (row.shape, row.parallel_width, row.sequential_size) == ("nested", 1, 2)
    assert reject.id.endswith("q.json:10")


def test_appbench_links_a_reference_to_the_latest_result_that_has_it(converted):
    output = {
        "used_app": ["Media", "Movies", "Movies"],
        "used_api": [{"find": {"q": "a"}}, {"find": {"q": "b"}}, {"buy": {"title": "Up", "seats": "2"}}],
        "result_arguments": [["title"], ["title"], []],
        "api_results": ["title = find(#q='a')", "title = find(#q='b')", " = buy(#title=title, #seats=seats)"],
    }
    find = {"desc": "Find", "additional_required_arguments": {"q (str)": ""}}
    buy = {"desc": "Buy", "additional_required_arguments": {"title (str)": "", "seats (int)": ""}}
    apps = {
        "Media": {"desc": "", "APIs": {"find": find}},
        "Movies": {"desc": "", "APIs": {"find": find, "buy": buy}},
    }
    unknown = output | {"used_app": ["Media", "Movies", "Media"]}
    records = [{"input": "Buy", "output": output}, {"input": "Buy", "output": unknown}]
    [row], [reject] = converted("appbench", {"mm.json": records, "apps.json": json.dumps(apps)})
    assert [call.name for call in row.calls] == ["Media_find", "Movies_find", "buy"]
    assert row.calls[2].arguments == {"title": "Up", "seats": 2}
    assert [(need.argument, need.call) for need in row.calls[2].depends_on] == [("title", row.calls[1].id)]
    assert (row.appbench_class, row.parallel_width, row.sequential_size) == ("MM", 2, 2)
    assert reject.reason == "invalid_call"


def test_api_bank_keeps_the_dialogue_and_offers_only_the_search(converted):
    def api(name, arguments, output):
        return {"role": "API", "api_name": name, "param_dict": arguments, "result": {"output": output}}

    turns = [
        {"role": "User", "text": "Wake me"},
        api("ToolSearcher", {"keywords": "alarm"}, [{"name": "Login"}, {"name": "Alarm"}]),
        {"role": "AI", "text": "Who are you?"},
        {"role": "User", "text": "anna"},
        api("Login", {"user": "anna"}, {"token": "t0ken", "user": "anna"}),
        api("Alarm", {"token": "t0ken", "user": "anna"}, "success"),
        {"role": "AI", "text": "Done"},
    ]
    [row], _ = converted("api-bank", {"A.JSONL": turns})
    assert (row.shape, names_of(row), len(row.messages)) == ("retrieve", ["search_tools"], 10)
    assert [tool["name"] for tool in results_in(row.messages)[row.calls[0].id]["tools"]] == ["Login", "Alarm"]
    assert [(need.argument, need.pointer) for need in row.calls[2].depends_on] == [("token", "/token")]


ITC_TOOLS = [
    {
        "api_name": "Rates & fees (v2)",
        "url": "https://bank.example/rates",
        "api_description": "Bank's [rates]",
        "required_parameters": [{"name": "days", "type": "int"}, {"name": "api_key", "type": "STRING"}],
        "optional_parameters": [{"name": "to-city", "type": "STRING", "default": None}],
        "country": "Japan",
    },
    {"api_name": "天气查询", "required_parameters": [{"name": "城市", "type": "string"}]},
]
ITC_QUERY = "東京の天気と、三日間の手数料を教えてください。"
ITC_ANSWER = json.dumps(
    {"Thought": "両方を調べます。", "Action": "[Rates & fees (v2)(days='3'),天气查询(城市='東京')]"}
)


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("keys", ["messages", "conversations", "system", "instruction"])
def test_itc_in_each_layout(converted, spell, keys):
    texts = (
        f"""Don't guess. Answer as in [{{"a": 1}}]. Tools: {spell(ITC_TOOLS)}. It's all.""",
        ITC_QUERY,
        ITC_ANSWER,
    )
    record = {
        "messages": {
            "messages": [
                {"role": r, "content": t} for r, t in zip(["system", "user", "assistant"], texts, strict=True)
            ]
        },
        "conversations": {
            "system": texts[0],
            "conversations": [{"from": "human", "value": ITC_QUERY}, {"from": "gpt", "value": ITC_ANSWER}],
        },
        "system": dict(zip(["system", "instruction", "output"], texts, strict=True)),
        "instruction": dict(zip(["instruction", "input", "output"], texts, strict=True)),
    }[keys]
    [row], _ = converted("itc", {"a.jsonl": [record]})
    assert calls_of(row) == [("Rates_fees_v2", {"days": 3}), (names_of(row)[1], {"城市": "東京"})]
    assert names_of(row)[1].isascii()
    assert (row.query, row.thought, row.language, row.country) == (ITC_QUERY, "両方を調べます。", "ja", "JP")


def test_itc_keeps_the_facts_of_its_system_prompt_but_not_its_answer_format(converted):
    system = (
        f"Tools: {json.dumps(ITC_TOOLS)}.\n\nToday is 2026-01-15.\n\nAnswer with a Thought and an Action."
    )
    record = {"system": system, "instruction": ITC_QUERY, "output": ITC_ANSWER}
    [row], _ = converted("itc", {"a.jsonl": [record]})
    assert row.messages[0] == {"role": "system", "content": "Today is 2026-01-15."}


@pytest.mark.parametrize(
    ("action", "calls"),
    [
        ("[]", []),
        ("[f(), g(a=1,)]", [("f", {}), ("g", {"a": 1})]),
        ("[f(a='St. John's', b=\"x), g(\")]", [("f", {"a": "St. John's", "b": "x), g("})]),
        ("[f(from='it\\', s', b=[1, {'c': true}])]", [("f", {"from": "it', s", "b": [1, {"c": True}]})]),
    ],
)
def test_actions(action, calls):
    assert read_answer({"Action": action}, [])[1] == calls


@pytest.mark.parametrize(
    "action", ["[f(a=len('x'))]", "[f(a='x)]", "[f(1)]", "no call", f"[f(a={'[' * 150}{']' * 150})]"]
)
def test_an_action_that_is_not_plain_data_is_refused(action):
    with pytest.raises(Rejected):
        read_answer({"Action": action}, [])


def test_bfcl_keeps_accepted_answers_and_rejects_what_does_not_fit(converted):
    properties = {"n": {"type": "float"}, "unit": {"type": "string"}, "box": {"type": "dict"}}
    function = {
        "name": "geo.area",
        "parameters": {"type": "dict", "properties": properties, "required": ["n"]},
    }
    ids = ["simple_0", "simple_1", "simple_2", "irrelevance_0"]
    questions = [
        {"id": id, "question": [[{"role": "User", "content": "Area?"}]], "function": [function]} for id in ids
    ]
    truth = {"n": [2.5, 3], "unit": ["", "m"], "box": [{"w": [1], "h": [2, ""]}]}
    answers = [
        {"id": "simple_0", "ground_truth": [{"geo.area": truth}]},
        {"id": "simple_1", "ground_truth": [{"geo.area": {"n": ["many"]}}]},
    ]
    rows, rejects = converted("bfcl", {"q.json": questions, "possible_answer/q.json": answers})
    assert calls_of(rows[0]) == [("geo_area", {"n": 2.5, "box": {"w": 1, "h": 2}})]
    assert rows[0].calls[0].accepted == {"n": [3], "unit": [None, "m"], "box": [{"w": 1}]}
    assert (rows[1].id, rows[1].shape) == ("irrelevance_0", "no_tool")
    assert [reject.reason for reject in rejects] == ["invalid_call", "unreadable_source"]


def test_a_bad_line_costs_one_row_and_is_named(converted):
    good = json.dumps({"input": "Q", "apis": ["A[x]"]})
    deep = '{"input": "Q", "apis": ["A[x]"], "x": ' + "[" * 200 + "]" * 200 + "}"
    rows, rejects = converted(
        "toolqa", {"q.jsonl": "\n".join(["[1]", good, "", good[:-3], '{"input": 1}', deep, good])}
    )
    assert len({row.id for row in rows}) == 2
    assert [reject.id.rpartition(":")[2] for reject in rejects] == ["1", "4", "5", "6"]


def test_files_that_cannot_be_read_name_the_cause(converted, tmp_path):
    with pytest.raises(ToolglotError, match=r"q\.json:3: invalid JSON"):
        converted("toolqa", {"q.json": '[\n{"input": "Q", "apis": ["A[x]"]},\n{"input'})
    with pytest.raises(ToolglotError, match="utterance and semantic_parse"):
        converted("top", {"a.tsv": "a\tb"})
    with pytest.raises(ToolglotError, match=r"apps\.json does not define tools"):
        converted("appbench", {"a.json": "[]", "apps.json": "[]"})
    with pytest.raises(UsageError, match="did you mean 'ja'"):
        start_reading("top", [tmp_path], language="Japanese")
