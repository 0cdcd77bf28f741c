from datetime import date

import pytest

from toolglot.arguments import differing_arguments
from toolglot.checks.agreement import differ_in_free_text_only, same_result
from toolglot.checks.faithfulness import unsupported
from toolglot.checks.grounding import leaked_name, mentions, needs_today, ungrounded_value
from toolglot.conversation import Call, Dependency
from toolglot.recipes.recipe import Recipe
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


def test_only_wording_is_left_to_the_result():
    intended = Call(id="c", app="a", name="f", arguments={"town": "New York", "unit": "km"})
    assert differ_in_free_text_only(SCHEMA, intended, {"town": "NYC", "unit": "km"})
    assert not differ_in_free_text_only(SCHEMA, intended, {"town": "NYC", "unit": "mi"})
    assert not differ_in_free_text_only(SCHEMA, intended, {"town": "10001", "unit": "km"})


@pytest.mark.parametrize(
    ("arguments", "query", "missing"),
    [
        ({"town": "Tokyo", "unit": "km"}, "東京の市場は？", None),
        ({"max_price": 1234.5}, "unter 1.234,50 €", None),
        ({"max_price": 250}, "أقل من ٢٥٠", None),
        ({"max_price": 52000}, "5万2千円以下", None),
        ({"max_price": 30000}, "3만 원 이하", None),
        ({"max_price": 1500000}, "under 1.5 million", None),
        ({"max_price": 60000}, "5万円以下", 60000),
        ({"since": "2026-03"}, "since March 2026", None),
        ({"since": "20260315"}, "since 15 March 2026", None),
        ({"max_price": 3}, "under three dollars", None),
        ({"max_price": 15}, "under fifteen dollars", None),
        ({"max_price": 20, "since": "2026-03-14"}, "2026年3月14日から二十円以下", None),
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
def test_an_argument_must_follow_from_the_query(arguments, query, missing):
    assert ungrounded_value(TOOL, arguments, query, TODAY, literal=False) == missing


def test_a_small_writer_must_give_words_literally():
    assert ungrounded_value(TOOL, {"town": "Wien"}, "Märkte in der Schweiz?", TODAY, literal=True) == "Wien"


def test_only_a_relative_date_needs_today():
    assert needs_today(TOOL, {"since": "2026-01-16"}, "from tomorrow", TODAY)
    assert not needs_today(TOOL, {"since": "2026-01-16"}, "2026年1月16日から", TODAY)
    assert not needs_today(TOOL, {"town": "Kiel"}, "in Kiel tomorrow", TODAY)


def test_identifiers_leak_and_ordinary_words_do_not():
    assert [leaked_name(TOOL, text) for text in ("use listMarkets", "max_price 3", "an open town")] == [
        "listMarkets",
        "max_price",
        None,
    ]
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
        ("It has about 690,000 people, 15.3% of them, in 2 rows.", "en", None),
        ("人口は約68.7万人です。", "ja", None),
        ("On Monday, March 9, 2026 at 6:30 pm in Seville, Spain.", "en", None),
        ("68万6741人です。", "ja", None),
        ("Это город Севилья.", "ru", None),
        ("That was on Mar 9, at 15 degrees Celsius.", "en", None),
        ("68万6714人です。", "ja", "686714"),
        ("Sevilla tiene 686.714 habitantes.", "es", "686.714"),
        ("It is 410 km away.", "en", "410"),
        ("The city is Valencia.", "en", "Valencia"),
    ],
)
def test_a_reply_is_held_to_its_results(reply, language, stranger):
    assert unsupported(reply, language, [RESULT], "a question") == stranger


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
    assert unsupported(reply, language, [result], "") == garbled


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
    assert not same_result(call("Bruxelles", 0), call("Lyon", 0), [call("Kiel", 0), call("Dakar", 0)])


@pytest.mark.parametrize(
    ("reply", "language", "result", "stranger"),
    [
        ("It costs 1200 euros.", "en", 12, "1200"),
        ("It is 22 km away.", "en", [7, 21_700_000], "22"),
        ("It is 22 miles away, and has 21.7 million people.", "en", [7, 21_700_000], "22"),
        ("It grew by 22%.", "en", 21_700_000, "22"),
        ("距離は22キロです。", "ja", [7, 21_700_000], "22"),
        ("It has between 21 and 22 million people.", "en", [21_200_000, 21_700_000], None),
        ("It has **21.7** million people, or 21.7M.", "en", 21_700_000, None),
        ("About 5 thousand.", "en", 5_100, None),
        ("Es sind 21,7 Mio. und 1,4 Mrd.", "de", [21_700_000, 1_410_000_000], None),
        ("Около 22 млн, почти 2 миллиарда.", "ru", [21_700_000, 1_900_000_000], None),
        ("نحو ٢٢ مليون نسمة", "ar", 21_700_000, None),
        ("Ina watu milioni 22.", "sw", 21_700_000, None),
        ("ประมาณ22ล้านคน", "th", 21_700_000, None),
        ("約21.7百万人です。", "ja", 21_700_000, None),
        ("लगभग 21.7 मिलियन या 2.17 करोड़", "hi", 21_700_000, None),
        ("Oran %5.", "tr", 0.05, None),
        ("It grew by 1200%.", "en", 12, None),
        ("That is 45 cents, or 15 percent.", "en", [0.45, 0.15], None),
        ("It is 21.7 km away, and takes 3.2 MB.", "en", [21_700, 3_200_000], None),
        ("It is 5 below zero at 33.9° S.", "en", [-5, -33.9], None),
    ],
)
def test_a_figure_is_scaled_only_where_the_reply_may_mean_that(reply, language, result, stranger):
    assert unsupported(reply, language, [result], "") == stranger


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
        ("في 15 أيلول 2027", "ar", True),
    ],
)
def test_a_date_is_not_given_by_its_day_in_another_month(query, language, is_given):
    missing = ungrounded_value(TOOL, {"since": "2027-09-15"}, query, TODAY, literal=False, language=language)
    assert (missing is None) == is_given
