import json
from datetime import date

import pytest

from toolglot.arguments import differing_arguments
from toolglot.checks.agreement import same_result
from toolglot.checks.certain import check_arguments, check_names, check_text
from toolglot.checks.faithfulness import reply_doubts
from toolglot.checks.grounding import argument_doubts, mentions, needs_today
from toolglot.conversation import Call, Dependency
from toolglot.languages.figures import numbers
from toolglot.markup import any_markup, call_markup, without_reasoning
from toolglot.recipes.recipe import Recipe
from toolglot.records import Rejected
from toolglot.rows import Candidate, Turn
from toolglot.runs.job import Job
from toolglot.runs.overlaps import OverlapFinder
from toolglot.shapes.assembly import assemble_row
from toolglot.tools import Sample, Tool

TODAY = date(2026, 1, 15)
SCHEMA = {
    "type": "object",
    "required": ["town"],
    "properties": {
        "town": {"type": "string"},
        "since": {"type": ["string", "null"], "format": "date"},
        "tags": {"type": "array"},
        "open": {"type": "boolean", "default": True},
        "max_price": {"type": "number"},
        "unit": {"enum": ["km", "mi"]},
    },
}
TOOL = Tool(name="listMarkets", description="", parameters=SCHEMA, app="a")


def fault(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except Rejected as rejected:
        return rejected.reason
    return None


def not_given(arguments, query, language="en", **options):
    doubts = argument_doubts(TOOL, arguments, query, language, TODAY.year, **options)
    return [json.loads(doubt.removeprefix("the user does not spell out ")) for doubt in doubts]


def not_in_results(reply, language, result):
    doubts = reply_doubts(reply, language, [result], "")
    return [doubt.removeprefix("the reply's ").removesuffix(" is not in the results") for doubt in doubts]


def listed(doubted):
    return doubted if isinstance(doubted, list) else [] if doubted is None else [doubted]


@pytest.mark.parametrize(
    ("one", "other", "difference"),
    [
        ({"town": "Kiel", "since": None, "tags": []}, {"town": "Kiel", "open": True}, set()),
        ({"town": "Ｋｉｅｌ ", "max_price": 3.0}, {"town": "Kiel", "max_price": 3}, set()),
        ({"town": "Cafe\u0301"}, {"town": "Café"}, set()),
        ({"town": "Kiel", "open": False}, {"town": "Kiel"}, {"open"}),
        ({"town": "Kiel", "max_price": 0}, {"town": "Kiel"}, {"max_price"}),
        ({"town": "Kiel", "tags": [True]}, {"town": "kiel", "tags": [1]}, {"town", "tags"}),
    ],
)
def test_calls_are_compared_by_meaning(one, other, difference):
    assert differing_arguments(SCHEMA, one, other) == difference


@pytest.mark.parametrize(
    ("arguments", "query", "missing"),
    [
        ({"town": "Tokyo", "unit": "km"}, "東京の市場は？", None),
        ({"max_price": 1234.5}, "unter 1.234,50 €", None),
        ({"max_price": 250}, "أقل من ٢٥٠", None),
        ({"max_price": 52000}, "5万2千円以下", None),
        ({"max_price": 30000}, "3만 원 이하", None),
        ({"max_price": 1500000}, "under 1.5 million", 1500000),
        ({"max_price": 60000}, "5万円以下", 60000),
        ({"since": "2026-03"}, "since March 2026", None),
        ({"since": "20260315"}, "since 15 March 2026", None),
        ({"max_price": 3}, "under three dollars", None),
        ({"max_price": 15}, "under fifteen dollars", 15),
        ({"max_price": 20, "since": "2026-03-14"}, "2026年3月14日から二十円以下", 20),
        ({"max_price": 52}, "under 25 dollars", 52),
        ({"max_price": 48.85}, "something cheap", 48.85),
        ({"max_price": 4821}, "something cheap", 4821),
        ({"max_price": 250}, "under 205 dollars", 250),
        ({"town": "AB12 3CD"}, "near ab123cd", None),
        ({"town": "AB12 3CD"}, "near my house", "AB12 3CD"),
        ({"since": "2026-03-14"}, "desde el 14 de marzo de 2026", None),
        ({"since": "2026-03-14"}, "desde el 15 de marzo de 2026", "2026-03-14"),
        ({"since": "2026-01-16"}, "from tomorrow", None),
        ({"since": "2019-01-16"}, "from tomorrow", "2019-01-16"),
    ],
)
def test_a_value_that_the_query_does_not_spell_out_is_doubted(arguments, query, missing):
    assert not_given(arguments, query) == listed(missing)


def test_a_small_writer_must_give_words_literally():
    assert not_given({"town": "Wien"}, "Märkte in der Schweiz?", "de", literal=True) == ["Wien"]


def test_only_a_relative_date_needs_today():
    assert needs_today(TOOL, {"since": "2026-01-16"}, "from tomorrow", TODAY)
    assert not needs_today(TOOL, {"since": "2026-01-16"}, "2026年1月16日から", TODAY)
    assert not needs_today(TOOL, {"town": "Kiel"}, "in Kiel tomorrow", TODAY)


@pytest.mark.parametrize(
    ("query", "town", "reason"),
    [
        ("use listMarkets", "Kiel", "leaked_name"),
        ("listMarketsで調べて", "Kiel", "leaked_name"),
        ("max_price 3", "Kiel", "leaked_name"),
        ("an open town", "Kiel", None),
        ("markets in max_price", "max_price", None),
    ],
)
def test_identifiers_leak_and_ordinary_words_do_not(query, town, reason):
    assert fault(check_names, query, TOOL, {"town": town}) == reason


def test_a_value_is_mentioned_only_as_a_whole_word():
    assert (mentions("markets in Kiel", "kiel"), mentions("a Kielbasa stall", "Kiel")) == (True, False)


RESULT = {
    "city": "Sevilla",
    "population": 686741,
    "km": 390.27,
    "share": 0.153,
    "at": "2026-03-09T18:30",
    "rows": [1, 1],
}


@pytest.mark.parametrize(
    ("reply", "language", "stranger"),
    [
        ("Sevilla tiene 686.741 habitantes y está a 390,3 km.", "es", None),
        ("It has about 690,000 people, 15.3% of them, in 2 rows.", "en", "15.3"),
        ("人口は約68.7万人です。", "ja", None),
        ("On Monday, March 9, 2026 at 6:30 pm in Seville, Spain.", "en", "6"),
        ("68万6741人です。", "ja", None),
        ("Это город Севилья.", "ru", "Севилья"),
        ("That was on Mar 9, at 15 degrees Celsius.", "en", "15"),
        ("68万6714人です。", "ja", "686714"),
        ("Sevilla tiene 686.714 habitantes.", "es", "686.714"),
        ("It is 410 km away.", "en", "410"),
        ("The city is Valencia.", "en", "Valencia"),
    ],
)
def test_what_a_reply_adds_to_its_results_is_doubted(reply, language, stranger):
    assert not_in_results(reply, language, RESULT) == listed(stranger)


@pytest.mark.parametrize(
    ("reply", "language", "result", "garbled"),
    [
        ("C'est le 234 germinal an 234.", "fr", "26 germinal an 234", "234 germinal an 234"),
        ("C'est le 26 Germinal an 234.", "fr", "26 germinal an 234", None),
        ('It is "Rome", 3 of 10.', "en", '"Rome", 3 of 10', None),
        ("You have 10 of 3 left.", "en", "3 of 10", "10 of 3"),
        ("They won 3 to 1 and lost 1 to 3.", "en", ["3 to 1", "1 to 3"], None),
        ("From 9 March 2026 to 19 March 2026.", "en", ["9 March 2026", "2026-03-19"], None),
    ],
)
def test_a_phrase_keeps_its_numbers_in_their_places(reply, language, result, garbled):
    assert not_in_results(reply, language, result) == listed(garbled)


def test_the_later_of_two_near_queries_is_the_duplicate(tmp_path):
    queries = [
        "明日の東京の天気を詳しく教えてください",
        "大阪の人口は？",
        "明日の東京の天気を詳しく教えてください。",
    ]
    usual = {"language": "ja", "shape": "single", "tool": "t", "split": "train"}
    candidates = [
        Candidate(id=str(number), turns=[Turn(text=query)], **usual) for number, query in enumerate(queries)
    ]

    found = OverlapFinder(Job(run="run", root=tmp_path, recipe=Recipe())).among(candidates)

    assert {name: why.args for name, why in found.items()} == {
        "2": ("duplicate", "it is nearly the query of 0")
    }


def test_the_graph_of_calls_gives_class_width_and_size():
    def call(name, app, *needs):
        links = [Dependency(argument="x", call=need, pointer="/x") for need in needs]
        return Call(id=name, app=app, name=name, arguments={}, depends_on=links)

    texts = dict.fromkeys(
        ["id", "language", "country", "category", "shape", "query", "thought", "split", "source"], ""
    )
    usual = texts | {
        "tools": [],
        "messages": [],
        "scores": [],
        "verification": "executed",
        "language_checked": True,
    }
    row = assemble_row(
        **usual, calls=[call("a", "x"), call("b", "y"), call("c", "y", "a", "b"), call("d", "z")]
    )

    assert (row.appbench_class, row.parallel_width, row.sequential_size) == ("MM", 2, 3)


def test_results_agree_apart_from_echoes_unless_an_echo_is_all_that_varies():
    def call(town, people):
        return Sample(arguments={"town": town}, result={"town": town, "people": people})

    known = [call("Lyon", 5), call("Dakar", 26)]
    assert same_result(call("Bruxelles", 10), call("Brussels", 10), known)
    assert not same_result(call("Bruxelles", 10), call("Lyon", 5), known)
    french, english, other = (
        Sample(arguments={"city": city}, result={"city": city, "place": place, "degrees": 10})
        for city, place in (("Bruxelles", "Brussels"), ("Brussels", "Brussels"), ("Wien", "Vienna"))
    )
    assert same_result(french, english, known) and not same_result(other, english, known)
    assert not same_result(call("Bruxelles", 0), call("Lyon", 0), [call("Kiel", 0), call("Dakar", 0)])


@pytest.mark.parametrize(
    ("reply", "language", "result", "stranger"),
    [
        ("It costs 1200 euros.", "en", 12, "1200"),
        ("It is 22 km away.", "en", [7, 21_700_000], "22"),
        ("It is 22 miles away, and has 21.7 million people.", "en", [7, 21_700_000], ["22", "21.7"]),
        ("It grew by 22%.", "en", 21_700_000, "22"),
        ("距離は22キロです。", "ja", [7, 21_700_000], "22"),
        ("It has between 21 and 22 million people.", "en", [21_200_000, 21_700_000], ["21", "22"]),
        ("It has **21.7** million people, or 21.7M.", "en", 21_700_000, "21.7"),
        ("About 5 thousand.", "en", 5_100, "5"),
        ("Es sind 21,7 Mio. und 1,4 Mrd.", "de", [21_700_000, 1_410_000_000], ["21,7", "1,4"]),
        ("Около 22 млн, почти 2 миллиарда.", "ru", [21_700_000, 1_900_000_000], "22"),
        ("نحو ٢٢ مليون نسمة", "ar", 21_700_000, "22"),
        ("Ina watu milioni 22.", "sw", 21_700_000, "22"),
        ("ประมาณ22ล้านคน", "th", 21_700_000, "22"),
        ("लगभग 21.7 मिलियन या 2.17 करोड़", "hi", 21_700_000, ["21.7", "2.17"]),
        ("It grew by 1200%.", "en", 12, "1200"),
        ("It is 21.7 km away, and takes 3.2 MB.", "en", [21_700, 3_200_000], ["21.7", "3.2"]),
        ("It is 5 below zero at 33.9° S.", "en", [-5, -33.9], None),
    ],
)
def test_a_scaled_figure_is_left_to_the_judge(reply, language, result, stranger):
    assert not_in_results(reply, language, result) == listed(stranger)


@pytest.mark.parametrize(
    ("query", "language", "is_given"),
    [
        ("on 15 March 2027", "en", False),
        ("on Mar. 15th, 2027", "en", False),
        ("el 15 de marzo de 2027", "es", False),
        ("am 15. März 2027", "de", False),
        ("2027年3月15日に", "ja", False),
        ("15 марта 2027 года", "ru", False),
        ("May I have the 15th of Sept 2027?", "en", True),
        ("on the 15th of March and of September 2027", "en", True),
        ("from 15 March to 15/9/2027", "en", True),
        ("2027年9月15日に", "ja", True),
        ("في 15 سبتمبر 2027", "ar", True),
        ("في 15 أيلول 2027", "ar", False),  # a regional name, which is left to the judge
    ],
)
def test_a_date_is_not_given_by_its_day_in_another_month(query, language, is_given):
    assert (not_given({"since": "2027-09-15"}, query, language) == []) == is_given


@pytest.mark.parametrize(
    "call",
    [
        pytest.param('<tool_call>{"name": "f"}</tool_call>', id="Hermes"),
        pytest.param("<function=f><parameter=town>Kiel</parameter></function>", id="Qwen Coder"),
        pytest.param('<|python_tag|>f.call(town="Kiel")', id="Llama"),
        pytest.param('[TOOL_CALLS]f[ARGS]{"town": "Kiel"}', id="Mistral"),
        pytest.param("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f", id="DeepSeek"),
        pytest.param('<｜DSML｜invoke name="f">', id="DSML"),
        pytest.param("<|tool_calls_section_begin|>functions.f:0", id="Kimi"),
        pytest.param("f<arg_key>town</arg_key><arg_value>Kiel</arg_value>", id="GLM"),
        pytest.param("<minimax:tool_call>", id="MiniMax"),
        pytest.param("commentary to=functions.f json", id="Harmony"),
        pytest.param("```tool_code\nf()\n```", id="Gemma"),
        pytest.param("<start_function_call>call:f{}", id="FunctionGemma"),
        pytest.param('functools[{"name": "f"}]', id="Phi"),
        pytest.param("<|START_ACTION|>[]<|END_ACTION|>", id="Command"),
        pytest.param("Action: f\nAction Input: Kiel", id="ReAct"),
        pytest.param('{"name": "f", "parameters": {"town": "Kiel"}}', id="bare JSON"),
        pytest.param('[listMarkets(town="Kiel")]', id="Python"),
    ],
)
def test_a_call_that_is_written_as_text_is_leaked_markup(call):
    reply = f"Let me look that up for you.\n{call}"
    assert call_markup(reply, [TOOL.name])
    assert fault(check_text, reply, "reply", "en", [], tools=[TOOL.name]) == "leaked_markup"


@pytest.mark.parametrize(
    "token",
    [
        "<|im_end|>",
        "<|eot_id|>",
        "<｜end▁of▁sentence｜>",
        "<end_of_turn>",
        "[/INST]",
        "<thinking>",
        "◁think▷",
    ],
)
def test_a_chat_token_is_leaked_markup_unless_a_result_holds_it(token):
    reply = f"The last line of the file is {token}"
    assert call_markup(reply) is None
    assert fault(check_text, reply, "reply", "en", []) == "leaked_markup"
    assert fault(check_text, reply, "reply", "en", [{"line": token}]) is None


@pytest.mark.parametrize(
    "reply",
    [
        "It is open when the price is <5 and the distance is >2.",
        "| Market | Day |\n|---|---|\n| Fish<br>market | Friday |",
        "Write to the office at <tools@example.org>, or give them a call.",
        "I think that the function (a wedding) is in the town hall.",
        'The record is {"name": "Fish market", "open": true}.',
        "I used listMarkets (the directory) to find it.",
        "Action: bring your own bag. [Tools] are sold there too.",
    ],
)
def test_text_that_only_looks_like_markup_is_no_fault(reply):
    assert fault(check_text, reply, "reply", "en", [], tools=[TOOL.name]) is None


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>Be brief.</think>",
        "Be brief.\n</think>\n\n",
        "<seed:think>Be brief.</seed:think>",
        "[THINK]Be brief.[/THINK]",
        "◁think▷Be brief.◁/think▷",
        "<|channel>thought\nBe brief.<channel|>",
        "<|channel|>analysis<|message|>Be brief.<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_reasoning_before_a_reply_is_taken_out(reasoning):
    assert without_reasoning(f"{reasoning}It is open.") == "It is open."


@pytest.mark.parametrize(
    ("reply", "language", "result", "reason"),
    [
        ("지금 대구의 天气는 흐리고 기온은 15도입니다.", "ko", {}, "stray_script"),
        ("Сегодня в городе облачно и довольно 冷, возьмите куртку.", "ru", {}, "stray_script"),
        ("今日の東京は 흐림 で、気温は十五度です。", "ja", {}, "stray_script"),
        ("The market is open today and the weather is хорошая.", "en", {}, "stray_script"),
        ("The market that you want is in Москва, near the river.", "en", {"town": "Москва"}, None),
        ("The dust in the air is finer than 5 μm today.", "en", {}, None),
        ("今日は Wi-Fi が使えるカフェが開いています。", "ja", {}, None),
    ],
)
def test_a_script_is_stray_unless_the_language_or_a_result_has_it(reply, language, result, reason):
    assert fault(check_text, reply, "reply", language, [result]) == reason


def test_a_gloss_in_another_script_is_only_doubted():
    verdict = check_text("The largest market is in Tokyo (東京), and it opens early.", "reply", "en", [])
    assert verdict.doubts == ["the reply cites 東京, in a script of its own"]


@pytest.mark.parametrize(
    ("since", "language", "reason"),
    [
        ("2024-02-29", "en", None),
        ("2025-02-29", "en", "impossible_value"),
        ("2026-04-31", "en", "impossible_value"),
        ("2026-13-01", "en", "impossible_value"),
        ("2563-05-21", "th", "impossible_value"),
        ("2563-05-21", "lo-LA", "impossible_value"),
        ("2020-05-21", "th", None),
        ("2563-05-21", "en", None),
        (20200521, "en", "invalid_call"),
    ],
)
def test_a_date_must_be_one_of_the_gregorian_calendar(since, language, reason):
    assert fault(check_arguments, TOOL, {"town": "Kiel", "since": since}, language) == reason


def test_a_code_that_looks_like_a_date_is_not_held_to_the_calendar():
    assert fault(check_arguments, TOOL, {"town": "2026-13-45"}, "en") is None


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("6万4", 64_000),
        ("2千零40", 2040),
        ("8百", 800),
        ("2千零4", 2004),
        ("1億2400万", 124_000_000),
        ("21.7百万", 21_700_000),
    ],
)
def test_mixed_numerals_are_read_whole(text, amount):
    assert numbers(f"{text}元") == {amount}


def test_a_type_in_angle_brackets_is_no_markup():
    assert any_markup("The type of that field is List<Function>.") is None
