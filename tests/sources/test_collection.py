"""For tools of any format: names, repeats, filters, the recipe's examples and the writer's work."""

import pytest

from toolglot.errors import UsageError
from toolglot.recipes.apis import SourceExample, ToolChoice
from toolglot.records import Reason
from toolglot.sources.labels import CATEGORIES, category_named

RIVER = {"name": "river", "in": "query", "required": True, "schema": {"type": "string"}, "example": "Aare"}
LABELS = {"country": "ch", "category": "environment"}


def searches(*paths):
    return {path: {"get": {"operationId": "search"}} for path in paths}


def test_growing_sources_rename_nothing(collect, save, spec):
    def names(*files, **settings):
        return {(t.app, t.operation.path): name for name, t in collect(*files, **settings)[0].items()}

    lakes = save(spec(searches("/c"), title="Lakes"), "lakes.json")
    before = names(save(spec(searches("/a", "/b"))), lakes)
    assert (before["Rivers", "/a"], before["Lakes", "/c"]) == ("search", "lakes_search")
    grown = save(spec(searches("/a", "/new", "/b")), "moved/rivers.json")
    seas = save(spec(searches("/d"), title="Seas"), "seas.json")
    assert before.items() < names(grown, seas, lakes, base_url="http://127.0.0.1:9").items()


def test_the_same_operation_from_two_sources_is_one_tool(collect, save, spec):
    record = [{"api_name": "Levels", "url": "http://RIVERS.example.org/levels/{name}"}]
    tools, (reject,) = collect(save(spec(searches("/levels/{river}"))), save(record, "itc.json"))
    assert (list(tools), reject.id, reject.reason) == (["search"], "itc.json#Levels", Reason.SAME_TOOL)


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({"names": ["*River*"]}, ["readRiver", "addRiver"]),
        ({"exclude": ["add*"]}, ["readRiver", "readLake"]),
        ({"tags": ["Admin"]}, ["addRiver"]),
        ({"methods": ["get"]}, ["readRiver", "readLake"]),
        ({"licences": ["CC*"]}, ["readRiver", "addRiver"]),
        ({"countries": ["ch"]}, ["readLake"]),
        ({"categories": ["weather"]}, ["readRiver", "addRiver"]),
    ],
)
def test_filters(collect, save, spec, scripted, choice, kept):
    info = {"title": "Rivers", "x-country": "DE", "x-category": "weather", "license": {"name": "CC-BY-4.0"}}
    item = {"get": {"operationId": "readRiver"}, "post": {"operationId": "addRiver", "tags": ["admin"]}}
    rivers = save(spec({"/": item}, top={"info": info}))
    lakes = save(spec(title="Lakes", operationId="readLake"), "lakes.json")
    tools, rejects = collect(rivers, lakes, choice=ToolChoice(**choice), writer=scripted(label_app=LABELS))
    assert list(tools) == kept
    assert [reject.reason for reject in rejects] == [Reason.FILTERED] * (3 - len(kept))


def test_without_a_writer_an_unlabelled_tool_passes_the_filters(only_tool, spec):
    assert only_tool(spec(), choice=ToolChoice(countries=["JP"])).country is None


def test_an_app_is_labelled_once_from_facts_that_no_operation_changes(collect, save, spec, scripted):
    writer = scripted(label_app=LABELS)
    collect(save(spec(searches("/a"))), writer=writer)
    tools, _ = collect(save(spec(searches("/a", "/b"))), writer=writer, category="Science")
    facts = {"app": "Rivers", "description": "", "host": "rivers.example.org"}
    assert writer.asked == [("label_app", facts)] * 2
    assert [(t.country, t.category, t.model_written) for t in tools.values()] == [
        ("CH", "science", ["country"])
    ] * 2


@pytest.mark.parametrize("replies", [{}, {"label_app": {"country": "Atlantis", "category": "wet"}}])
def test_a_useless_label_loses_no_tool(only_tool, spec, scripted, replies):
    tool = only_tool(spec(), writer=scripted(**replies))
    assert (tool.country, tool.category, tool.model_written) == ("global", "other", [])


def test_every_category_names_itself():
    assert tuple(map(category_named, CATEGORIES)) == CATEGORIES


def test_only_thin_documentation_is_completed(collect, save, spec, scripted):
    days = {"name": "days", "in": "query", "description": "How far back."}
    paths = {
        "/thin": {"get": {"parameters": [RIVER, days]}},
        "/full": {"get": {"summary": "The water level of every river, by the hour."}},
    }
    arguments = [{"name": name, "description": "Written."} for name in ("river", "days", "invented")]
    writer = scripted(complete_docs={"description": "A river's level.", "arguments": arguments})
    choice = ToolChoice(complete_docs=True)
    tools, _ = collect(save(spec(paths)), writer=writer, choice=choice, country="CH", category="weather")
    thin = tools["get_thin"]
    assert thin.description == "A river's level."
    assert [one["description"] for one in thin.parameters["properties"].values()] == [
        "Written.",
        "How far back.",
    ]
    assert thin.model_written == ["description", "parameters.river.description"]
    assert [facts["name"] for _, facts in writer.asked] == ["get_thin"]


def test_the_recipes_examples_come_first(only_tool, spec):
    given = [
        SourceExample(tool="op", arguments={"river": river}, language="fr") for river in ("Rhône", "Doubs")
    ]
    tool = only_tool(spec(parameters=[RIVER]), examples=given)
    assert [(one.arguments["river"], one.language) for one in tool.examples] == [
        ("Rhône", "fr"),
        ("Doubs", "fr"),
        ("Aare", None),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"examples": [SourceExample(tool="opp")]}, "no such tool; did you mean 'op'"),
        ({"examples": [SourceExample(tool="op")]}, "'river' is a required property"),
        ({"examples": [SourceExample(tool="op", arguments={"rivr": "a"})]}, "no parameter 'rivr'"),
        ({"country": "Atlantis"}, "'Atlantis' is no country"),
        ({"choice": ToolChoice(categories=["wet"])}, "'wet' is no category; use one of business"),
    ],
)
def test_a_wrong_setting_is_a_usage_error(only_tool, spec, settings, message):
    with pytest.raises(UsageError, match=message):
        only_tool(spec(parameters=[RIVER]), **settings)
