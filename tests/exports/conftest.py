import handmade
import pytest
from handmade import WEATHER, call, row, tool

from toolglot import load_snapshot
from toolglot.conversation import Dependency, call_message, result_message, text_message
from toolglot.exports.turns import as_one_step, up_to_each_turn
from toolglot.extensions import DIALOGUE_SHAPES
from toolglot.rows import Row
from toolglot.tools import SEARCH


@pytest.fixture(scope="session")
def generated(sandbox_snapshot):
    return load_snapshot(sandbox_snapshot)


@pytest.fixture(scope="session")
def one_step_examples():
    """By id, what a format that holds one answer is given: a dialogue comes turn by turn."""

    def examples(snapshot):
        rows = map(Row.model_validate, snapshot.rows())
        cuts = (
            map(as_one_step, up_to_each_turn(one)) if one.shape in DIALOGUE_SHAPES else [one] for one in rows
        )
        return {example.id: example for cut in cuts for example in cut}

    return examples


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A row for each thing that some format finds hard. Its id says which."""
    place = {"type": "object", "properties": {"city": {"type": "string"}, "floor": {"type": "integer"}}}
    properties = {
        "from": {"type": "string"},
        "max.price": {"type": ["number", "null"]},
        "seats": {"type": "integer", "default": 1},
        "class": {"type": "string", "enum": ["first", "second"]},
        "flexible": {"type": "boolean"},
        "to": place,
        "stops": {"type": "array", "items": place},
        "tags": {"type": "array"},
    }
    book, now = (
        tool("book", properties, ["from"]),
        tool("now").model_copy(update={"parameters": {"type": "object"}}),
    )
    arguments = {
        "from": 'O\'Hare "T5", (gate=3)\\\n東京\u2028',
        "max.price": 12.5,
        "class": "first",
        "flexible": False,
        "to": {"city": "Åre", "floor": 2},
        "stops": [{"city": "Bern"}, {"city": "Graz", "floor": 0}],
        "tags": ["a", "b"],
    }
    oslo, rome = call(), call(arguments={"city": "Rome"})
    taken = call(
        arguments={"city": "Nice"}, depends_on=[Dependency(argument="city", call=oslo.id, pointer="/twin")]
    )
    search = call(SEARCH, {"keywords": "weather"})
    ask, done = text_message("user", "Weather?"), text_message("assistant", "Mild.")

    def played(one):
        return [call_message([one]), result_message(one, {"twin": "Nice"})]

    rows = [
        row("plain", thought="I look it up.", split="test"),
        row("values", calls=[call("book", arguments)], tools=[book, WEATHER], language="pt-BR"),
        row("no arguments", calls=[call("now", {})], tools=[now]),
        row("parallel", calls=[oslo, rome], shape="repeated"),
        row("no tool", calls=[], reply="I cannot.", shape="no_tool"),
        row("ends at the call", messages=[ask, call_message([oslo])], verification="schema"),
        row("ends at the result", messages=[ask, *played(oslo)]),
        row("system", messages=[text_message("system", "Acme is authorised."), ask, *played(oslo), done]),
        row(
            "clarify",
            messages=[
                ask,
                text_message("assistant", "Where?"),
                text_message("user", "Oslo"),
                *played(oslo),
                done,
            ],
            thought="No city.",
        ),
        row("nested", calls=[oslo, taken], messages=[ask, *played(oslo), *played(taken), done]),
        row("search", calls=[search, oslo], messages=[ask, *played(search), *played(oslo), done]),
        row("dialogue", calls=[oslo, rome], messages=[ask, *played(oslo), done, ask, *played(rome), done]),
        row("no result", messages=[ask, call_message([oslo]), done]),
        row("empty", calls=[call(arguments={"city": ""})]),
    ]
    return handmade.snapshot(tmp_path_factory.mktemp("exports") / "awkward", rows, [WEATHER, book, now])
